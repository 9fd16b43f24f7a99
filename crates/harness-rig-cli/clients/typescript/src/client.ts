/** Wraps functions, so that each call waits for its decision. */

import { randomUUID } from "node:crypto";
import { types } from "node:util";

import { type Call, NotApproved, Server, type Started } from "./server.js";

const MAX_MESSAGE_BYTES = 64 << 10;

export interface ClientOptions {
  /** By default HARNESS_RIG_URL, or else http://127.0.0.1:7878. */
  url?: string;
  /** By default HARNESS_RIG_TOKEN. */
  token?: string;
  /** Names the conversation. By default it is a new one. */
  session?: string;
  /** On whose behalf the agent works. */
  requester?: string;
  /** The seconds that a person has to answer. */
  gateTimeout?: number;
  /** The seconds for which a server that is down is tried. */
  patience?: number;
}

export interface ToolOptions<Parameters extends unknown[]> {
  /** A key runs once, even if this process restarts. By default each call has a new one. */
  key?: (...parameters: Parameters) => string;
  /** Ends the wait. The gate stays open until it times out. */
  signal?: (...parameters: Parameters) => AbortSignal | undefined;
}

/** One conversation of an agent. */
export class Client {
  readonly #server: Server;
  #context: { session: string } & Record<string, unknown>;

  constructor({ url, token, session, requester, gateTimeout, patience = 30 }: ClientOptions = {}) {
    url ||= process.env.HARNESS_RIG_URL || "http://127.0.0.1:7878";
    token ||= process.env.HARNESS_RIG_TOKEN ?? "";
    this.#server = new Server(url.trim(), token.trim(), patience);
    this.#context = { session: session ?? randomUUID(), requester, timeout_seconds: gateTimeout };
  }

  /** Says that the user has spoken, which lifts earlier denials. */
  newTurn(userMessage?: string): void {
    // The server would refuse each call, and a part of a message can mean something else.
    const fits = Buffer.byteLength(userMessage ?? "") <= MAX_MESSAGE_BYTES;
    this.#context = { ...this.#context, turn: randomUUID(), user_message: fits ? userMessage : undefined };
  }

  /** Runs `work` only if the call is approved, and otherwise throws `NotApproved`. */
  async call<Result>(call: Call, work: (started: Started) => Result, signal?: AbortSignal): Promise<Awaited<Result>> {
    const attempt = { ...this.#context, ...call, key: call.key ?? randomUUID(), attempt: randomUUID() };
    const started = await this.#server.start(attempt, signal);
    let outcome: "completed" | "failed" = "failed";
    try {
      const result = await work(started);
      if (types.isGeneratorObject(result)) throw new TypeError("a generator would do its work after the call has ended");
      outcome = "completed";
      return result;
    } finally {
      await this.#server.finish(attempt, outcome);
    }
  }

  /** Wraps a function so that it runs only if approved, and otherwise throws `NotApproved`. */
  gate<Arguments extends object, Rest extends unknown[], Result>(
    tool: string,
    run: (args: Arguments, ...rest: Rest) => Result,
    options: ToolOptions<[Arguments, ...Rest]> = {},
  ): (args: Arguments, ...rest: Rest) => Promise<Awaited<Result>> {
    return async (args, ...rest): Promise<Awaited<Result>> => {
      const call = { tool, arguments: asSent(args), key: options.key?.(args, ...rest) };
      return await this.call(call, () => run(call.arguments, ...rest), options.signal?.(args, ...rest));
    };
  }

  /** The same for a model's tool: a refusal is its result, and an approver can change its arguments. */
  tool<Arguments extends object, Rest extends unknown[], Result>(
    tool: string,
    run: (args: Arguments, ...rest: Rest) => Result,
    options: ToolOptions<[Arguments, ...Rest]> = {},
  ): (args: Arguments, ...rest: Rest) => Promise<Awaited<Result> | string> {
    return async (args, ...rest): Promise<Awaited<Result> | string> => {
      const call = { tool, arguments: asSent(args), key: options.key?.(args, ...rest), accept_changes: true };
      let hasStarted = false;
      const work = async ({ arguments: changed, note }: Started): Promise<Awaited<Result> | string> => {
        hasStarted = true;
        if (changed !== null) checkExact(changed, call.arguments);
        const result = await run((changed as Arguments | null) ?? call.arguments, ...rest);
        return note === null ? result : `${typeof result === "string" ? result : JSON.stringify(result)}\n\n${note}`;
      };
      try {
        return await this.call(call, work, options.signal?.(args, ...rest));
      } catch (error) {
        // One from inside the function is about another call, and this one has run.
        if (error instanceof NotApproved && !hasStarted) return error.message;
        throw error;
      }
    };
  }
}

/** A copy, so that what runs is what was approved. JSON would quietly make `null` of NaN, and `{}` of a Map. */
function asSent<Arguments extends object>(args: Arguments): Arguments {
  const text = JSON.stringify(args ?? {}, function (this: Record<string, unknown>, name: string, value: unknown): unknown {
    const own = this[name];
    const isPlain =
      typeof own === "object"
        ? own === null || Array.isArray(own) || [Object.prototype, null].includes(Object.getPrototypeOf(own) as object | null)
        : ["string", "boolean", "undefined"].includes(typeof own) || Number.isFinite(own);
    if (!isPlain) throw new TypeError(`the argument ${JSON.stringify(name)} is not plain JSON`);
    return value;
  });
  return JSON.parse(text) as Arguments;
}

/** An approver can write an integer that JavaScript rounds to another. One that the agent sent is as it was. */
function checkExact(changed: unknown, sent: unknown): void {
  if (typeof changed === "object" && changed !== null) {
    for (const [name, value] of Object.entries(changed)) checkExact(value, (sent as Record<string, unknown> | null)?.[name]);
  } else if (typeof changed === "number" && Math.abs(changed) > Number.MAX_SAFE_INTEGER && changed !== sent) {
    throw new RangeError("the tool did not run: an approver gave a number that is too large to be exact");
  }
}

/** The server's API for agents. Every request is safe to repeat, so any that fails is repeated. */

import { setTimeout as sleep } from "node:timers/promises";

/** Below the idle limit of most proxies. */
const WAIT_SECONDS = 25;
const RETRIED = [408, 429];

/** What is to be done. Without a `key`, it is a new call. */
export type Call = { key?: string } & (
  | { tool: string; arguments?: object; accept_changes?: boolean }
  | { command: string; folder?: string }
  | { file: { access: "read" | "write"; path: string; diff?: string }; folder?: string }
);

/** One worker's try at a call. */
export type Attempt = Call & { session: string; key: string; attempt: string };

/** A call that may run once. */
export interface Started {
  /** Those to run with, if an approver changed them. */
  arguments: object | null;
  /** If so, what to add to the result for the model. */
  note: string | null;
}

type Reply = Partial<Started & { status: string; reason: string; message: string; detail: string }>;

/** The tool did not run. The message is for the model. */
export class NotApproved extends Error {}

/** The server refused the call. `reason` is a word such as `rule`, `person` or `timed_out`. */
export class Refused extends NotApproved {
  constructor(
    message: string,
    readonly reason: string,
  ) {
    super(message);
  }
}

/** There was no decision: the server is down, or does not take the token or the request. */
export class Unreachable extends NotApproved {
  constructor(cause: string) {
    super(`The tool did not run, since the call could not be checked: ${cause}`);
  }
}

export class Server {
  readonly #url: string;
  readonly #token: string;
  readonly #patience: number;

  constructor(url: string, token: string, patience: number) {
    if (!/^https?:\/\//.test(url)) throw new TypeError("the URL must start with http:// or https://");
    if (!/^[!-~]+$/.test(token)) throw new TypeError("give an agent's token, or set HARNESS_RIG_TOKEN");
    this.#url = url.replace(/\/$/, "");
    this.#token = token;
    this.#patience = patience;
  }

  /** Waits until the attempt has the start. */
  async start(attempt: Attempt, signal?: AbortSignal): Promise<Started> {
    const body = JSON.stringify({ ...attempt, wait_seconds: WAIT_SECONDS });
    for (;;) {
      const reply = await this.#post("/v1/calls", body, signal);
      if (reply.status === "started") return { arguments: reply.arguments ?? null, note: reply.note ?? null };
      if (reply.status === "refused") throw new Refused(String(reply.message), String(reply.reason));
      if (reply.status !== "pending") throw new Unreachable("the answer is not a decision");
    }
  }

  /** Never throws, since the tool has run by now. */
  async finish({ session, key, attempt }: Attempt, outcome: "completed" | "failed"): Promise<void> {
    await this.#post("/v1/outcomes", JSON.stringify({ session, key, attempt, outcome })).catch(() => {
      process.emitWarning(`the outcome of the call ${JSON.stringify(key)} could not be recorded`);
    });
  }

  async #post(path: string, body: string, signal?: AbortSignal): Promise<Reply> {
    let failingSince: number | undefined;
    for (let pause = 50; ; pause = Math.min(2 * pause, 1000)) {
      const [status, reply] = await this.#exchange(path, body, signal).catch((): [number, Reply] => {
        signal?.throwIfAborted();
        return [503, { detail: "the server cannot be reached" }];
      });
      if (status < 300) return reply;
      failingSince ??= performance.now();
      const isFinal = status < 500 && !RETRIED.includes(status);
      if (isFinal || performance.now() - failingSince >= this.#patience * 1000) {
        throw new Unreachable(reply.detail ?? `the server answered ${status}`);
      }
      await sleep(pause, undefined, { signal });
    }
  }

  async #exchange(path: string, body: string, signal?: AbortSignal): Promise<[number, Reply]> {
    const late = AbortSignal.timeout((WAIT_SECONDS + 20) * 1000);
    const response = await fetch(this.#url + path, {
      method: "POST",
      body,
      headers: { authorization: `Bearer ${this.#token}`, "content-type": "application/json" },
      redirect: "manual",
      signal: signal ? AbortSignal.any([signal, late]) : late,
    });
    const [text, type] = [await response.text(), response.headers.get("content-type")];
    return [response.status, type?.includes("json") ? ((JSON.parse(text) as Reply | null) ?? {}) : {}];
  }
}

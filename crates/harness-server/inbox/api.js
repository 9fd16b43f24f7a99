// Talks to the server. Its types are those of /openapi.json.

/**
 * @typedef {{ name: string, json: string }} Argument
 * @typedef {{ kind: string, text: string }} Ending
 * @typedef {{ name: string, scope: string | null, roles: string[] }} Me
 * @typedef {{
 *   id: string, scope: string, session: string, requester: string | null, machine: string | null,
 *   sub_agent: string | null, tool: string, summary: string, command: string | null, folder: string,
 *   needs: string[], arguments: Argument[], left_out: string[], has_unknown_arguments: boolean,
 *   diff: string | null, reasons: string[], approvers: string[], approved_by: string[], choices: string[],
 *   saves: string[], saves_for_any_arguments: string[], opened_at: string, deadline: string | null,
 *   ending: Ending | null
 * }} Gate
 */

/** Half of the token. The cookie has the other. */
const KEY = "inbox-key";
/** The server sends something every 15 seconds. */
const MAX_SILENCE_MS = 40_000;

/** `status` is 0 if the server could not be reached. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {string} detail
   */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * @param {string} path
 * @param {RequestInit} options
 * @returns {Promise<Response>}
 */
async function send(path, options) {
  const headers = { [KEY]: localStorage.getItem(KEY) ?? "", ...options.headers };
  const response = await fetch(`/v1/${path}`, { ...options, headers }).catch(() => {
    throw new Problem(0, "The server cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) dispatchEvent(new Event("signed-out"));
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `The server answered ${response.status}.`);
}

/**
 * @template Result
 * @param {string} method
 * @param {string} path
 * @param {string} [body] JSON as text, so that no number in it is rounded.
 * @returns {Promise<Result>}
 */
export async function ask(method, path, body) {
  const response = await send(path, { method, body, signal: AbortSignal.timeout(30_000) });
  return JSON.parse((await response.text()) || "null");
}

/** @param {string} token */
export async function signIn(token) {
  const response = await send("sign-in", { method: "POST", headers: { authorization: `Bearer ${token}` } });
  localStorage.setItem(KEY, (await response.json()).key);
}

export async function signOut() {
  localStorage.removeItem(KEY);
  await ask("POST", "sign-out").catch(() => undefined);
}

/** @returns {boolean} */
export function wasSignedIn() {
  return localStorage.getItem(KEY) !== null;
}

/**
 * Passes on the server's events, until the stream breaks.
 * @param {(name: string, json: string) => void} onEvent
 */
export async function follow(onEvent) {
  const silence = new AbortController();
  const watch = () => setTimeout(() => silence.abort(), MAX_SILENCE_MS);
  let [timer, unread] = [watch(), ""];
  // EventSource cannot send a header.
  const { body } = await send("events", { signal: silence.signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let read = await reader?.read(); read && !read.done; read = await reader?.read()) {
    clearTimeout(timer);
    timer = watch();
    const events = (unread + read.value).split("\n\n");
    unread = events.pop() ?? "";
    for (const event of events) {
      const [, name, json] = /^event: (\w+)\ndata: (.*)$/s.exec(event) ?? [];
      if (name && json) onEvent(name, json);
    }
  }
}

/**
 * @param {unknown} error
 * @returns {string}
 */
export function detail(error) {
  return error instanceof Problem ? error.message : "The server's answer could not be read.";
}

/** Runs an agent's tool only once `harness-rig serve` has approved that call. */

export { Client, type ClientOptions, type ToolOptions } from "./client.js";
export { type Call, NotApproved, Refused, type Started, Unreachable } from "./server.js";

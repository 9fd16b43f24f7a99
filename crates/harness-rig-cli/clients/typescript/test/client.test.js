import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

import { Client, Refused, Unreachable } from "../dist/index.js";

const home = mkdtempSync(join(tmpdir(), "harness-rig-"));
let server, url, token, approver;

before(async () => {
  const config = join(home, "config.toml");
  writeFileSync(config, "rules.tools.allow = ['look']\nrules.tools.deny = ['wipe']\n");
  const env = { HOME: home };
  server = spawn(process.env.HARNESS_RIG, ["serve", "--listen", "127.0.0.1:0", "--config", config], { env });
  let said = "";
  for await (const chunk of server.stdout.iterator({ destroyOnReturn: false })) {
    said += chunk;
    if (/Listening at \S+\n/.test(said)) break;
  }
  [url, token, approver] = [/(?<=Listening at )\S+/, /hrig_agent_\w+/, /hrig_approver_\w+/].map((it) => it.exec(said)[0]);
});

after(async () => {
  server.kill();
  await once(server, "exit");
  rmSync(home, { recursive: true });
});

async function asApprover(path, body) {
  const headers = { authorization: `Bearer ${approver}` };
  const response = await fetch(`${url}/v1/${path}`, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers });
  assert.equal(response.status, 200);
  return response.json();
}

async function gateOf(session) {
  for (;;) {
    const gate = (await asApprover("gates")).find((it) => it.session === `agent/${session}`);
    if (gate) return gate;
    await sleep(20);
  }
}

const answer = async (session, body) => asApprover(`gates/${(await gateOf(session)).id}/answer`, body);
const never = () => assert.fail("the tool ran");

test("an allowed call runs with its context, and how it went is recorded", async () => {
  const rig = new Client({ url, token, session: "allowed" });
  assert.equal(await rig.gate("look", ({ order }, more) => order + more)({ order: 1 }, 2), 3);
  await assert.rejects(rig.gate("look", () => Promise.reject(new RangeError()))({}), RangeError);
  const { calls } = await asApprover("history?search=agent/allowed");
  assert.deepEqual(calls.map((it) => it.outcome), ["failed", "completed"]);
});

test("a refusal is thrown by a gate, and is the result of a tool", async () => {
  const rig = new Client({ url, token });
  await assert.rejects(rig.gate("wipe", never)({}), (error) => error instanceof Refused && error.reason === "rule");
  assert.match(await rig.tool("wipe", never)({}), /^The tool did not run/);
});

test("what runs is what was approved, though the caller's object changes meanwhile", async () => {
  const args = { amount: 5 };
  const result = new Client({ url, token, session: "copy" }).gate("refund", ({ amount }) => amount)(args);
  args.amount = 5000;
  await answer("copy", { choice: "approve_once" });
  assert.equal(await result, 5);
});

test("a tool gets an approver's changes, and its result says so", async () => {
  const result = new Client({ url, token, session: "change" }).tool("refund", (args) => args)({ amount: 900 });
  await answer("change", { choice: "approve_with_changes", changes: { amount: 40 } });
  assert.match(await result, /^{"amount":40}\n\nA person changed/);
});

test("a key runs once, whichever worker has it", async () => {
  let runs = 0;
  const look = () => new Client({ url, token, session: "keyed" }).tool("look", () => ++runs, { key: () => "k" })({});
  await Promise.all([look(), look(), look()]);
  assert.equal(runs, 1);
});

test("a signal ends the wait", async () => {
  const stop = new AbortController();
  const rig = new Client({ url, token, session: "stop" });
  const result = rig.tool("refund", never, { signal: () => stop.signal })({});
  await gateOf("stop");
  stop.abort();
  await assert.rejects(result, { name: "AbortError" });
});

test("arguments that JSON would alter are refused", async () => {
  for (const value of [NaN, new Map(), new Date(), () => 1, 1n]) {
    await assert.rejects(new Client({ url, token }).gate("look", never)({ value }), TypeError);
  }
});

test("a change that would be rounded runs nothing", async () => {
  const result = new Client({ url, token, session: "rounded" }).tool("refund", never)({ id: 1 });
  const refused = assert.rejects(result, RangeError);
  await answer("rounded", { choice: "approve_with_changes", changes: { id: 2 ** 60 } });
  await refused;
});

test("no arguments and a long message are no fault, and a generator is", async () => {
  const rig = new Client({ url, token });
  rig.newTurn("é".repeat(40000));
  assert.equal(await rig.gate("look", () => 1)(), 1);
  await assert.rejects(rig.gate("look", async function* () { yield never(); })({}), TypeError);
});

test("nothing runs without a decision", async () => {
  const other = createServer((_, response) => response.end("ok")).listen(0, "127.0.0.1");
  await once(other, "listening");
  const elsewhere = `http://127.0.0.1:${other.address().port}`;
  const look = (options) => assert.rejects(new Client({ url, token, patience: 0.1, ...options }).gate("look", never)({}), Unreachable);
  await look({ url: elsewhere });
  await look({ token: approver });
  other.removeAllListeners("request").on("request", (request) => request.destroy());
  await look({ url: elsewhere });
  other.close();
});

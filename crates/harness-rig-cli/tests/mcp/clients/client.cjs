// Plays one scenario with an official npm client: client.cjs PLAN COMMAND...

const { rmSync } = require("node:fs");
const { setTimeout: sleep } = require("node:timers/promises");

const [planText, command, ...args] = process.argv.slice(2);
const { client: kind, scenario, file } = JSON.parse(planText);
const call = { name: "write_file", arguments: { path: file, content: "approved text" } };
const prompts = [];

async function fillIn({ params }) {
  prompts.push(params.message);
  if (scenario === "timeout") await sleep(3000);
  return { action: "accept", content: { decision: scenario === "deny" ? "deny" : "approve once" } };
}

async function connect() {
  const info = { name: "test", version: "1" };
  const capabilities = { elicitation: { form: {} } };
  const server = { command, args, env: process.env };
  if (kind === "npm_v1") {
    const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
    const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
    const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
    const client = new Client(info, { capabilities });
    client.setRequestHandler(ElicitRequestSchema, fillIn);
    // This client tells only its transport which revision was agreed.
    let revision;
    const transport = new StdioClientTransport(server);
    transport.setProtocolVersion = (agreed) => (revision = agreed);
    await client.connect(transport);
    return { client, revision };
  }
  const { Client } = require("@modelcontextprotocol/client");
  const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
  const client = new Client(info, { capabilities, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("elicitation/create", fillIn);
  await client.connect(new StdioClientTransport(server));
  return { client, revision: client.getNegotiatedProtocolVersion() };
}

async function misuseHandle(client) {
  const { inputRequests, requestState } = await client.callTool(call, { allowInputRequired: true });
  const inputResponses = { approval: await fillIn(inputRequests.approval) };
  const retry = { ...call, inputResponses, requestState };
  if (scenario === "change") {
    return client.callTool({ ...retry, arguments: { path: file, content: "other text" } });
  }
  await client.callTool(retry);
  rmSync(file);
  return client.callTool(retry);
}

async function main() {
  const { client, revision } = await connect();
  const isMisuse = ["replay", "change"].includes(scenario);
  // Once it knows a tool's output schema, the client takes a question for a result that breaks it.
  if (!isMisuse) await client.listTools();
  const { isError = false, content } = await (isMisuse ? misuseHandle(client) : client.callTool(call));
  console.log(JSON.stringify({ revision, prompts, isError, text: content[0].text }));
  await client.close();
}

main();

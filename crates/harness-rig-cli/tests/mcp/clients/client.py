"""Plays one scenario with the official Python client: client.py PLAN COMMAND..."""

import json
import os
import sys

import anyio
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

plan = json.loads(sys.argv[1])
scenario = plan["scenario"]
arguments = {"path": plan["file"], "content": "approved text"}
prompts = []


async def fill_in(_context, form):
    prompts.append(form.message)
    if scenario == "timeout":
        await anyio.sleep(3)
    decision = "deny" if scenario == "deny" else "approve once"
    return ElicitResult(action="accept", content={"decision": decision})


async def misuse_handle(session):
    asked = await session.call_tool("write_file", arguments, allow_input_required=True)
    answers = {key: await fill_in(None, it.params) for key, it in asked.input_requests.items()}

    async def retry(arguments):
        return await session.call_tool(
            "write_file", arguments, input_responses=answers, request_state=asked.request_state
        )

    if scenario == "change":
        return await retry({**arguments, "content": "other text"})
    await retry(arguments)
    os.remove(plan["file"])
    return await retry(arguments)


async def main():
    server = StdioServerParameters(command=sys.argv[2], args=sys.argv[3:], env=dict(os.environ))
    async with Client(server, elicitation_callback=fill_in) as client:
        await client.list_tools()
        if scenario in ("replay", "change"):
            result = await misuse_handle(client.session)
        else:
            result = await client.call_tool("write_file", arguments)
        report = {"revision": client.protocol_version, "prompts": prompts}
        print(json.dumps({**report, "isError": result.is_error, "text": result.content[0].text}))


anyio.run(main)

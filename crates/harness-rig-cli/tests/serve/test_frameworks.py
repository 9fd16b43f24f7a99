"""The Python client inside real agent runs, whose model is a script."""

import json

import pytest
from agents import Agent, Model, ModelResponse, RunConfig, Runner, Usage, function_tool
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

ARGUMENTS = {"order": 7, "amount": 90}


def in_langgraph(rig, paid):
    @tool
    @rig.tool
    def refund(order: int, amount: int) -> str:
        """Refund an order."""
        paid.append(amount)
        return f"Refunded {amount}."

    assert list(refund.args) == ["order", "amount"]
    call = {"name": "refund", "args": ARGUMENTS, "id": "call-1"}
    model = GenericFakeChatModel(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")]))
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([refund]))
    graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    *_, result, last = graph.compile().invoke({"messages": [("user", "Refund order 7.")]})["messages"]
    assert last.content == "Done."
    return result.content


class Scripted(Model):
    told = None

    async def get_response(self, system_instructions, input, *_, **__):
        self.told = input[-1].get("output")
        call = {"name": "refund", "arguments": json.dumps(ARGUMENTS), "call_id": "call-1"}
        text = ResponseOutputText(type="output_text", text="Done.", annotations=[])
        item = (
            ResponseFunctionToolCall(type="function_call", **call)
            if self.told is None
            else ResponseOutputMessage(
                id="1", type="message", role="assistant", status="completed", content=[text]
            )
        )
        return ModelResponse(output=[item], usage=Usage(), response_id=None)

    def stream_response(self, *_, **__):
        raise NotImplementedError


def in_openai_agents(rig, paid):
    @function_tool
    @rig.tool
    async def refund(order: int, amount: int) -> str:
        """Refund an order."""
        paid.append(amount)
        return f"Refunded {amount}."

    assert list(refund.params_json_schema["properties"]) == ["order", "amount"]
    model = Scripted()
    agent = Agent(name="shop", model=model, tools=[refund])
    assert (
        Runner.run_sync(agent, "Refund order 7.", run_config=RunConfig(tracing_disabled=True)).final_output
        == "Done."
    )
    return model.told


@pytest.mark.parametrize("run", [in_langgraph, in_openai_agents])
class TestInAnAgent:
    @pytest.mark.parametrize(
        ("answer", "amounts", "words"),
        [
            ({"choice": "approve_once"}, [90], "Refunded 90."),
            ({"choice": "approve_with_changes", "changes": {"amount": 40}}, [40], "A person changed"),
            ({"choice": "deny", "feedback": "Offer a voucher."}, [], "Offer a voucher."),
        ],
    )
    def test_the_model_is_told_what_a_person_decided(self, server, meanwhile, run, answer, amounts, words):
        paid, answered = [], meanwhile(server.answer, **answer)
        assert words in run(server.client(), paid)
        assert paid == amounts and answered.result()["ending"]

    def test_no_tool_runs_while_the_server_is_down(self, server, run):
        server.kill()
        paid = []
        assert "did not run" in run(server.client(patience=0.1), paid)
        assert paid == []

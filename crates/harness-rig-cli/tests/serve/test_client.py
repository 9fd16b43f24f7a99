import asyncio
import functools
import json
import socket
import threading
from decimal import Decimal

import pytest
from harness_rig import Refused, Unreachable
from pydantic import BaseModel, Field, RootModel
from served import eventually


def never(**_):
    pytest.fail("the tool ran")


def test_an_allowed_call_runs_and_how_it_went_is_recorded(server):
    @server.client().gate
    def look_up(order, *, per=1):
        return order / per

    assert look_up(6, per=2) == 3
    with pytest.raises(ZeroDivisionError):
        look_up(6, per=0)
    assert server.outcomes() == ["completed", "failed"]


def test_a_refusal_is_raised_by_a_gate_and_is_the_result_of_a_tool(server):
    with pytest.raises(Refused) as refusal:
        server.client().gate(name="wipe")(never)()
    assert refusal.value.reason == "rule"
    assert server.client().tool(name="wipe")(never)() == str(refusal.value)


def test_a_denial_holds_until_the_next_turn(server, meanwhile):
    rig = server.client()
    mail = rig.tool(name="mail")(lambda to: "sent")
    first = meanwhile(mail, "a")
    server.answer(choice="deny", feedback="Phone them.")
    assert first.result().endswith("Phone them.") and mail("a").endswith("Phone them.")
    rig.new_turn()
    second = meanwhile(mail, "a")
    server.answer(choice="approve_once")
    assert second.result() == "sent"


def test_what_runs_is_what_was_approved(server, meanwhile):
    people, context = ["a"], threading.Lock()
    mail = server.client().gate(name="mail", omit=["lock"])(lambda to, fee, lock: (to, fee, lock))
    sent = meanwhile(mail, people, Decimal("1.50"), context)
    shown = eventually(lambda: server.ask("gates"))[0]["arguments"]
    assert {it["name"]: it["json"] for it in shown} == {"to": '[\n  "a"\n]', "fee": "1.5"}
    people.append("everyone")
    server.answer(choice="approve_once")
    assert sent.result() == (["a"], Decimal("1.50"), context)


def test_no_argument_is_hidden_from_the_approver_by_accident(server, meanwhile):
    class Payee(BaseModel):
        iban: str = Field(exclude=True)

    class Payment(BaseModel, serialize_by_alias=True):
        to: BaseModel
        from_: RootModel[list[str]] = Field(RootModel[list[str]](["us"]), alias="from")

    gate = server.client().gate
    for omit in ["context", ["contxt"]]:
        with pytest.raises(TypeError, match="omit"):
            gate(omit=omit)(lambda text, context: never())
    with pytest.raises(TypeError, match="two keys"):
        gate(name="look_up")(never)(by={1: "hidden", "1": "shown"})
    paid = meanwhile(gate(name="pay")(lambda it: it.to.iban), Payment(to=Payee(iban="DE02")))
    shown = eventually(lambda: server.ask("gates"))[0]["arguments"][0]["json"]
    assert json.loads(shown) == {"to": {"iban": "DE02"}, "from": ["us"]}
    server.answer(choice="approve_once")
    assert paid.result() == "DE02"


def test_work_that_would_come_after_its_call_is_refused(server):
    async def look_up():
        never()

    with pytest.raises(TypeError, match="async def"):
        server.client().gate(functools.wraps(look_up)(lambda: look_up()))()
    with pytest.raises(TypeError, match="generator"):
        server.client().gate(name="look_up")(lambda: (never() for _ in "a"))()
    assert server.outcomes() == ["failed", "failed"]


def test_a_long_message_stops_no_call(server):
    rig = server.client()
    rig.new_turn("é" * 40_000)
    assert rig.gate(name="look_up")(lambda: 1)() == 1


def test_a_key_runs_once_whichever_worker_has_it(server, meanwhile):
    runs = []
    look_up = server.client(session="s").tool(name="look_up", key=lambda it: it["id"])(
        lambda id: runs.append(id)
    )
    for worker in [meanwhile(look_up, "k") for _ in range(4)]:
        worker.result()
    assert runs == ["k"]


def test_a_cancelled_wait_runs_nothing_and_leaves_no_unknown_outcome(server):
    @server.client().gate
    async def mail():
        never()

    async def cancel():
        task = asyncio.create_task(mail())
        await asyncio.to_thread(eventually, lambda: server.ask("gates"))
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(cancel())
    server.answer(choice="approve_once")
    eventually(lambda: server.outcomes() == ["cancelled"])


def test_nothing_runs_without_a_decision(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        for options in [{"url": f"http://127.0.0.1:{unused.getsockname()[1]}"}, {"token": server.approver}]:
            with pytest.raises(Unreachable):
                server.client(patience=0.1, **options).gate(name="look_up")(never)()
    with pytest.raises(TypeError, match="omit"):
        server.client().gate(name="look_up")(never)(order=object())


def test_a_command_waits_and_the_program_can_answer_it(server, meanwhile):
    def push():
        with server.client().call(command="git push"):
            return "pushed"

    pushed = meanwhile(push)
    gate = eventually(lambda: server.ask("gates"))[0]
    server.run("gates", "approve", gate["id"])
    assert pushed.result() == "pushed"

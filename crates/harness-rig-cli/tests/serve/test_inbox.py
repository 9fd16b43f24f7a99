"""The inbox in Chromium. HARNESS_SCREENSHOTS names a folder for pictures of the demo."""

import os
import re
import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright
from served import eventually

DESKTOP, PHONE = {"width": 1000, "height": 900}, {"width": 375, "height": 740}
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium", args=[offline]
        )


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def visit(url, viewport=DESKTOP, **options):
        contexts.append(browser.new_context(viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda it: "Failed to load" in it.text or faults.append(it.text))
        page.on("request", lambda it: it.url.startswith(url.split("#")[0]) or faults.append(it.url))
        page.goto(url)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert faults == []


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def test_two_people_approve_a_refund_across_a_crash_and_it_runs_once(server, visit, meanwhile):
    paid = []

    @server.client().gate
    def refund(order: int, amount: int) -> None:
        paid.append(amount)

    first, second = (visit(server.link(name, "--role", "finance")) for name in ["first", "second"])
    expect(first.get_by_text("Nothing needs you")).to_be_visible()
    waiting = meanwhile(refund, order=7, amount=900)
    expect(first.get_by_role("article")).to_contain_text(re.compile(r"900.*large refunds.*finance", re.S))
    press(first, "Approve once")
    expect(second.get_by_text("Approved so far by first")).to_be_visible()

    server.kill()
    expect(second.get_by_text("Disconnected")).to_be_visible()
    assert "hrig_" not in server.start()
    expect(second.get_by_text("Disconnected")).to_be_hidden()
    assert paid == []
    press(second, "Approve once")

    waiting.result(timeout=60)
    expect(first.get_by_text("Approved once by second")).to_be_visible()
    [call] = server.ask("history")["calls"]
    assert (paid, call["approvers"], call["outcome"]) == ([900], ["first", "second"], "completed")


def test_no_gate_moves_when_others_come_gain_approvals_and_end(server, visit):
    large = server.submit("a", tool="refund", arguments={"amount": 900})["gate"]
    denied = server.submit("b", tool="mail")["gate"]
    server.submit("c", tool="mail", timeout_seconds=3600)
    page = visit(server.link("reader"), viewport=PHONE)
    gates = page.get_by_role("article")
    expect(gates).to_have_count(3)
    places = [gate.bounding_box() for gate in gates.all()]

    token = server.link("x" * 60, "--role", "finance").rsplit("/")[-1]
    server.ask(f"gates/{large}/answer", {"choice": "approve_once"}, token)
    server.ask(f"gates/{denied}/answer", {"choice": "deny"}, token)
    late = server.submit("d", tool="mail", timeout_seconds=1)["url"]
    page.goto(late)
    for words in ["Approved so far by xxx", "Denied by xxx", "Timed out"]:
        expect(page.get_by_text(words)).to_be_visible()
    page.evaluate("scrollTo(0, 0)")
    assert [gate.bounding_box() for gate in gates.all()[:3]] == places
    press(page, "Clear ended")
    expect(gates).to_have_count(2)


def test_an_agents_text_stays_text(server, visit):
    markup = "<img src=x onerror=alert(1)>"
    server.submit(markup, tool=markup, arguments={markup: "pay \u202eme", "id": 2**63 + 1})
    page = visit(server.link("reader"))
    expect(page.get_by_role("heading", name=markup)).to_be_visible()
    expect(page.get_by_role("article")).to_contain_text(re.compile(rf"{2**63 + 1}"))
    expect(page.get_by_text("pay U+202Eme")).to_be_visible()
    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("Waiting").last).to_be_visible()
    assert page.locator("main img").count() == 0


def test_changing_denying_and_saving_work_by_keyboard(server, visit, meanwhile):
    refund = server.client().tool(name="refund")(lambda id, amount: f"{id}: {amount}")
    page = visit(server.link("clerk"))

    def send(label):
        target = page.get_by_role("button", name=label, exact=True)
        expect(target).to_be_enabled()
        for _ in range(20):
            if not target.evaluate("it => it === document.activeElement"):
                page.keyboard.press("Tab")
        expect(target).to_be_focused()
        page.keyboard.press("Enter")

    def choose(amount, label):
        result = meanwhile(refund, 2**63 + 1, amount)
        send(label)
        return result

    result = choose(90, "Change…")
    page.get_by_label("amount").fill("4o")
    send("Approve the changed call")
    expect(page.get_by_text("“amount” is not JSON")).to_be_visible()
    page.get_by_label("amount").fill("40")
    send("Approve the changed call")
    assert result.result(timeout=60).startswith(f"{2**63 + 1}: 40\n")
    expect(page.get_by_text("Approved with other arguments by clerk")).to_be_visible()

    result = choose(91, "Deny…")
    page.keyboard.type("Offer a voucher.")
    send("Deny")
    assert result.result(timeout=60).endswith("Offer a voucher.")
    expect(page.get_by_text("Denied by clerk")).to_be_visible()

    result = choose(92, "Remember…")
    rule = page.locator(".saved").inner_text()
    send("Approve and save")
    assert result.result(timeout=60) == refund(2**63 + 1, 92)
    page.get_by_role("link", name="Rules").click()
    expect(page.get_by_text(rule)).to_be_visible()
    assert [it["is_exact"] for it in server.ask("rules")] == [True]
    press(page, "Remove")
    eventually(lambda: server.ask("rules") == [])

    page.get_by_role("link", name="History").click()
    expect(page.get_by_text("20% decided without a person")).to_be_visible()
    page.get_by_label("Decision").select_option("deny")
    expect(page.get_by_role("listitem")).to_have_count(1)


def test_signing_in_and_out(server, visit):
    expect(visit(server.url).get_by_text("You are signed out")).to_be_visible()
    as_agent = visit(f"{server.url}/#/sign-in/{server.agent}")
    expect(as_agent.get_by_text("That link does not sign anyone in")).to_be_visible()

    page = visit(server.link("clerk"))
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert "hrig_" not in page.url and page.evaluate("document.cookie") == ""
    server.run("tokens", "revoke", "clerk")
    server.submit("k", tool="mail")
    expect(page.get_by_text("You are signed out")).to_be_visible()

    page.goto(server.link("another"))
    expect(page.get_by_role("article")).to_be_visible()
    press(page, "Sign out")
    expect(page.get_by_text("You are signed out")).to_be_visible()
    assert page.context.cookies() == []


def test_the_demo_fits_every_screen_and_leaves_nothing_behind(serve, visit):
    server = serve(options=["--demo"])
    link, folder = re.search(r"Sign in: (\S+)", server.said)[1], os.environ.get("HARNESS_SCREENSHOTS")
    for name, viewport, scheme in [("desktop", DESKTOP, "light"), ("phone", PHONE, "dark")]:
        page = visit(link, viewport=viewport, color_scheme=scheme)
        for title, words in [("Inbox", "within 30 days"), ("History", "% decided"), ("Rules", "saved by")]:
            page.get_by_role("link", name=title).click()
            expect(page.get_by_text(words)).to_be_visible()
            expect(page.locator("fieldset:disabled")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]
            if folder:
                page.screenshot(path=f"{folder}/{title.lower()}-{name}.png")
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait() == 0
    assert [it.name for it in server.home.iterdir()] == [".config"]

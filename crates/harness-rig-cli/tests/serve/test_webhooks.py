import base64
import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

SECRET = "whsec_" + base64.b64encode(b"a dummy secret of 28 bytes..").decode()


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status = listener.status
            listener.heard.put(
                (status, dict(self.headers), self.rfile.read(int(self.headers["content-length"])))
            )
            listener.answering.wait()
            self.send_response(status)
            self.end_headers()

    listener = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    listener.heard, listener.status, listener.answering = queue.Queue(), 200, threading.Event()
    listener.answering.set()
    listener.config = (
        f"[[webhooks]]\nurl = 'http://127.0.0.1:{listener.server_port}'\nsecret_env = 'SECRET'\n"
    )
    threading.Thread(target=listener.serve_forever, daemon=True).start()
    yield listener
    listener.answering.set()
    listener.shutdown()


def heard(receiver):
    """Checked by the specification's own library."""
    status, headers, body = receiver.heard.get(timeout=90)
    return status, headers["webhook-id"], Webhook(SECRET).verify(body, headers)


def test_a_failed_message_is_sent_again_and_the_ending_follows(serve, receiver):
    server, receiver.status = serve(config=receiver.config, environment={"SECRET": SECRET}), 500
    pending = server.submit("k", tool="refund", arguments={"card": "CANARY"})
    _, name, opened = heard(receiver)
    assert (opened["type"], opened["data"]["url"]) == ("gate.opened", pending["url"])
    assert "CANARY" not in json.dumps(opened)

    server.answer(choice="deny")
    receiver.status = 200
    while (again := heard(receiver))[0] == 500:
        pass
    assert again[1:] == (name, opened)
    _, other, ended = heard(receiver)
    assert (ended["type"], ended["data"]["ending"]["kind"]) == ("gate.ended", "denied") and other != name


def test_an_ending_while_no_server_ran_is_announced_by_the_next(serve, receiver):
    server = serve(config=receiver.config, environment={"SECRET": SECRET})
    gate = server.submit("k", tool="refund")["gate"]
    heard(receiver)
    server.kill()
    server.run("gates", "approve", gate)
    server.start()
    while (message := heard(receiver)[2])["type"] == "gate.opened":
        pass
    assert message["data"]["ending"]["kind"] == "approved"


def test_a_receiver_that_hangs_delays_no_decision(serve, receiver):
    server = serve(config=receiver.config, environment={"SECRET": SECRET})
    receiver.answering.clear()
    server.submit("k", tool="refund")
    heard(receiver)
    server.answer(choice="approve_once")
    assert server.submit("k", tool="refund", attempt="a")["status"] == "started"
    # Had the decision waited for the first try to give up, there would be another message by now.
    assert receiver.heard.empty()


def test_slack_gets_an_agents_text_as_text(serve, receiver):
    server = serve(config=receiver.config.replace("secret_env = 'SECRET'", "format = 'slack'"))
    command = "notify '<!channel>' -H 'Authorization: Bearer dummy-token-0123456789' " + "x" * 4000
    url = server.submit("k", command=command)["url"]
    body = receiver.heard.get(timeout=90)[2].decode()
    words, link = (block["text"] for block in json.loads(body)["blocks"])
    assert words["type"] == "plain_text" and "&lt;!channel&gt;" in words["text"] and len(words["text"]) < 3000
    assert link["text"] == f"<{url}|Open the gate>"
    assert "<!" not in body and "dummy-token" not in body

"""The server's API for agents. Every request is safe to repeat, so any that fails is repeated."""

import http.client
import json
import logging
import threading
import time
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

# Below the idle limit of most proxies.
_WAIT_SECONDS = 25
_RETRIED = (408, 429)

_log = logging.getLogger("harness_rig")


class NotApproved(Exception):
    """The tool did not run. The text is for the model."""


class Refused(NotApproved):
    """The server refused the call. `reason` is a word such as `rule`, `person` or `timed_out`."""

    def __init__(self, message: str, reason: str = "other") -> None:
        super().__init__(message)
        self.reason = reason


class Unreachable(NotApproved):
    """There was no decision: the server is down, or does not take the token or the request."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The tool did not run, since the call could not be checked: {cause}")


@dataclass(frozen=True)
class Started:
    """A call that may run once."""

    arguments: dict[str, Any] | None
    """Those to run with, if an approver changed them."""
    note: str | None
    """If so, what to add to the result for the model."""


class Server:
    def __init__(self, url: str, token: str, patience: float) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in ("http", "https") or not self._url.hostname:
            raise ValueError("the URL must start with http:// or https://")
        # http.client would quote a bad header in its error.
        if not token.isascii() or not token.isprintable() or not token:
            raise ValueError("give an agent's token, or set HARNESS_RIG_TOKEN")
        self._headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        self._patience = patience

    def start(self, call: dict[str, Any], abandoned: threading.Event | None = None) -> Started:
        """Waits until the call's attempt has the start."""
        body = json.dumps({**call, "wait_seconds": _WAIT_SECONDS}, allow_nan=False)
        while not (abandoned and abandoned.is_set()):
            reply = self._post("/v1/calls", body)
            match reply.get("status"):
                case "started":
                    return Started(reply.get("arguments"), reply.get("note"))
                case "refused":
                    raise Refused(str(reply.get("message")), str(reply.get("reason")))
                case "pending":
                    _log.info("a call waits for a person at %s", reply.get("url"))
                case _:
                    raise Unreachable("the answer is not a decision")
        raise Unreachable("nobody waits for it any more")

    def finish(self, call: dict[str, Any], outcome: str) -> None:
        """Never raises, since the tool has run by now."""
        report = {name: call[name] for name in ("session", "key", "attempt")}
        try:
            self._post("/v1/outcomes", json.dumps({**report, "outcome": outcome}))
        except Unreachable:
            _log.warning("the outcome of the call %r could not be recorded", call["key"])

    def _post(self, path: str, body: str) -> dict[str, Any]:
        failing_since, pause = None, 0.05
        while True:
            try:
                status, reply = self._exchange(path, body)
                if status < 300:
                    return reply
                cause = str(reply.get("detail", f"the server answered {status}"))
                if status < 500 and status not in _RETRIED:
                    raise Unreachable(cause)
            except (OSError, http.client.HTTPException) as error:
                cause = f"the server cannot be reached ({error})"
            failing_since = failing_since or time.monotonic()
            if time.monotonic() - failing_since >= self._patience:
                raise Unreachable(cause)
            time.sleep(pause)
            pause = min(2 * pause, 1)

    def _exchange(self, path: str, body: str) -> tuple[int, dict[str, Any]]:
        # Unlike urllib, this follows no redirect and uses no proxy, so the token goes nowhere else.
        is_secure = self._url.scheme == "https"
        kind = http.client.HTTPSConnection if is_secure else http.client.HTTPConnection
        connection = kind(self._url.netloc, timeout=_WAIT_SECONDS + 20)
        try:
            connection.request("POST", self._url.path.rstrip("/") + path, body, self._headers)
            response = connection.getresponse()
            text = response.read()
        finally:
            connection.close()
        try:
            reply = json.loads(text)
        except ValueError:
            reply = None
        return response.status, reply if isinstance(reply, dict) else {}

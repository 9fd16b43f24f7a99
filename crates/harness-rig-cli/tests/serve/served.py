"""The real program, serving on loopback from a scratch home."""

import json
import os
import re
import subprocess
import time
import urllib.request

from harness_rig import Client

CONFIG = """
rules.tools.allow = ["look_up"]
rules.tools.deny = ["wipe"]

[[rules.calls]]
name = "large refunds"
tool = "refund"
when = "args.amount > 500"
effect = "ask"
role = "finance"
approvers = 2
"""


def eventually(look):
    deadline = time.monotonic() + 60
    while not (found := look()):
        assert time.monotonic() < deadline, "it never came"
        time.sleep(0.02)
    return found


class Served:
    def __init__(self, home, config=CONFIG, environment=None, options=()):
        self.home, self.url, self.options = home, None, options
        self.environment = {"HOME": str(home), "TMPDIR": str(home), **(environment or {})}
        (home / ".config/harness-rig").mkdir(parents=True)
        (home / ".config/harness-rig/config.toml").write_text(config)
        self.said = self.start()
        self.approver = re.search(r"hrig_approver_\w+", self.said)[0]

    def start(self):
        address = self.url.removeprefix("http://") if self.url else "127.0.0.1:0"
        command = [os.environ["HARNESS_RIG"], "serve", "--listen", address, *self.options]
        self.process = subprocess.Popen(command, env=self.environment, stdout=subprocess.PIPE, text=True)
        said = ""
        while not (found := re.search(r"Listening at (\S+)\n", said)):
            line = self.process.stdout.readline()
            assert line, said
            said += line
        self.url = found[1]
        return said

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def run(self, *arguments):
        command = [os.environ["HARNESS_RIG"], *arguments]
        return subprocess.run(
            command, env=self.environment, check=True, capture_output=True, text=True
        ).stdout

    @property
    def agent(self):
        return re.search(r"hrig_agent_\w+", self.said)[0]

    def link(self, name, *options):
        return re.search(
            r"Sign in: (\S+)", self.run("tokens", "approver", name, "--url", self.url, *options)
        )[1]

    def client(self, **options):
        return Client(**{"url": self.url, "token": self.agent, "patience": 60, **options})

    def ask(self, path, body=None, token=None):
        headers = {"Authorization": f"Bearer {token or self.approver}"}
        request = urllib.request.Request(f"{self.url}/v1/{path}", body and json.dumps(body).encode(), headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def submit(self, key, **call):
        return self.ask("calls", {"session": key, "key": key, **call}, self.agent)

    def answer(self, **answer):
        gate = eventually(lambda: self.ask("gates"))[0]
        return self.ask(f"gates/{gate['id']}/answer", answer)

    def outcomes(self):
        return [call["outcome"] for call in reversed(self.ask("history")["calls"])]

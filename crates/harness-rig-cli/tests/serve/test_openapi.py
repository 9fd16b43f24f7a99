import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance,ignored_auth"


@pytest.mark.parametrize("kind", ["agent", "approver"])
def test_schemathesis_finds_no_fault(serve, tmp_path, kind):
    # An agent's long poll ends with its gate.
    server = serve(config="caps.max_timeout = '20ms'" if kind == "agent" else "")
    gate = server.submit("open", tool="refund", arguments={"amount": 90}, accept_changes=True).get("gate")
    # With a real gate among the ids, so that answers get past the search for it.
    settings = [
        f"dictionaries.gates.values = ['{gate}']",
        "parameters.'path.id' = { dictionary = 'gates', probability = 0.8 }",
    ]
    (tmp_path / "schemathesis.toml").write_text("\n".join(settings))
    options = {
        "--header": f"Authorization: Bearer {getattr(server, kind)}",
        "--checks": CHECKS,
        "--max-examples": "100",
        "--seed": "1",
        "--phases": "examples,coverage,fuzzing",
        "--suppress-health-check": "all",
        "--include-tag": kind,
        # It never ends.
        "--exclude-path": "/v1/events",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--include-tag=open", *(f"{name}={value}" for name, value in options.items())]
    run = subprocess.run(command, cwd=tmp_path, env={"HOME": str(tmp_path)}, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0

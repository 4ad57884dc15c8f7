"""`gangway generate openapi` says what the door does."""

import subprocess
import sys
from pathlib import Path

import pytest

from harness import GANGWAY, wait_until
from harness.recorder import Recorder
from harness.web import API_KEY, WebClient, vans

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")

SETTINGS = """
[dictionaries.users]
values = ["here", "gone"]

[parameters]
"path.room" = "vans"
"path.user" = { dictionary = "users", probability = 0.7 }
"""


@pytest.mark.timeout(180)
def test_schemathesis_finds_the_description_true(scope, broker, start_gateway):
    zones = {"depot": {"lat": 1, "lon": 2, "radius": 80}}
    config = vans(managed=True, totals=True, presence={"remember": "1h"}, zones=zones, tracks="1d")
    gateway = start_gateway(config | {"tracks": {"path": str(scope.directory / "tracks")}})
    Recorder(gateway).start()
    client = WebClient(gateway)
    assert client.request("PUT", json={"data": {"depot": 1}}).ok
    assert client.request("PUT", "/bans/troll", json={"reason": "spam"}).ok
    for user in ("here", "gone"):
        broker.publish(f"live/vans/presence/{user}", {"online": True, "name": "Van", "info": [1], "ttl": 600})
        broker.publish(f"live/vans/location/{user}", {"lat": 1, "lon": 2, "speed": 3, "battery": 4})
    broker.publish("live/vans/presence/gone", "offline")
    wait_until(lambda: WebClient(gateway).find("gone").get("online") is False, "the fleet")
    description = subprocess.run([GANGWAY, "generate", "openapi"], capture_output=True, text=True, check=True).stdout

    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--url", gateway.url, "--header", f"Authorization: Bearer {API_KEY}", "--checks", checks]
    options += ["--phases", "fuzzing", "--max-examples", "15", "--seed", "1", "--suppress-health-check", "all"]
    files = ["--config-file", scope.file("schemathesis.toml", SETTINGS), "run", scope.file("openapi.json", description)]

    def fuzz(*choice):
        run = subprocess.run(
            [SCHEMATHESIS, *files, *options, *choice], capture_output=True, text=True, cwd=scope.directory
        )
        assert run.returncode == 0, run.stdout + run.stderr
        return run.stdout

    # A stream has no end, so it has tests of its own.
    report = fuzz("--exclude-operation-id", "listen", "--exclude-operation-id", "endRoom")
    assert "Tested: 21" in report and "Missing test data" not in report, report
    assert "Tested: 1" in fuzz("--include-operation-id", "endRoom")
    assert client.request("GET").status_code == 404

"""Each line of fleets.jsonl, whose results are model-labelled: what a fleet sends, and what must come of it."""

import json
import time
from datetime import datetime
from pathlib import Path

import pytest

from harness.newcomer import lobby_of

CASES = [json.loads(line) for line in (Path(__file__).parent / "fleets.jsonl").read_text().splitlines()]


def parameter(number, case):
    is_slow = sum(message.get("wait", 0) for message in case["messages"]) > 10
    marks = [pytest.mark.slow, pytest.mark.timeout(120)] if is_slow else []
    return pytest.param(case, id=f"{number}: {case['fault']}", marks=marks)


@pytest.mark.parametrize("case", [parameter(*numbered) for numbered in enumerate(CASES, 1)])
def test_a_newcomer_finds_the_truth(scope, broker, start_gateway, case):
    rule = json.dumps(case["input"])
    for name, text in case.get("files", {}).items():
        rule = rule.replace(name, str(scope.file(name, text)))
    inputs = [json.loads(rule)] if case["input"] else None
    outputs = [{"signals": ["location"], "topic": "shown/{user}/as/we/write/it", "format": "gangway", "retain": True}]
    gateway = start_gateway({"inputs": inputs, "outputs": outputs} | case.get("config", {}))
    app = gateway.pusher_app("likes")
    device = broker.watch()

    for message in case["messages"]:
        device.publish(message["topic"], message["payload"], retain=message.get("retain", False))
        gateway.settle()
        time.sleep(message.get("wait", 0))

    lobby, then = lobby_of(gateway), case["then"]
    if "members" in then:
        assert lobby.members == set(then["members"])
    if "likes" in then:
        assert len(app.rest()) == then["likes"]
    if "positions" in then:
        assert set(lobby.positions) == set(then["positions"])
        # Apps are not told a position's name and time.
        written = {message.json["user"]: message.json for message in broker.retained("shown/#").values()}
        for user, fields in then["positions"].items():
            found = written[user] | lobby.positions[user]
            # An output gives an undated position the time at which it came.
            if abs(datetime.fromisoformat(found["time"]).timestamp() - time.time()) < 120:
                found["time"] = None
            assert {key: found.get(key) for key in fields} == fields

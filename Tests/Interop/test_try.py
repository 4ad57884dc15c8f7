"""`gangway try`."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from harness.gateway import EXAMPLE, GANGWAY, merged

RULES = {
    "inputs": [{"format": "zigbee2mqtt", "room": "lobby", "values": {"single": "like", "double": "🎉"}}],
    "outputs": None,
    "videosdk": None,
}


@pytest.fixture
def attempt(tmp_path):
    def run(*words, **changes):
        (tmp_path / "bridge.yml").write_text(yaml.safe_dump(merged(merged(EXAMPLE, RULES), changes)))
        return subprocess.run([GANGWAY, "try", *words], cwd=tmp_path, capture_output=True, text=True, timeout=10)

    return run


def test_the_manuals_example_prints_what_it_shows(attempt):
    page = (Path(__file__).parents[2] / "docs/fleets.md").read_text()
    words, shown = re.search(r"(?s)\$ gangway try ([^\n]*)\n(.*?)```", page).groups()
    result = attempt(*shlex.split(words))
    assert (result.returncode, result.stdout) == (0, shown)


@pytest.mark.parametrize(
    ("topic", "payload", "status", "line"),
    [
        ("elsewhere/x", "1", 1, r"nothing .* fits no input: zigbee2mqtt/\{user...\}"),
        ("zigbee2mqtt/lamp", '{"battery":3}', 0, "nothing +skipped, as the report has no action"),
        ("zigbee2mqtt/lamp", '{"action":"hold"}', 0, "nothing .*'hold' is not among the values"),
        ("zigbee2mqtt/bridge/state", "offline", 0, "nothing +its devices go offline"),
        ("live/lobby/location/van12", "-122.4,37.7", 1, "refused +latitude is out of range"),
        ("live/lobby/like", "", 0, 'socketio +\\["like",{"uuid":"anonymous"}\\]'),
    ],
)
def test_it_says_why(attempt, topic, payload, status, line):
    result = attempt(topic, payload)
    assert result.returncode == status
    assert re.search(line, result.stdout), result.stdout


def test_it_follows_privacy_and_outputs(attempt):
    lobby = {"pusher": {"location": "private-van-{user}"}, "socketio": {"receive": ["like"]}}
    outputs = [{"topic": "map/{user}", "format": "text"}, {"topic": "hearts", "format": "text", "signals": "like"}]
    lines = attempt("live/lobby/location/12", "1,2", rooms={"lobby": lobby}, outputs=outputs).stdout.splitlines()
    assert '"channel":"private-van-12"' in lines[2]
    assert lines[3] == "  socketio  nothing: location is not in the room's receive list"
    assert lines[5:] == ["  output 1  map/12 1,2", "  output 2  nothing: location is not among its signals"]

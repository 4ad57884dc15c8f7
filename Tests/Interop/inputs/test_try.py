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
    page = (Path(__file__).parents[3] / "docs/devices/fleets.md").read_text()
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
        ("zigbee2mqtt/+", "1", 1, r"refused .*no \+ or #"),
        ("live/#", "1", 1, r"refused .*no \+ or #"),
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
    assert lines[6:] == ["  output 1  map/12 1,2", "  output 2  nothing: location is not among its signals"]


LIKES, PLACES = {"signal": "like"}, {"signal": "location"}


@pytest.mark.parametrize(
    ("rule", "payload", "status", "line"),
    [
        ({"format": "pusher"}, '{"event":"pusher:ping"}', 0, "nothing +skipped"),
        ({"format": "socketio"}, '["typing"]', 0, "nothing +skipped"),
        ({"format": "videosdk"}, '{"topic":"CHAT","message":"hi"}', 0, "nothing +skipped"),
        ({"format": "videosdk"}, '{"event":"session-ended"}', 0, "nothing +skipped"),
        ({"format": "pusher"}, "7", 1, "refused +not a Pusher frame"),
        ({"format": "traccar"}, '{"position":{"latitude":0,"longitude":0}}', 0, "no fix"),
        ({"format": "nmea"}, "$GNRMC,083015,A,0000.0,N,00000.0,E,0,0,251226", 0, "no fix"),
        ({"format": "nmea"}, "$GNGGA,083015,0000.0,N,00000.0,E,1,8,1,0", 0, "no fix"),
        ({"format": "geojson"}, '{"type":"Point","coordinates":[0,0]}', 0, "no fix"),
        (PLACES, '{"lat":1,"lon":2,"altitude":"1,200"}', 0, '"data":{"altitude":"1,200"}'),
        (PLACES, '{"latitude":"1.5°","longitude":2,"LON":"ON"}', 0, '"lat":1.5,"lon":2,'),
        ({**LIKES, "when": {"n": 1}}, '{"n":1.0}', 0, '"signal":"like"'),
        ({**LIKES, "when": {"n": 2**53}}, '{"n":9007199254740993}', 0, "nothing +skipped"),
        ({"signal": "presence", "values": {"up": "online", "*": "offline"}}, "odd", 0, '"online":false'),
        ({"format": "zigbee2mqtt", "values": {"*": "like"}}, '{"action":"hold"}', 0, '"signal":"like"'),
        ({**LIKES, "fields": {"time": "t"}}, '{"t":"noon"}', 0, 'the time at t, "noon", is neither'),
        ({**PLACES, "fields": {"time": "t"}}, '{"lat":0,"lon":0,"t":0}', 0, "no fix"),
        ({"signal": "presence", "values": {"up": "onlin"}}, "up", 2, "turns 'up' into no presence"),
        ({"format": "zigbee2mqtt", "values": {"hold": "x" * 65}}, "1", 2, "longer than 64 bytes"),
    ],
)
def test_what_an_input_makes_of_a_payload(attempt, rule, payload, status, line):
    result = attempt("d/van", payload, inputs=[{"topic": "d/{user}", "room": "lobby", **rule}])
    assert re.search(line, result.stdout + result.stderr), result
    assert result.returncode == status


@pytest.mark.parametrize("region", ["", "EU/", "EU/NL/", "EU/NL/Utrecht/"])
def test_a_meshtastic_region_has_up_to_three_levels(attempt, region):
    result = attempt(f"msh/{region}2/stat/!1", "online", inputs=[{"format": "meshtastic", "room": "lobby"}])
    assert '"online":true' in result.stdout


def test_an_inputs_own_name_follows_its_identity_and_nothing_else(attempt):
    def name(**keys):
        rule = {"topic": "d/{user}", "signal": "presence", "room": "lobby", "fields": {"value": "s"}, **keys}
        return re.search(r"~(input-\w+)", attempt("d/van", '{"s":"on","k":"a"}', inputs=[rule]).stdout)[1]

    values = {"on": "online", "a": "online", "b": "offline", "c": "offline"}
    changes = {"when": {"k": "a"}, "fields": {"value": "s", "name": "k"}, "values": values, "parent": "p"}
    assert {name(**{key: value}) for key, value in changes.items()} == {name()}
    assert len({name(), name(user="u"), name(room="yard"), name(fields={"value": "s", "device": "k"})}) == 4


def test_a_doors_own_event_is_called_one(attempt):
    result = attempt("live/_doors/pusher/orders/event/shipped", "{}")
    assert result.returncode == 0
    assert result.stdout.splitlines()[-1] == "event       only the pusher door hears it, as 'shipped' on orders"


@pytest.mark.parametrize(("path", "remedy"), [("absent.yml", "gangway init"), (".", "Check its path")])
def test_only_a_missing_file_calls_for_init(attempt, path, remedy):
    result = attempt("-c", path, "live/lobby/like", "")
    assert (result.returncode, remedy in result.stderr) == (2, True)


def test_a_zone_alert_has_the_name(attempt):
    lobby = {"zones": {"gate": {"lat": 1, "lon": 2, "radius": 100}}}
    outputs = [{"signals": "enter", "topic": "alerts", "payload": "{name} at {zone}"}]
    result = attempt(
        "live/lobby/location/7", '{"lat":1,"lon":2,"name":"Bond"}', rooms={"lobby": lobby}, outputs=outputs
    )
    assert result.stdout.endswith("alerts Bond at gate\n")

"""What people and devices publish is understood, or refused aloud."""

import json
import re
from pathlib import Path

import pytest

from harness.gateway import ERRORS_PER_SECOND

FIXTURE = Path(__file__).parents[2] / "Unit/Fixtures/payloads.jsonl"
CASES = [json.loads(line) for line in FIXTURE.read_bytes().splitlines()]


@pytest.fixture
def gateway(start_gateway):
    """Shows what it understood on the topic `understood`."""
    return start_gateway({"outputs": [{"room": "lobby", "topic": "understood", "format": "gangway"}]})


def cases(outcome):
    return [pytest.param(case, id=f"{case['signal']} {case['payload']:.40}") for case in CASES if outcome in case]


@pytest.mark.parametrize("case", cases("means"))
def test_a_payload_is_understood(broker, gateway, watcher, case):
    topic = f"live/lobby/{case['signal']}/van12"
    if case["means"].get("online") is False:
        broker.publish(topic, "online")
        watcher.expect("understood", online=True)

    broker.publish(topic, case["payload"])

    watcher.expect("understood", signal=case["signal"], room="lobby", user="van12", **case["means"])
    gateway.settle()
    assert [message for message in watcher.rest() if message.topic in ("understood", "live/_errors")] == []


@pytest.mark.parametrize("case", cases("refused"))
def test_a_payload_is_refused(broker, gateway, watcher, case):
    topic = f"live/lobby/{case['signal']}/van12"

    broker.publish(topic, case["payload"])

    reason = watcher.expect("live/_errors", topic=topic).json["reason"]
    assert reason and reason in gateway.expect_log(topic)
    gateway.settle()
    assert watcher.rest("understood") == []


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"\xff\xfe", "UTF-8"),
        ('{"a":' * 40 + "1" + "}" * 40, "deep"),
        ({"emoji": "🎉", "pad": "x" * 70_000}, "64|65,?536"),
    ],
    ids=["not text", "too deep", "too long"],
)
def test_a_refusal_names_its_cause_and_the_next_payload_is_read(broker, gateway, watcher, payload, cause):
    broker.publish("live/lobby/reaction/van12", payload)
    broker.publish("live/lobby/reaction/van12", "👍")

    assert re.search(cause, watcher.expect("live/_errors", topic="live/lobby/reaction/van12").json["reason"])
    assert watcher.expect("understood").json["emoji"] == "👍"


def test_a_refused_position_leaves_the_last_good_one(broker, gateway, watcher):
    broker.publish("live/lobby/location/van12", "52.3731,4.8922", retain=True)
    broker.publish("live/lobby/location/van12", "nan,nan", retain=True)
    watcher.expect("live/_errors")

    gateway.socketio_app("ana").expect("update", "van12:52.3731,4.8922")


@pytest.mark.timed
def test_a_flood_of_bad_payloads_is_not_a_flood_of_errors(broker, gateway, watcher):
    gateway.pause()
    for _ in range(200):
        watcher.publish("live/lobby/location/van12", "nowhere")
    watcher.publish("live/lobby/like/van12")
    gateway.resume()

    watcher.expect("understood", signal="like")
    assert ERRORS_PER_SECOND <= len(watcher.rest("live/_errors")) <= 2 * ERRORS_PER_SECOND


@pytest.mark.parametrize(
    ("level", "payload", "user"),
    [
        ("/van12", {"user": "mallory"}, "van12"),
        ("", {"user": "ana"}, "ana"),
        ("", "", "anonymous"),
        ("/a%2Fb", "", "a/b"),
        ("/%61na", "", "%61na"),
    ],
)
def test_the_user_is_the_topics_else_the_payloads(broker, gateway, watcher, level, payload, user):
    broker.publish("live/lobby/like" + level, payload)

    assert watcher.expect("understood").json["user"] == user

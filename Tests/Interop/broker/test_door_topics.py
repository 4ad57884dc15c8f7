"""A message under `_doors` that no door can use is refused, by a running gateway and by `gangway try`."""

import re
import subprocess

import pytest

from harness import GANGWAY, PATIENCE, Gateway
from harness.gateway import merged
from harness.videosdk_app import VIDEOSDK


def attempt(gateway, topic, payload):
    command = [GANGWAY, "try", "-c", gateway.config_path, topic, payload]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)


REFUSED = [
    ("pusher/orders/events/x", "{}", "event/<name>"),
    ("pusher/orders/cache", "price\n1", ""),
    ("pusher/orders/presence/ana", "online", ""),
    ("pusher/orders/event/pusher:x", "{}", ""),
    ("pusher/no spaces/event/x", "{}", ""),
    ("socketio/lobby/history/a/b", "{}", ""),
    ("socketio/lobby/presence/ana", "online", ""),
    ("socketio/lobby/event/unlisted", "{}", ""),
    ("videosdk/lobby/history/x", '{"message":"hi"}', ""),
    ("videosdk/lobby/event/CHAT", "{broken", ""),
    ("nosuch/a/event/b", "{}", ""),
]
refused_topics = pytest.mark.parametrize(("path", "payload", "remedy"), REFUSED, ids=[case[0] for case in REFUSED])


@refused_topics
def test_what_no_door_can_use_is_refused_with_a_reason(broker, start_gateway, watcher, path, payload, remedy):
    gateway = start_gateway(VIDEOSDK)
    broker.publish(f"live/_doors/{path}", payload)
    gateway.settle()
    refusals = [message.json for message in watcher.rest("live/_errors")]
    assert [refusal["topic"] for refusal in refusals] == [f"live/_doors/{path}"]
    assert refusals[0]["reason"] and remedy in refusals[0]["reason"]


@refused_topics
def test_try_refuses_it_too(broker, path, payload, remedy):
    result = attempt(Gateway(broker, VIDEOSDK), f"live/_doors/{path}", payload)
    assert re.search(rf"(?m)^refused +(?=\S).*{remedy}", result.stdout), result.stdout
    assert result.returncode == 1


@pytest.mark.parametrize(
    ("path", "payload"),
    [
        ("pusher/cache-x/cache", "price\n1"),
        ("pusher/presence-staff/presence/ana", "online"),
        ("socketio/lobby/event/chat", "hello"),
        ("videosdk/lobby/history/CHAT/1", '{"message":"hi","timestamp":"2026-01-02T03:04:05.000Z"}'),
    ],
)
def test_what_a_door_can_use_is_refused_by_neither(broker, start_gateway, watcher, path, payload):
    gateway = start_gateway(merged(VIDEOSDK, {"rooms": {"lobby": {"socketio": {"events": ["chat"]}}}}))
    broker.publish(f"live/_doors/{path}", payload)
    gateway.settle()
    assert watcher.rest("live/_errors") == []
    assert attempt(gateway, f"live/_doors/{path}", payload).returncode == 0

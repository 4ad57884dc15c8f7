"""Outputs, a room's stats, and rules that would go round."""

import subprocess
from collections import Counter

import pytest

from harness import Gateway
from harness.flood import flood
from harness.gateway import GANGWAY
from harness.waiting import wait_until

STATE = {"topic": "out/{room}/{user}/{signal}", "format": "text", "retain": True, "signals": ["presence", "location"]}


def texts(messages):
    return {topic: message.text for topic, message in messages.items()}


def test_an_output_takes_only_its_room_and_signals(broker, start_gateway, watcher):
    rule = {"room": "stage", "signals": ["reaction"], "topic": "light/{user}", "format": "text", "qos": 0}
    gateway = start_gateway({"outputs": [rule]})
    for topic in ("stage/reaction/a%2Fb", "stage/like/ana", "lobby/reaction/ana"):
        broker.publish(f"live/{topic}", "🎉")
    gateway.settle()
    assert [(message.topic, message.text) for message in watcher.rest("light/#")] == [("light/a%2Fb", "🎉")]


def test_presence_is_merged_to_one_message_a_user(broker, start_gateway, watcher):
    gateway = start_gateway({"outputs": [{"topic": "clean/{user}", "format": "gangway"}]})
    for device, state in [("phone", "ON"), ("watch", "1"), ("phone", "off"), ("watch", "")]:
        broker.publish(f"live/lobby/presence/ana/{device}", state, retain=True)
    gateway.settle()
    assert [message.json["online"] for message in watcher.rest("clean/ana")] == [True, False]


def test_a_retained_output_catches_up_and_drops_an_ended_position(broker, start_gateway):
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", "[1,2]", retain=True)
    gateway = start_gateway({"outputs": [STATE]})
    gateway.settle()
    assert texts(broker.retained("out/#")) == {"out/lobby/van12/presence": "online", "out/lobby/van12/location": "1,2"}

    broker.publish("live/lobby/presence/van12", "offline", retain=True)
    gateway.settle()
    assert texts(broker.retained("out/#")) == {"out/lobby/van12/presence": "offline"}


def test_a_gateway_that_stops_says_that_its_apps_have_gone(broker, start_gateway):
    gateway = start_gateway({"outputs": [STATE]})
    gateway.pusher_app().join("ana")
    wait_until(lambda: broker.retained("live/lobby/stats"), "the room's stats")
    gateway.stop()
    assert texts(broker.retained("out/#")) == {"out/lobby/ana/presence": "offline"}
    assert broker.retained("live/lobby/#") == {}


def test_stats_count_every_like_once_and_then_fall_to_zero(broker, start_gateway):
    start_gateway({"outputs": None}), start_gateway({"outputs": None})
    watcher = broker.watch("live/lobby/stats")
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    flood(broker.port, [("live/lobby/like", ""), ("live/lobby/like", ""), ("live/lobby/reaction", "🎉")] * 2000)

    totals = Counter()
    while totals["🎉"] < 2000:
        stats = watcher.inbox.next().json
        totals.update(stats["reactions"], likes=stats["likes"])

    assert totals == {"likes": 4000, "🎉": 2000}
    assert watcher.inbox.next().json == {"members": 1, "likes": 0, "reactions": {}}
    assert 0 < broker.retained("live/lobby/stats")["live/lobby/stats"].expiry <= 60


@pytest.mark.parametrize(
    ("input_rule", "topic", "goes_round"),
    [
        ({"format": "owntracks"}, "owntracks/{user}/gangway", True),
        ({"format": "owntracks"}, "owntracks-out/{user}/gangway", False),
        ({"format": "zigbee2mqtt"}, "zigbee2mqtt/lamp", True),
        ({"format": "zigbee2mqtt"}, "zigbee2mqtt/lamp/set", False),
        ({"format": "esphome"}, "{user}/status", True),
        ({"format": "esphome"}, "out/{user}", False),
        ({"format": "esphome"}, "out/{signal}", False),
        ({"topic": "in/van-{user}", "signal": "like"}, "in/bus-{user}", False),
        ({"topic": "in/van-{user}", "signal": "like"}, "in/{room}-{user}", True),
        ({"topic": "in/{user}", "signal": "like", "parent": "hub/state"}, "hub/{user}", True),
    ],
)
def test_an_output_that_could_feed_an_input_is_refused_with_both_rules(broker, input_rule, topic, goes_round):
    rules = {"inputs": [input_rule | {"room": "lobby"}], "outputs": [{"topic": topic, "format": "text"}]}
    command = [GANGWAY, "check", "-c", Gateway(broker, rules).config_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=10)
    assert result.returncode == (2 if goes_round else 0)
    assert (f"'{topic}' could feed the input '" in result.stderr and " on line " in result.stderr) == goes_round

"""What inputs do over time: timeouts, hubs, replays, and a change of leader."""

import json

import pytest

from harness.waiting import wait_until

TASMOTA = {"format": "tasmota", "room": "lobby"}
ZIGBEE = {"format": "zigbee2mqtt", "room": "lobby"}
OWNTRACKS = {"format": "owntracks", "room": "lobby"}
GPS = {"topic": "vans/{user}/gps", "signal": "location", "room": "lobby"}
FIX = {"_type": "location", "lat": 52.3731, "lon": 4.8922, "tst": 1798187415}


@pytest.fixture
def reading(start_gateway):
    return lambda *rules: start_gateway({"inputs": list(rules), "outputs": None})


def heard(gateway, app):
    """All that an app has been sent for what devices have published so far, each of which takes two trips."""
    gateway.settle()
    return [(event.name, event.data) for event in app.rest()]


@pytest.mark.timed
def test_a_device_is_present_while_it_keeps_talking(broker, reading, watcher):
    gateway = reading(GPS | {"timeout": "1s"})
    app = gateway.socketio_app()

    for step in range(6):
        broker.publish("vans/van12/gps", f"1,{step}")
        with pytest.raises(AssertionError):
            app.expect("disappear", timeout=0.3)

    app.expect("disappear", "van12")
    assert [name for name, _ in heard(gateway, app)] == ["join"] + ["update"] * 6
    assert broker.retained("live/lobby/presence/van12/#") == {}


def test_a_hub_takes_its_devices_offline_and_brings_them_back(broker, reading):
    gateway = reading(ZIGBEE)
    app = gateway.socketio_app()
    for device, state in [("lamp", "online"), ("gone", "online"), ("gone", "offline")]:
        broker.publish(f"zigbee2mqtt/{device}/availability", state, retain=True)
    heard(gateway, app)

    broker.publish("zigbee2mqtt/bridge/state", {"state": "offline"}, retain=True)
    broker.publish("zigbee2mqtt/late/availability", "online", retain=True)
    assert heard(gateway, app) == [("disappear", "lamp")]

    broker.publish("zigbee2mqtt/bridge/state", {"state": "online"}, retain=True)
    assert sorted(heard(gateway, app)) == [("join", "lamp"), ("join", "late")]


def test_devices_of_a_hub_that_was_down_before_the_start_stay_offline(broker, reading):
    broker.publish("zigbee2mqtt/lamp/availability", "online", retain=True)
    broker.publish("zigbee2mqtt/bridge/state", "offline", retain=True)
    gateway = reading(ZIGBEE)
    gateway.settle()
    assert broker.retained("live/lobby/presence/#") == {}


def test_a_retained_press_is_not_replayed_and_a_retained_fix_is_no_presence(broker, reading, watcher):
    broker.publish("zigbee2mqtt/button", {"action": "single"}, retain=True)
    broker.publish("owntracks/mirela/pixel", FIX, retain=True)
    gateway = reading(ZIGBEE, OWNTRACKS)
    gateway.settle()
    assert [message.topic for message in watcher.rest("live/lobby/+/#")] == ["live/lobby/location/mirela"]

    broker.publish("zigbee2mqtt/button", {"action": "single"}, retain=True)
    watcher.expect("live/lobby/like/button")


def test_presses_that_a_hub_repeats_as_it_starts_are_ignored(broker, reading):
    gateway = reading(ZIGBEE | {"quiet": "1h"})
    app = gateway.socketio_app()
    broker.publish("zigbee2mqtt/button", {"action": "single"})
    broker.publish("zigbee2mqtt/bridge/state", "online")
    broker.publish("zigbee2mqtt/button", {"action": "single"})
    assert heard(gateway, app) == [("like", {"uuid": "button"})]


def test_a_repeated_position_is_skipped(broker, reading):
    gateway = reading(GPS, {"format": "meshtastic", "room": "lobby"})
    app = gateway.socketio_app()
    packet = {"id": 7, "from": -2, "type": "position", "payload": {"latitude_i": 10**7, "longitude_i": -(10**7)}}
    for relay in ("!aa", "!bb"):
        broker.publish("vans/van12/gps", "1,2")
        broker.publish(f"msh/EU_868/2/json/LongFast/{relay}", packet)
    assert heard(gateway, app) == [("update", "van12:1,2"), ("update", "!fffffffe:1,-1")]


def test_a_broken_message_is_refused_and_another_kind_is_not(broker, reading, watcher):
    reading(OWNTRACKS)
    broker.publish("owntracks/mirela/pixel", {"_type": "encrypted", "data": "…"})
    broker.publish("owntracks/mirela/pixel", FIX | {"lat": 95})
    error = watcher.expect("live/_errors").json
    assert (error["topic"], error["reason"][:24]) == ("owntracks/mirela/pixel", "latitude is out of range")


def test_overlapping_inputs_each_read_a_message_once(broker, reading, watcher):
    anywhere = {"topic": "+/{user}/press", "signal": "like", "room": "all"}
    gateway = reading(anywhere, {"topic": ["{room}/{user}/press", "{room}/{user}/#"], "signal": "like"})
    broker.publish("stage/ana/press", "1")
    gateway.settle()
    assert sorted(message.topic for message in watcher.rest("live/+/like/#")) == [
        "live/all/like/ana",
        "live/stage/like/ana",
    ]


def test_presence_and_positions_outlast_a_change_of_leader(broker, reading, watcher):
    rules = (TASMOTA, OWNTRACKS, GPS | {"timeout": "4s"})
    first, second = reading(*rules), reading(*rules)
    app = second.socketio_app()
    broker.publish("tele/gate/LWT", "Online", retain=True)
    broker.publish("owntracks/mirela/pixel", json.dumps(FIX), retain=True)
    broker.publish("vans/van12/gps", "1,2")
    assert len(heard(first, app)) == 5

    first.kill()
    wait_until(lambda: second.metric("leader"), "the other gateway to lead")

    assert heard(second, app) == []
    assert (second.metric("members"), second.metric("positions")) == (4, 2)
    broker.publish("owntracks/mirela/pixel", {"_type": "lwt"})
    app.expect("disappear", "mirela")
    app.expect("disappear", "van12")
    wait_until(lambda: len(broker.retained("live/lobby/presence/#")) == 2, "the new leader to withdraw both claims")
    assert len(broker.retained("live/lobby/location/#")) == 2

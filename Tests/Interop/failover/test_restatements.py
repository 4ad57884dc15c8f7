"""What devices leave on the broker misleads no gateway that loads it later."""

import time

import pytest

from harness import wait_until
from harness.faults import leader_of
from harness.newcomer import lobby_of

PRESENCE, LOCATION = "live/lobby/presence/van", "live/lobby/location/van"
ONLINE, FIX = (PRESENCE, "online", True), (LOCATION, "1,2", True)

# What a device sends after a retained `online` and fix, whether it is then present, and the latitude of its pin.
STORIES = {
    "it leaves and returns": ([(PRESENCE, "offline", True), ONLINE], True, None),
    "it returns to the same place": ([(PRESENCE, "offline", True), ONLINE, FIX], True, 1),
    "an unretained fix": ([(LOCATION, "3,4", False)], True, 3),
    "an unretained deletion": ([(LOCATION, "", False)], True, None),
    "an unretained will": ([(PRESENCE, "offline", False)], False, None),
    "a refused fix": ([(LOCATION, "nowhere", True)], True, 1),
    "a refused presence": ([(PRESENCE, "{broken", True)], True, 1),
}


def shown(gateway):
    lobby = lobby_of(gateway)
    return "van" in lobby.members, lobby.positions.get("van", {}).get("lat")


@pytest.mark.parametrize("then", ["a restart", "another gateway"])
@pytest.mark.parametrize("story", STORIES)
def test_a_gateway_that_loads_the_room_shows_the_same(broker, start_gateway, story, then):
    messages, *truth = STORIES[story]
    gateway = leader_of(start_gateway())
    for topic, payload, retain in [ONLINE, FIX, *messages]:
        broker.publish(topic, payload, retain=retain)
    assert shown(gateway) == tuple(truth)

    if then == "a restart":
        gateway.restart()
        assert shown(gateway) == tuple(truth)
    else:
        other = start_gateway()
        wait_until(lambda: shown(other) == tuple(truth), "the other gateway to agree")
        assert shown(gateway) == tuple(truth)


def test_the_end_of_a_pin_is_recorded_for_a_user_who_is_named_only_in_the_payload(broker, gateway):
    leader_of(gateway)
    broker.publish(PRESENCE, "online", retain=True)
    broker.publish("live/lobby/location", "van:1,2", retain=True)
    for state in ("offline", "online"):
        broker.publish(PRESENCE, state, retain=True)
    gateway.settle()
    gateway.restart()
    assert shown(gateway) == (True, None)


def test_the_ended_pin_of_an_inputs_device_stays_ended_when_it_returns(broker, start_gateway):
    rules = [
        {"topic": "vans/{user}/gps", "signal": "location", "room": "lobby", "name": "vans"},
        {"topic": "vans/{user}/state", "signal": "presence", "room": "lobby", "name": "vans"},
    ]
    gateway = leader_of(start_gateway({"inputs": rules}))
    for topic, payload in [("state", "online"), ("gps", "1,2"), ("state", "offline"), ("state", "online")]:
        broker.publish(f"vans/van/{topic}", payload, retain=True)
        gateway.settle()
    gateway.restart()
    assert shown(leader_of(gateway)) == (True, None)


def test_what_has_expired_is_deleted_since_mosquitto_would_keep_it(broker, start_gateway):
    leader_of(start_gateway())
    watcher = broker.watch("live/lobby/#")
    watcher.publish(PRESENCE, "online", retain=True, expiry=1)
    watcher.publish(LOCATION, "1,2", retain=True, expiry=2)
    watcher.publish(PRESENCE + "2", {"online": True, "ttl": 1, "time": time.time()}, retain=True)
    watcher.publish(LOCATION + "2", {"lat": 1, "lon": 2, "ttl": 1}, retain=True)
    for topic in (PRESENCE, LOCATION, PRESENCE + "2", LOCATION + "2"):
        watcher.expect(topic, "")

"""A bridge between brokers sends what is retained again each time that it connects. None of it counts again."""

from datetime import UTC, datetime

import pytest

from harness import wait_until
from harness.faults import CLAIMS, POSITIONS, leader_of


def now():
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def resend(watcher, message):
    watcher.publish(message.topic, message.payload, retain=True, properties=message.properties, expiry=message.expiry)


def heard(gateway, app):
    gateway.settle()
    return [(event.name, event.data) for event in app.rest()]


@pytest.mark.parametrize("meanwhile", ["nothing", "a restart", "a change of leader"])
def test_the_claim_and_position_of_an_app_that_left_are_withdrawn_again(broker, start_gateway, watcher, meanwhile):
    gateways = [start_gateway() for _ in range(2)]
    leader = leader_of(*gateways)
    ana = leader.socketio_app("ana")
    ana.call("location", "1,2")
    stale = [watcher.expect("live/lobby/presence/ana/+"), watcher.expect("live/lobby/location/ana")]
    ana.close()

    def all_is_gone():
        counts = [gateway.metric(name) for gateway in gateways for name in ("members", "positions")]
        return not any(counts) and not broker.retained(CLAIMS) and not broker.retained(POSITIONS)

    wait_until(all_is_gone, "ana to leave")
    if meanwhile == "a restart":
        leader.restart()
    elif meanwhile == "a change of leader":
        leader.stop()
        gateways.remove(leader)
    leader_of(*gateways)

    for message in stale:
        resend(watcher, message)
    for gateway in gateways:
        gateway.settle()

    wait_until(all_is_gone, "what came back to be withdrawn", timeout=15)


def test_an_old_position_of_an_app_that_has_moved_on_does_not_stay(broker, gateway, watcher):
    ana = gateway.socketio_app("ana")
    ana.call("location", "1,2")
    stale = watcher.expect("live/lobby/location/ana")
    ana.call("location", "3,4")

    resend(watcher, stale)
    gateway.settle()

    assert ("update", "ana:3,4") in heard(gateway, gateway.socketio_app())
    wait_until(lambda: broker.retained(POSITIONS)[stale.topic].json["lat"] == 3, "the broker to have the newer")


@pytest.mark.parametrize("field", ["event_id", "time"])
@pytest.mark.parametrize("restarts", [False, True], ids=["running", "after a restart"])
def test_a_retained_press_counts_once(start_gateway, watcher, field, restarts):
    gateway = start_gateway({"limits": {"event_ids": 2}})
    press = {field: now()}
    watcher.publish("live/lobby/like/button", press, retain=True)
    # These push it out of the memory that every id gets for a minute.
    for number in range(3):
        watcher.publish("live/lobby/like/other", {"event_id": str(number)})
    gateway.restart() if restarts else gateway.settle()
    app = gateway.pusher_app("likes")

    watcher.publish("live/lobby/like/button", press, retain=True)
    assert app.rest() == []
    watcher.publish("live/lobby/like/button", {field: now()}, retain=True)
    assert len(app.rest()) == 1


@pytest.mark.parametrize("restarts", [False, True], ids=["running", "after a restart"])
def test_the_dated_fix_of_a_device_that_left_does_not_bring_it_back(gateway, watcher, restarts):
    fix = {"lat": 1, "lon": 2, "time": now()}
    watcher.publish("live/lobby/presence/phone", "online", retain=True)
    watcher.publish("live/lobby/location/phone", fix, retain=True)
    watcher.publish("live/lobby/presence/phone", "offline", retain=True)
    gateway.restart() if restarts else gateway.settle()
    app = gateway.socketio_app("ana")
    assert ("update", "phone:1,2") not in heard(gateway, app)

    watcher.publish("live/lobby/location/phone", fix, retain=True)
    assert heard(gateway, app) == []
    watcher.publish("live/lobby/location/phone", fix | {"time": now()}, retain=True)
    assert ("update", "phone:1,2") in heard(gateway, app)


def test_a_resent_fix_does_not_bring_back_the_phone_of_an_input(start_gateway, watcher):
    gateway = leader_of(start_gateway({"inputs": [{"format": "owntracks", "room": "lobby"}]}))
    app, seconds = gateway.socketio_app("ana"), int(datetime.now(UTC).timestamp())
    fix = {"_type": "location", "lat": 1, "lon": 2, "tst": seconds}
    gateway.settle()
    watcher.publish("owntracks/mirela/pixel", fix, retain=True)
    app.expect("join", "mirela")
    watcher.publish("owntracks/mirela/pixel", {"_type": "lwt", "tst": seconds})
    app.expect("disappear", "mirela")
    heard(gateway, app)

    watcher.publish("owntracks/mirela/pixel", fix, retain=True)

    assert heard(gateway, app) == []

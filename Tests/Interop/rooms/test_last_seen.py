"""`presence.remember`."""

import time
from datetime import datetime

import pytest

from harness import wait_until
from harness.faults import leader_of
from harness.web import WebClient, token, vans

REMEMBERING = vans({"open": True}, presence={"remember": "7d"}, socketio={"open": True})


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(REMEMBERING)


def come_and_go(broker, user):
    broker.publish(f"live/vans/presence/{user}", {"online": True, "name": "Van"}, retain=True)
    broker.publish(f"live/vans/location/{user}", "52.1,5.2", retain=True)
    broker.publish(f"live/vans/presence/{user}", "offline", retain=True)


def record(broker, user):
    topic = f"live/vans/seen/{user}"
    return wait_until(lambda: broker.retained(topic).get(topic), topic)


def test_a_device_is_remembered_through_a_restart_until_it_is_erased(broker, gateway):
    come_and_go(broker, "van1")
    retained = record(broker, "van1")
    assert retained.json["position"]["lat"] == 52.1 and 7 * 86_400 - 60 < retained.expiry <= 7 * 86_400

    gateway.restart()
    backend = WebClient(gateway)
    van = backend.find("van1")
    assert (van["online"], van["name"], van["position"]["lon"]) == (False, "Van", 5.2)
    assert van["last_seen"] == retained.json["last_seen"] and backend.get()["positions"] == []

    broker.publish("live/vans/seen/van1", "", retain=True)
    wait_until(lambda: not backend.find("van1"), "it to be erased")
    gateway.restart()
    gateway.settle()
    assert not backend.find("van1") and broker.retained("live/vans/seen/#") == {}


@pytest.mark.parametrize("retain", [True, False])
def test_a_fix_with_no_date_is_remembered_as_of_its_arrival(broker, gateway, retain):
    broker.publish("live/vans/presence/van1", "online", retain=True)
    broker.publish("live/vans/location/van1", "52.1,5.2", retain=retain)
    wait_until(lambda: WebClient(gateway).find("van1").get("position"), "the position")
    time.sleep(1.5)
    broker.publish("live/vans/presence/van1", "offline", retain=True)
    seen = record(broker, "van1").json
    age = datetime.fromisoformat(seen["last_seen"]) - datetime.fromisoformat(seen["position"]["time"])
    assert age.total_seconds() > 1


def test_apps_are_remembered_when_their_gateway_stops_but_guests_are_not(broker, gateway):
    app, _guest = gateway.socketio_app("ana", "vans"), gateway.socketio_app(room="vans")
    app.emit("location", {"lat": 1, "lon": 2})
    wait_until(lambda: WebClient(gateway).find("ana").get("position"), "the position")
    assert gateway.stop() == 0
    assert record(broker, "ana").json["position"]["lat"] == 1
    assert list(broker.retained("live/vans/seen/#")) == ["live/vans/seen/ana"]


def test_a_position_that_ran_out_is_remembered_and_one_that_was_taken_back_is_not(broker, gateway):
    broker.publish("live/vans/location/tracker", {"lat": 1, "lon": 2, "ttl": 0.5})
    assert record(broker, "tracker").json["position"]["lat"] == 1

    backend = WebClient(gateway)
    for path, payload in [("/presence/shy", "online"), ("/location/shy", "1,2"), ("/location/shy", "")]:
        assert backend.post(path, payload).ok
    backend.post("/presence/shy", "offline")
    shy = wait_until(lambda: (found := backend.find("shy"))["online"] is False and found, "the leaving")
    assert shy["position"] is None
    wait_until(lambda: "position" not in record(broker, "shy").json, "a record with no position")


def test_it_obeys_the_receive_list(broker, gateway):
    gateway.reload(vans({"receive": ["presence"]}))
    come_and_go(broker, "van1")
    record(broker, "van1")
    assert WebClient(gateway, None).find("van1")["position"] is None
    assert WebClient(gateway, token(follow="van1")).find("van1")["position"]["lat"] == 52.1
    gateway.reload(vans({"receive": ["like"]}))
    assert not WebClient(gateway, None).find("van1")


def test_it_expires_and_is_bounded(broker, start_gateway):
    gateway = start_gateway(vans(presence={"remember": "4s"}) | {"limits": {"seen": 1}})
    watcher = broker.watch("live/_errors", "live/vans/seen/#")
    come_and_go(broker, "van1")
    watcher.expect("live/vans/seen/van1", user="van1")
    come_and_go(broker, "van2")
    assert "limits.seen" in watcher.expect("live/_errors", topic="live/vans/seen/van2").text
    watcher.expect("live/vans/seen/van1", "")
    assert not WebClient(gateway).find("van1") and broker.retained("live/vans/seen/#") == {}


def test_the_next_leader_writes_what_a_dead_one_did_not(broker, start_gateway):
    gateways = [start_gateway(REMEMBERING) for _ in range(2)]
    leader_of(*gateways).kill()
    come_and_go(broker, "van1")
    assert record(broker, "van1").json["position"]["lat"] == 52.1


def test_a_silent_tracker_was_last_seen_at_its_report_and_leaves_nothing_else(broker, start_gateway):
    gateway = start_gateway(vans({"timeout": "2s"}, presence={"remember": "1h"}) | {"limits": {"positions": 1}})
    watcher = broker.watch("live/vans/location/#")
    assert WebClient(gateway, token("van1")).request("GET", "/track?lat=1&lon=2").ok
    reported = watcher.expect("live/vans/location/van1").json["time"]
    wait_until(lambda: WebClient(gateway).find("van1")["online"] is False, "the timeout")
    assert record(broker, "van1").json["last_seen"] == reported

    wait_until(lambda: not broker.retained("live/vans/location/#"), "the position to expire")
    wait_until(lambda: WebClient(gateway, token("van2")).request("GET", "/track?lat=1&lon=2").ok, "its place")

"""Late fixes and batches by every way in, and a room's `location` rules."""

import json
import time

import pytest

from harness import Broker, Gateway, wait_until
from harness.faults import let_absence_tell
from harness.streams import Service
from harness.web import WebClient, token, vans

DEPOT = {"depot": {"lat": 52, "lon": 4, "radius": 100}}
WAYS = ["own", "input", "http", "tracker"]
START = int(time.time()) - 86_400


def fleet(**room):
    return vans(**room) | {
        "inputs": [{"topic": "tracker/{user}", "room": "vans", "signal": "location"}],
        "outputs": [{"room": "vans", "signals": ["location", "late", "zone"], "topic": "out/{signal}"}],
    }


def fix(second, lat, **more):
    return {"lat": lat, "lon": 4, "time": START + second, **more}


def send(way, gateway, watcher, fixes):
    payload = fixes if len(fixes) > 1 else fixes[0]
    if way == "own":
        watcher.publish("live/vans/location/van", payload, retain=True)
    elif way == "input":
        watcher.publish("tracker/van", payload)
    elif way == "http":
        assert WebClient(gateway).post("/location/van", json.dumps(payload)).ok
    else:
        owntracks = [{"_type": "location", "lat": one["lat"], "lon": 4, "tst": one["time"]} for one in fixes]
        assert WebClient(gateway, token("van")).post("/track", json.dumps(owntracks)).ok


@pytest.mark.parametrize("way", WAYS)
def test_a_stop_in_a_dead_spot_is_told_of_late_and_apps_see_none_of_it(broker, start_gateway, way):
    gateway, watcher = start_gateway(fleet(zones=DEPOT)), broker.watch("out/#", "live/vans/late/#")
    send(way, gateway, watcher, [fix(1000, 53)])
    watcher.expect("out/location", lat=53)
    page = WebClient(gateway).listen()
    page.expect("snapshot")

    send(way, gateway, watcher, [fix(300, 52.1), fix(100, 52), fix(200, 52.0001)])
    send(way, gateway, watcher, [fix(0, 51.9)])

    for lat in (52, 52.0001, 52.1, 51.9):
        late = watcher.expect("live/vans/late/van", signal="late", lat=lat).json
        watcher.expect("out/late", signal="late", lat=lat, event_id=late["event_id"])
    entering = watcher.expect("out/zone", inside=True, late=True, lat=52).json
    watcher.expect("out/zone", inside=False, late=True, entered=entering["time"], seconds=200)
    assert [event.name for event in page.rest()] == []
    wait_until(lambda: broker.retained("live/vans/location/van")["live/vans/location/van"].json["lat"] == 53, "the pin")
    assert broker.retained("live/vans/late/#") == broker.retained("live/vans/zone/#") == {}


@pytest.mark.parametrize("way", WAYS)
def test_a_batch_with_the_newest_first_is_taken_in_order(broker, start_gateway, way):
    gateway, watcher = start_gateway(fleet(zones=DEPOT)), broker.watch("out/#")
    lats = [51.9, 52, 52.0001, 52.1, 52.2]
    send(way, gateway, watcher, [fix(10 * number, lat) for number, lat in enumerate(lats)][::-1])
    assert [watcher.expect("out/location").json["lat"] for _ in lats] == lats
    assert "late" not in watcher.expect("out/zone", inside=True).json
    watcher.expect("out/zone", inside=False, seconds=20)
    assert watcher.rest() == []


@pytest.mark.timeout(120)
@pytest.mark.parametrize("way", ["own", "input", "http"])
def test_a_whole_day_in_one_message_is_taken(scope, way):
    broker = Broker(scope, "max_queued_messages 100000").start()
    config = fleet(zones=DEPOT) | {"outputs": [{"signals": ["zone"], "topic": "out/{signal}"}]}
    gateway, watcher = Gateway(broker, config).start(), broker.watch("out/#")
    day = [
        fix(8 * number, 52 if number % 1000 == 500 else 53, speed=13.5, heading=271, note="x" * 40)
        for number in range(10_000)
    ]
    if way == "http":
        Service(gateway).call("POST", "/rooms/vans/location/van", json=day)
    else:
        send(way, gateway, watcher, day)
    for _ in range(10):
        watcher.expect("out/zone", inside=False, seconds=8, timeout=60)


def test_a_batch_has_a_limit_of_its_own_and_each_record_the_usual_one(broker, start_gateway):
    start_gateway(fleet() | {"limits": {"batch_size": 200_000}})
    watcher = broker.watch("live/_errors")
    for topic in ("live/vans/location/van", "tracker/van"):
        watcher.publish(topic, [fix(0, 52, note="x" * 100)] * 2000)
        assert "limits.batch_size" in watcher.expect("live/_errors", topic=topic).json["reason"]
        watcher.publish(topic, [fix(0, 52, note="x" * 70_000), fix(1, 52)])
        assert "one of its records" in watcher.expect("live/_errors", topic=topic).json["reason"]


@pytest.mark.parametrize("way", ["own", "input", "http"])
def test_a_jump_and_a_vague_fix_are_set_aside_and_counted(broker, start_gateway, way):
    gateway = start_gateway(fleet(zones=DEPOT, location={"max_speed": 70, "max_accuracy": 500}))
    watcher = broker.watch("out/#")
    for one in (fix(0, 52), fix(10, 52.5), fix(20, 52, accuracy=900), fix(30, 52.0001)):
        send(way, gateway, watcher, [one])
    assert [watcher.expect("out/location").json["lat"] for _ in range(2)] == [52, 52.0001]
    assert [message.json["inside"] for message in watcher.rest()] == [True]
    assert [gateway.metric("signals_dropped_total", reason=key) for key in ("max_speed", "max_accuracy")] == [
        1,
        1,
    ]


def test_a_van_that_sleeps_through_a_restart_has_not_left_the_depot(broker, start_gateway):
    gateway, watcher = start_gateway(fleet(zones=DEPOT)), broker.watch("out/zone")
    broker.publish("live/vans/presence/van", "online", retain=True)
    broker.publish("live/vans/location/van", "52,4", retain=True)
    watcher.expect("out/zone", inside=True)
    broker.publish("live/vans/presence/van", "offline", retain=True)
    wait_until(lambda: WebClient(gateway).find("van")["position"] is None, "the position to end")
    assert WebClient(gateway).find("van")["zones"] == ["depot"]
    gateway.restart()
    broker.publish("live/vans/location/van", "52.00001,4", retain=True)
    broker.publish("live/vans/location/van", "53,4", retain=True)
    assert watcher.expect("out/zone").json["inside"] is False
    assert watcher.rest() == []


@pytest.mark.parametrize(("second", "pin"), [(0, 52), (1010, 55)], ids=["late", "jump"])
def test_a_bad_fix_that_is_retained_while_no_gateway_runs_crosses_nothing(broker, start_gateway, second, pin):
    gateway, watcher = start_gateway(fleet(zones=DEPOT, location={"max_speed": 70})), broker.watch("out/zone")
    send("own", gateway, watcher, [fix(1000, 52)])
    watcher.expect("out/zone", inside=True)
    gateway.stop()
    send("own", gateway, watcher, [fix(second, 55)])
    gateway.start()
    let_absence_tell()
    assert (watcher.rest(), WebClient(gateway).find("van")["position"]["lat"]) == ([], pin)


def test_keep_leaves_devices_and_apps_on_the_map_through_a_restart(broker, start_gateway):
    mirror = {"signals": ["location", "presence"], "topic": "mirror/{signal}/{user}", "retain": True}
    gateway = start_gateway(vans(location={"keep": True}) | {"outputs": [mirror]})
    backend, courier = WebClient(gateway), WebClient(gateway, token("courier"))
    stream = courier.listen("?present=1")
    stream.expect("snapshot")
    assert courier.post("/location", "52.1,4").ok
    broker.publish("live/vans/presence/van", "online", retain=True)
    broker.publish("live/vans/location/van", "52.2,4", retain=True)
    wait_until(lambda: len(backend.get()["positions"]) == 2, "both positions")

    stream.close()
    broker.publish("live/vans/presence/van", "offline", retain=True)
    wait_until(lambda: backend.get()["members"] == [], "both to leave")
    gateway.restart()

    assert sorted(position["lat"] for position in backend.get()["positions"]) == [52.1, 52.2]
    assert sorted(broker.retained("mirror/location/#")) == ["mirror/location/courier", "mirror/location/van"]
    assert broker.retained("live/vans/location/courier")["live/vans/location/courier"].expiry is None

"""Rules that fit real payloads, and what an input says about what it did with them."""

import subprocess
import time

import pytest

from harness import GANGWAY, Gateway, wait_until
from harness.newcomer import lobby_of

GPS = {"topic": "vans/{user}/gps", "signal": "location", "room": "lobby"}


@pytest.fixture
def reading(start_gateway):
    return lambda *rules, **more: start_gateway({"inputs": list(rules), "outputs": None, **more})


def run(broker, config, *words):
    path = Gateway(broker, config).config_path
    return subprocess.run([GANGWAY, *words, "-c", path], capture_output=True, text=True, timeout=20)


def test_a_names_file_names_members_and_positions_and_a_reload_reads_it_again(scope, broker, reading, watcher):
    names = scope.file("vans.csv", '\ufeffid;name\r\n007;"Vos; Anné"\r\n7;Other\r\n')
    gateway = reading(GPS | {"names": str(names), "user": "van-{user}", "timeout": "1m"})
    broker.publish("vans/007/gps", {"lat": 1, "lon": 2, "name": "Own"})
    assert watcher.expect("live/lobby/presence/van-007/+").json["name"] == "Vos; Anné"
    assert watcher.expect("live/lobby/location/van-007").json["name"] == "Vos; Anné"

    names.write_text("007,Seven\n")
    gateway.reload()
    gateway.settle()
    broker.publish("vans/007/gps", "1,3")
    watcher.expect("live/lobby/presence/van-007/+", name="Seven")


def test_a_bad_record_costs_only_itself_and_the_batch_may_name_their_user(broker, reading, watcher):
    fields = {"user": "unit", "lat": "y", "lon": "x", "time": "t"}
    gateway = reading(GPS | {"topic": "trk", "each": "r", "fields": fields})
    now = time.time()
    records = [{"y": 3, "x": 5, "t": now}, {"y": 95, "x": 5}, 7, {"y": 1, "x": 5, "t": now - 9}]
    broker.publish("trk", {"unit": "a", "r": [*records, {"unit": "b", "y": 2, "x": 5, "t": "soon"}]})

    reasons = [watcher.expect("live/_errors").json["reason"] for _ in range(2)]
    assert "so it was left out" in reasons[0]
    assert reasons[1].startswith("1 of its records: latitude is out of range")
    assert {user: pin["lat"] for user, pin in lobby_of(gateway).positions.items()} == {"a": 3, "b": 2}


@pytest.mark.parametrize("topic", ["vans/a/gps", "live/lobby/location/a"])
def test_an_undated_fix_lets_no_older_one_in(broker, reading, topic):
    gateway, van, now = reading(GPS), broker.watch(), int(time.time())
    for fix in [{"lat": 1, "time": now - 30}, {"lat": 2}, {"lat": 3, "time": now - 3000}]:
        van.publish(topic, fix | {"lon": 5})
    assert lobby_of(gateway).positions["a"]["lat"] == 2


def test_a_time_beside_the_records_dates_them(broker, reading, watcher):
    gateway = reading(GPS | {"each": "r", "fields": {"lat": "y", "lon": "x", "time": "t"}, "timeout": "1m"})
    for age, lat in [(10, 52), (1000, 41)]:
        broker.publish("vans/a/gps", {"t": int(time.time()) - age, "r": [{"y": lat, "x": 5}]})
    assert lobby_of(gateway).positions["a"]["lat"] == 52
    watcher.expect("live/lobby/late/a", lat=41)


def test_coordinates_wait_for_their_time(broker, reading):
    gateway = reading(GPS | {"topic": "cars/{user}/{field}", "fields": {"lat": "y", "lon": "x", "time": "t"}})
    car, now = broker.watch(), int(time.time())
    for field, value in [("y", 53), ("x", 5), ("t", now - 10), ("y", 41), ("x", 4), ("t", now - 5000)]:
        car.publish(f"cars/a/{field}", str(value))
    assert lobby_of(gateway).positions["a"]["lat"] == 53


def test_a_batch_of_presses_that_is_sent_again_after_a_restart_counts_once(broker, reading, watcher):
    rule = {"topic": "b/{user}", "signal": "like", "room": "lobby", "each": "ev", "fields": {"event_id": "n"}}
    gateway = reading(rule)
    broker.publish("b/a", {"ev": [{"n": 1}, {"n": 2}]})
    assert [watcher.expect("live/lobby/like/a").json["event_id"] for _ in range(2)] == ["1", "2"]
    gateway.stop()
    reading(rule)
    broker.publish("b/a", {"ev": [{"n": 1}, {"n": 2}, {"n": 3}]})
    assert watcher.expect("live/lobby/like/a").json["event_id"] == "3"


def test_a_van_that_left_is_not_brought_back_by_its_retained_undated_batch(broker, reading, watcher):
    gateway = reading(GPS | {"timeout": "1s"})
    broker.publish("vans/a/gps", '[{"lat":1,"lon":5},{"lat":2,"lon":5}]', retain=True)
    watcher.expect("live/lobby/presence/a/+", online=True)
    wait_until(lambda: not gateway.metric("members"), "the timeout")
    gateway.stop()
    gateway = reading(GPS | {"timeout": "1s"})
    wait_until(lambda: gateway.metric("input_heard_total"), "the replay")
    assert lobby_of(gateway).positions == {}


def test_one_coordinate_waits_for_the_other(broker, reading):
    gateway = reading(GPS | {"topic": "cars/{user}/{field}"})
    app, car = gateway.socketio_app(), broker.watch()
    for field, value in [("lat", 1), ("odometer", 9), ("lon", 2), ("lon", 4), ("lat", 3), ("lat", 5)]:
        car.publish(f"cars/a/{field}", str(value))
    assert [app.inbox.next().data for _ in range(3)] == ["a:1,2", "a:3,4", "a:5,4"]

    car.publish("cars/a/lat", "", retain=True)
    app.expect("disappear", "a")


def test_a_parked_van_that_repeats_its_dated_fix_stays_on_the_map_and_is_no_news(broker, reading):
    gateway = reading(GPS, location={"ttl": "3s"})
    app, fix = gateway.socketio_app(), {"lat": 1, "lon": 2, "time": time.time()}
    for _ in range(4):
        broker.publish("vans/a/gps", fix)
        time.sleep(1)
    assert [event.name for event in app.rest()] == ["update"]
    app.expect("disappear", "a")


@pytest.mark.parametrize("topic", ["vans/a/gps", "live/lobby/location/a"])
@pytest.mark.parametrize("offset", [3600, -4e8], ids=["ahead", "long ago"])
def test_a_wrong_clock_is_named_once_and_holds_no_fix_back(broker, reading, watcher, topic, offset):
    gateway = reading(GPS, location={"ttl": "1h"})
    for lat in (1, 2):
        broker.publish(topic, {"lat": lat, "lon": 5, "time": time.time() + offset}, retain=True)
    assert lobby_of(gateway).positions["a"]["lat"] == 2
    broker.publish(topic, {"lat": 3, "lon": 5, "time": time.time()}, retain=True)
    assert lobby_of(gateway).positions["a"]["lat"] == 3
    assert ["wrong clock" in message.json["reason"] for message in watcher.rest("live/_errors")] == [True]


def test_the_children_of_a_homie_root_leave_and_return_with_it(broker, reading):
    gateway = reading({"format": "homie", "room": "lobby"})
    broker.publish("homie/5/lamp/$description", {"root": "hub"}, retain=True)
    for device in ("hub", "lamp", "alone"):
        broker.publish(f"homie/5/{device}/$state", "ready", retain=True)
    broker.publish("homie/5/hub/$state", "lost", retain=True)
    assert lobby_of(gateway).members == {"alone"}
    gateway.restart()
    assert lobby_of(gateway).members == {"alone"}
    broker.publish("homie/5/hub/$state", "ready", retain=True)
    assert lobby_of(gateway).members == {"hub", "lamp", "alone"}


def test_zigbee_groups_and_the_bridges_long_lists_are_no_devices_and_no_errors(broker, reading):
    gateway = reading({"format": "zigbee2mqtt", "room": "lobby"})
    broker.publish("zigbee2mqtt/bridge/devices", "[" + "1," * 40_000 + "1]")
    for name in ("lamps", "lamp"):
        broker.publish(f"zigbee2mqtt/{name}/availability", "online")
    broker.publish("zigbee2mqtt/bridge/groups", '[{"friendly_name":"lamps"}]')
    assert lobby_of(gateway).members == {"lamp"}
    assert gateway.metric("input_refused_total") == 0


def test_each_blu_button_behind_a_shelly_is_a_user(broker, reading, watcher):
    reading({"format": "shelly", "room": "lobby"})
    events = [{"component": f"bthomedevice:{number}", "event": "single_push"} for number in (200, 201)]
    broker.publish("hall/events/rpc", {"method": "NotifyEvent", "params": {"events": events}})
    assert [watcher.expect("live/lobby/like/+").json["user"] for _ in events] == [
        "hall/bthomedevice:200",
        "hall/bthomedevice:201",
    ]


def test_outputs_beside_inputs_that_they_do_not_feed_are_accepted_and_never_loop(broker, reading):
    outputs = [
        {"topic": "map/{room}/{user}", "format": "text"},
        {"topic": "zigbee2mqtt/light/set", "format": "text", "signals": ["like"]},
    ]
    rules = [{"format": name, "room": "lobby", "name": name, "timeout": "1m"} for name in ("shelly", "zigbee2mqtt")]
    gateway = reading(*rules, outputs=outputs)
    watcher = broker.watch("map/#", "zigbee2mqtt/#")

    broker.publish("live/events/like/rpc")
    assert lobby_of(gateway).members == set()
    assert "map/events/rpc" not in [message.topic for message in watcher.rest()]
    assert (gateway.metric("input_heard_total", input="shelly"), gateway.metric("input_skipped_total")) == (0, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"user": "van-{serial}"}, "no braces but"),
        ({"user": "{device}"}, "holds {device}, which nothing gives"),
        ({"fields": {"lat": "r[*].y", "lon": "x"}}, "'each' reads every item"),
        ({"names": "missing.csv"}, "cannot be read"),
        ({"broker": "ttn"}, "no entry of 'brokers'"),
        ({"topic": "a/{user}/{field}", "signal": "like"}, "nothing says which field"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(broker, change, cause):
    result = run(broker, {"inputs": [GPS | change]}, "check")
    assert result.returncode == 2
    assert cause in result.stderr


def test_an_input_counts_each_message_once_until_a_reload_removes_it(broker, reading):
    gateway = reading(GPS | {"name": "vans"})
    for payload in ("1,2", "1,2", "0,0", "nowhere"):
        broker.publish("vans/a/gps", payload)
    gateway.settle()
    counts = [gateway.metric(f"input_{name}_total", input="vans") for name in ("heard", "used", "skipped", "refused")]
    assert counts == [4, 1, 2, 1]
    gateway.reload({"inputs": None})
    assert "gangway_input" not in gateway.admin("/metrics").text


def test_the_check_prints_the_acl_lines_that_it_cannot_prove(broker):
    config = {"inputs": [GPS], "outputs": [{"topic": "map/{room}/{user}", "format": "text"}], "homeassistant": {}}
    lines = run(broker, config, "check", "--broker").stdout.splitlines()
    assert lines[-4].startswith("not proved")
    assert lines[-3:] == ["  topic read vans/+/gps", "  topic write map/+/+", "  topic readwrite homeassistant/#"]


@pytest.mark.slow
def test_an_input_that_hears_nothing_says_so_once(broker, reading):
    gateway = reading(GPS | {"name": "silent"}, GPS | {"name": "busy", "topic": "trucks/{user}"})
    broker.publish("trucks/a", "1,2")
    gateway.expect_log(r"input silent has heard nothing.*ACL.*vans/\+/gps", timeout=40)
    wait_until(lambda: gateway.metric("input_heard_total", input="busy"), "the other to have heard")
    assert len(gateway.log_lines("has heard nothing")) == 1

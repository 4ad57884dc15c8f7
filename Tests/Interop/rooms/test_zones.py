"""Zones: what the broker and each door's apps are told, and what `gangway check` says of a shape."""

import json
import subprocess
import time
from signal import SIGKILL, SIGTERM

import pytest

from harness import GANGWAY, PATIENCE, Gateway, wait_until
from harness.faults import leader_of, let_absence_tell
from harness.shipped_broker import LOGIN, as_user, shipped_broker
from harness.stream import lobby
from harness.videosdk_app import ProtooApp

DEPOT = {"depot": {"lat": 52, "lon": 4, "radius": 100}}
INSIDE, IN_MARGIN, OUTSIDE = "52,4", "52.001,4", "52.01,4"
ZONES, VISIT = "live/+/zone/#", "live/lobby/zone/depot/van"
ENTERED, LEFT = ({"user": "van", "zone": "depot", "inside": inside} for inside in (True, False))


def move(broker, place, user="van"):
    broker.publish(f"live/lobby/location/{user}", place, retain=True)


def square(name, lon=4, lat=52):
    ring = [[lon + x / 1000, lat + y / 1000] for x, y in [(-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1)]]
    return {"type": "Feature", "properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


def check(scope, zones):
    config = scope.file("bridge.yml", f"rooms: {{ vans: {{ zones: {zones} }} }}")
    return subprocess.run([GANGWAY, "check", "-c", config], capture_output=True, text=True, timeout=50, check=False)


def test_every_door_on_any_gateway_is_told_and_no_app_can_forge_it(broker, start_gateway):
    config = lobby(zones=DEPOT, socketio={"events": ["zone"]})
    first, second = start_gateway(config), start_gateway(config)
    watcher = broker.watch(ZONES)
    pusher, socketio, videosdk = first.pusher_app(), second.socketio_app("ben"), ProtooApp(second, "cy").join("ZONE")
    pusher.join("ana")

    for place in (OUTSIDE, INSIDE, IN_MARGIN, INSIDE, OUTSIDE):
        move(broker, place)

    assert "reason" not in watcher.expect(VISIT, signal="zone", room="lobby", lat=52, lon=4, **ENTERED).json
    watcher.expect(VISIT, "")
    for crossing in (ENTERED, LEFT):
        pusher.expect("client-zone", crossing, channel="presence-chat", user_id="van")
        socketio.expect("zone", crossing)
        assert json.loads(videosdk.expect("pubsubMessage", topic="ZONE", payload=crossing)["message"]) == crossing
    assert watcher.rest() == []

    pusher.send("client-zone", ENTERED, "presence-chat")
    assert "only the gateway" in pusher.expect("pusher:error").data["message"]
    assert "only the gateway" in str(socketio.call("zone", ENTERED))
    assert "only the gateway" in str(videosdk.publish("ZONE", "forged"))


def test_without_zones_those_names_are_the_apps_own(start_gateway):
    gateway = start_gateway(lobby(socketio={"events": ["zone"]}))
    ana, ben = gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    ben.join("ben")
    ana.send("client-zone", {"own": 1}, "presence-chat")
    ben.expect("client-zone", {"own": 1})
    listener = gateway.socketio_app("cy")
    gateway.socketio_app("dee").emit("zone", "own")
    listener.expect("zone", "own")
    participant = ProtooApp(gateway, "eve").join("ZONE")
    participant.publish("ZONE", "own")
    participant.expect("pubsubMessage", topic="ZONE", message="own")


def test_only_those_who_may_see_the_position_are_told(broker, start_gateway):
    hidden = {"receive": ["like", "presence"]}
    following = {"location": "private-{user}", "zones": "*"}
    gateway = start_gateway(lobby(zones=DEPOT, pusher=following, socketio=hidden, videosdk=hidden))
    customer, other, member = (gateway.pusher_app(*channels) for channels in (["private-van"], ["private-bus"], []))
    socketio, videosdk = gateway.socketio_app("ben"), ProtooApp(gateway, "cy").join("ZONE")
    member.join("ana")
    move(broker, INSIDE)
    customer.expect("client-zone", ENTERED, channel="private-van")
    assert [event for app in (other, member, socketio) for event in app.rest() if "zone" in event.name] == []
    assert videosdk.messages() == []


def test_a_late_fix_crosses_nothing_and_deleting_the_position_leaves(broker, start_gateway):
    gateway = start_gateway(lobby(zones=DEPOT))
    watcher = broker.watch(ZONES)
    broker.publish("live/lobby/presence/van", "online", retain=True)
    move(broker, {"lat": 52, "lon": 4, "time": int(time.time())})
    watcher.expect(VISIT, reason="first")
    move(broker, {"lat": 53, "lon": 4, "time": int(time.time()) - 20})
    gateway.settle()
    assert watcher.rest() == []
    broker.publish("live/lobby/presence/van", "offline", retain=True)
    gateway.settle()
    assert watcher.rest() == []
    move(broker, "")
    assert json.loads(watcher.expect(VISIT, "").properties["left"])["reason"] == "ended"


def test_a_reload_reads_the_file_again_and_keeps_the_zones_if_it_is_broken(scope, broker, start_gateway):
    file = scope.file("zones.geojson", collection(square("A/B + #1")))
    gateway = start_gateway({"rooms": {"{room}": {"zones": {"all": {"file": file.name}}}}})
    watcher = broker.watch("live/+/zone/+/van")
    broker.publish("live/lobby/location/van", INSIDE)
    broker.publish("live/vans/location/van", INSIDE)
    topic = watcher.expect("#", room="vans", zone="A/B + #1").topic

    file.write_text("{")
    gateway.reload()
    gateway.settle()
    assert gateway.metric("reload_failed") == 1
    assert watcher.rest() == []

    file.write_text(collection(square("A/B + #1", lon=5), square("yard")))
    gateway.reload()
    watcher.expect(topic, "")
    watcher.expect("live/vans/zone/yard/van", reason="edited")


@pytest.mark.parametrize("signal", [SIGTERM, pytest.param(SIGKILL, marks=pytest.mark.slow)])
@pytest.mark.parametrize("count", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_restart_or_a_new_leader_repeats_nothing(broker, start_gateway, signal, count):
    gateways = [start_gateway(lobby(zones=DEPOT)) for _ in range(count)]
    leader = leader_of(*gateways)
    watcher = broker.watch(ZONES)
    move(broker, INSIDE)
    move(broker, IN_MARGIN)
    watcher.expect(VISIT, inside=True)

    leader.kill() if signal == SIGKILL else leader.stop()
    # Its sweep of a zone that has gone shows that the next leader has judged everyone.
    broker.publish("live/lobby/zone/gone/van", {"inside": True}, retain=True)
    watcher.expect("live/lobby/zone/gone/van", inside=True)
    if count == 1:
        leader.start()
    watcher.expect("live/lobby/zone/gone/van", "", timeout=3 * PATIENCE)
    assert watcher.rest() == []
    move(broker, OUTSIDE)
    watcher.expect(VISIT, "")


@pytest.mark.slow
def test_a_broker_that_forgot_is_told_again_and_apps_hear_nothing(broker, start_gateway):
    gateway = start_gateway(lobby(zones=DEPOT))
    van, app = gateway.socketio_app("van"), gateway.socketio_app("ana")
    van.call("location", INSIDE)
    app.expect("zone", ENTERED)
    entering = broker.retained(ZONES)[VISIT].json
    broker.restart()
    assert wait_until(lambda: broker.retained(ZONES), "the visit")[VISIT].json == entering
    let_absence_tell()
    assert [event for event in app.rest() if event.name == "zone"] == []


def test_the_shipped_acl_keeps_devices_off_zones(scope):
    broker = shipped_broker(scope)
    app = Gateway(broker, lobby(zones=DEPOT) | LOGIN).start().socketio_app()
    spy = broker.subscribe("live/#", *as_user("van13"))
    broker.publish("live/lobby/zone/depot/van13", {"inside": True}, *as_user("van13"), retain=True)
    broker.publish("live/lobby/location/van12", INSIDE, *as_user("van12"))
    assert app.expect("zone").data == ENTERED | {"user": "van12"}
    broker.publish("live/lobby/like/van12", "", *as_user("van12"))
    spy.expect_log("live/lobby/like/van12")
    assert spy.log_lines("/zone/") == []


@pytest.mark.parametrize(
    ("zones", "complaint"),
    [
        ("{ a: { lat: -122.4, lon: 37.8, radius: 80 } }", "swapped with lon"),
        ("{ a: { lat: 52, lon: 4 } }", "zones.a.radius' is missing"),
        ("{ a: { lat: '52,3', lon: 4, radius: 80 } }", "decimal point"),
        ("{ a: { lat: 52, file: good.json } }", "is for a circle"),
        ("{ a: { file: none.json } }", "none.json, which cannot be read"),
        ("{ a: { file: . } }", "Is a directory"),
        ("{ a: { file: good.json }, b: { file: good.json } }", "has a zone 'yard', and so has 'a'"),
        ("{ a: { file: swapped.json } }", "feature 1 ('pier') has the point"),
    ],
)
def test_check_names_what_is_wrong(scope, zones, complaint):
    (scope.directory / "good.json").write_text(collection(square("yard")))
    (scope.directory / "swapped.json").write_text(collection(square("pier", lon=37.8, lat=-122.4)))
    result = check(scope, zones)
    assert result.returncode == 2
    assert complaint in result.stderr
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.slow
def test_check_says_where_the_zones_of_a_large_file_lie(scope):
    file = scope.file(
        "large.json", collection(*(square(f"z{n}", 4 + n % 200 / 100, 52 + n // 200 / 100) for n in range(30_000)))
    )
    assert file.stat().st_size > 5_000_000
    result = check(scope, f"{{ all: {{ file: {file.name} }} }}")
    assert "room vans has 30000 zones, at latitude 52.0 to 53.49 and longitude 4.0 to 5.99" in result.stdout

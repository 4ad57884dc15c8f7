"""The end of a managed room."""

import time
from signal import SIGCONT, SIGSTOP

import pytest

from harness import PATIENCE, wait_until
from harness.backend import Backend
from harness.flood import flood
from harness.streams import Service, streams, traces
from harness.videosdk_app import ProtooApp

BUSY = {
    "presence": {"grace": "5m", "remember": "1h"},
    "zones": {"stage": {"lat": 1, "lon": 2, "radius": 80}},
    "pusher": {"likes": "private-cache-likes-{room}"},
}


def stats_until_the_last(backend):
    posts = [backend.posts.next(3 * PATIENCE).json]
    while not posts[-1].get("ended"):
        posts.append(backend.posts.next().json)
    return posts


@pytest.mark.parametrize("gateways", [1, 3])
def test_apps_are_told_and_nothing_is_left(broker, start_gateway, gateways):
    outputs = [
        {"topic": "map/{room}/{user}/{signal}", "retain": True, "signals": ["presence", "location", "like"]},
        {"topic": "zones/{room}/{zone}/{user}", "retain": True, "signals": ["zone"]},
        {"topic": "wall/{room}", "retain": True, "signals": ["stats"]},
    ]
    inputs = [{"topic": "cameras/{room}/{user}", "signal": "presence"}]
    config = streams(BUSY, outputs=outputs, inputs=inputs, homeassistant={})
    *_, gateway = all_gateways = [start_gateway(config) for _ in range(gateways)]
    service, mirror = Service(gateway), broker.watch("map/#", "wall/#", "live/gig/ended")
    service.make("gig")
    service.make("other")

    pusher, socketio = gateway.pusher_app("private-cache-likes-gig"), gateway.socketio_app("bo", "gig")
    pusher.join("ana", "presence-room-gig")
    videosdk, page = ProtooApp(gateway, "cy", "gig").join(), service.viewer("gig", "di", "?present")
    stayer = service.viewer("other", "di")
    assert videosdk.publish("CHAT", "hello", persist=True)["ok"]
    assert socketio.call("location", "1,2") == {"ok": True}
    gateway.socketio_app("gone", "gig").client.disconnect()
    service.call("PUT", "/rooms/gig/bans/troll")
    service.call("POST", "/rooms/gig/location/drone", data="1,2")
    broker.publish("cameras/gig/cam1", "online")
    for user, word, retain in [("lamp", "online", True), ("fog", "offline", True), ("bell", "online", False)]:
        broker.publish(f"live/gig/presence/{user}", word, retain=retain)
    broker.publish("live/gig/location/bell", "1,2")
    broker.publish("live/gig/presence/lost", "online", retain=True)
    broker.publish("live/gig/presence/lost", "offline", retain=True)
    broker.publish("live/gig/like/lamp", "1", retain=True)
    kinds = [
        "/ban/",
        "/seen/",
        "/zone/",
        "~~grace",
        "/totals",
        "/stats",
        "/history/",
        "/cache",
        "wall/",
        "homeassistant/",
    ]
    wait_until(lambda: all(kind in str(traces(broker, "gig")) for kind in kinds), "the room to have all kinds of state")

    last = service.end("gig")
    totals = {"likes": 1, "reactions": {}}
    assert last == {
        "room": "gig",
        "members": 0,
        "viewers": 0,
        "likes": 0,
        "reactions": {},
        "totals": totals,
        "ended": True,
    }
    for channel in ("private-cache-likes-gig", "presence-room-gig"):
        assert pusher.expect("pusher:subscription_error", channel=channel).data["code"] == "ended"
    assert socketio.expect("ended").data["code"] == "ended"
    socketio.expect("disconnect", "server disconnect")
    assert videosdk.closes.next() == 4000
    page.expect("end", code="ended")
    assert not service.has("gig")

    assert mirror.expect("live/gig/ended").json == last
    mirror.inbox.take(lambda message: message.topic == "wall/gig" and b'"ended":true' in message.payload, "the last")
    for user in ("ana", "bo", "cy", "di", "lamp", "bell", "lost", "cam1"):
        mirror.inbox.take(
            lambda message, user=user: (
                message.topic == f"map/gig/{user}/presence" and b'"online":false' in message.payload
            ),
            f"{user} to go offline",
        )
    broker.publish("live/gig/like/late")
    wait_until(lambda: not traces(broker, "gig"), "the broker to have nothing of it")
    for each in all_gateways:
        wait_until(lambda each=each: each.metric("members") + each.metric("positions") == 0, "the gateway to be empty")
    broker.publish("live/other/like/ana")
    stayer.expect("like")

    service.make("gig")
    again = service.call("GET", "/rooms/gig")
    assert (again["members"], again["positions"], again["stats"]["totals"]["likes"]) == ([], [], 0)
    service.viewer("gig", "troll")
    broker.publish("cameras/gig/cam1", "online")
    wait_until(lambda: service.call("GET", "/rooms/gig")["members"], "the camera to be back")


def test_every_like_before_the_end_is_in_the_last_stats_and_in_one_second(scope, broker, start_gateway):
    backend = Backend(scope)
    config = streams(outputs=[{"signals": "stats", "url": backend.url}])
    start_gateway(config)
    service = Service(start_gateway(config))
    service.make("gig")
    flood(broker.port, [("live/gig/like/fan", "")] * 3000)
    assert service.end("gig")["totals"]["likes"] == 3000
    posts = stats_until_the_last(backend)
    assert (sum(post["likes"] for post in posts), posts[-1]["totals"]["likes"]) == (3000, 3000)


def test_until_ends_it(broker, start_gateway):
    service = Service(start_gateway(streams()))
    service.make("gig", until=time.time() + 2)
    service.viewer("gig", "ana").expect("end", code="ended")
    wait_until(lambda: not traces(broker, "gig"), "the broker to have nothing of it")


@pytest.mark.parametrize("how", ["deleted", "expired"])
def test_a_room_that_ends_while_no_gateway_runs_is_cleared_by_the_next(scope, broker, start_gateway, how):
    backend = Backend(scope)
    service = Service(start_gateway(streams({"totals": False}, outputs=[{"signals": "stats", "url": backend.url}])))
    service.make("gig", totals=True)
    service.call("PUT", "/rooms/gig/bans/troll")
    service.call("POST", "/rooms/gig/like/ana")
    service.gateway.settle()
    assert service.gateway.stop() == 0

    flood(broker.port, [("live/gig/like/fan", "")] * 5)
    broker.publish("live/gig/presence/lamp", "online", retain=True)
    broker.publish("live/gig/settings", "" if how == "deleted" else {"until": time.time() - 1}, retain=True)
    service.gateway.start()
    assert stats_until_the_last(backend)[-1]["totals"]["likes"] == 6
    wait_until(lambda: not traces(broker, "live/gig") + traces(broker, "rooms/gig"), "the broker to have nothing of it")


def test_the_next_leader_finishes_an_ending_that_the_last_one_never_heard_of(scope, broker, start_gateway):
    backend = Backend(scope)
    config = streams(outputs=[{"signals": "stats", "url": backend.url}])
    leader, service = start_gateway(config), Service(start_gateway(config))
    leader.signal(SIGSTOP)
    scope.callback(lambda: leader.running and leader.signal(SIGCONT))
    service.make("gig")
    page = service.viewer("gig", "ana")
    service.call("POST", "/rooms/gig/like/ana")
    broker.publish("live/gig/settings", "", retain=True)
    page.expect("end", code="ended")
    leader.kill()
    assert stats_until_the_last(backend)[-1]["totals"]["likes"] == 1
    wait_until(lambda: not traces(broker, "live/gig"), "the broker to have nothing of it")


@pytest.mark.slow
def test_a_will_that_fires_just_after_the_end_is_cleared_too(broker, start_gateway):
    service = Service(start_gateway(streams()))
    service.make("gig")
    service.end("gig")
    broker.publish("live/gig/presence/lamp", "offline", retain=True)
    wait_until(lambda: not traces(broker, "gig"), "the second sweep", 2 * PATIENCE)


def test_an_emptying_that_is_not_retained_ends_nothing(broker, start_gateway):
    service, errors = Service(start_gateway(streams())), broker.watch("live/_errors")
    service.make("gig")
    broker.publish("live/gig/settings", "")
    assert "Add -r" in errors.inbox.next().json["reason"]
    assert service.has("gig")

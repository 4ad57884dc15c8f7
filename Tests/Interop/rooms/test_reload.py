"""What a gateway has derived from its settings follows a reload."""

import time

import pytest
import requests

from harness import PATIENCE, wait_until
from harness.faults import ADDED, CLAIMS, REMOVED, leader_of
from harness.gateway import merged
from harness.videosdk_app import VIDEOSDK, ProtooApp

DOORS = ["pusher", "socketio", "videosdk"]
ALL = ["like", "reaction", "presence", "location"]


def guests(gateway, caller):
    answer = requests.post(f"{gateway.url}/users", data={"name": caller}, timeout=PATIENCE).json()
    gateway.settle()
    return sorted(user["name"] for user in answer["users"].values())


@pytest.mark.parametrize(
    ("away", "back"),
    [
        ({"guests": False}, {"guests": True}),
        ({"guests": "yard"}, {"guests": True}),
        ({"secret": "another"}, {"secret": "demo-secret"}),
    ],
    ids=["off", "another room", "another secret"],
)
def test_the_guest_list_comes_back_with_its_settings(gateway, away, back):
    guests(gateway, "ana")
    gateway.reload({"pusher": away})
    gateway.reload({"pusher": back})
    wait_until(lambda: guests(gateway, "ben") == ["ana", "ben"], "ana to be listed")


@pytest.mark.parametrize(
    ("before", "after"),
    [({"pusher": {"guests": False}}, {"pusher": {"guests": True}}), ({"limits": {"guests": 1}}, {"limits": None})],
    ids=["turned on", "a higher limit"],
)
def test_guests_who_were_on_the_broker_all_along_are_listed(gateway, before, after):
    for name in ("ana", "ben", "cy"):
        guests(gateway, name)
    gateway.configure(before)
    gateway.restart()
    gateway.reload(after)
    wait_until(lambda: guests(gateway, "ana") == ["ana", "ben", "cy"], "all to be listed")


def ttl(value):
    return {"location": {"ttl": value} if value else None}


def place(gateway, user, age, **fields):
    position = {"lat": 1, "lon": 2, "time": int(time.time()) - age, **fields}
    gateway.broker.publish(f"live/lobby/location/{user}", position, retain=True)
    gateway.settle()


def pins(gateway):
    return sorted(event.data.split(":")[0] for event in gateway.socketio_app().rest() if event.name == "update")


@pytest.mark.parametrize("before", [None, "1d"], ids=["set", "shortened"])
def test_a_shorter_ttl_ends_the_positions_that_are_older(start_gateway, before):
    gateway = start_gateway(ttl(before))
    place(gateway, "old", 3600)
    place(gateway, "young", 0)
    place(gateway, "own", 3600, ttl=7200)
    app = gateway.socketio_app()

    gateway.reload(ttl("10m"))

    app.expect("disappear", "old")
    assert pins(gateway) == ["own", "young"]


def test_a_new_ttl_ends_a_position_that_has_no_time(broker, gateway):
    app = gateway.socketio_app()
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    app.expect("update", "van12:1,2")
    gateway.reload(ttl("1s"))
    app.expect("disappear", "van12")


@pytest.mark.parametrize("after", ["1d", None], ids=["lengthened", "removed"])
def test_a_longer_ttl_brings_back_what_only_the_old_one_ended(broker, start_gateway, after):
    gateway = start_gateway(ttl("10m"))
    broker.publish("live/lobby/presence/left", "online", retain=True)
    place(gateway, "left", 0)
    broker.publish("live/lobby/presence/left", "offline", retain=True)
    place(gateway, "own", 3600, ttl=60)
    place(gateway, "old", 3600)
    app = gateway.socketio_app()
    assert app.rest() == []

    gateway.reload(ttl(after))

    app.expect("update", "old:1,2")
    assert pins(gateway) == ["old"]


@pytest.mark.parametrize("after", ["1d", None], ids=["lengthened", "removed"])
def test_a_position_outlasts_the_ttl_under_which_it_came(broker, start_gateway, after):
    gateway = start_gateway(ttl("2s"))
    app = gateway.socketio_app()
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    app.expect("update", "van12:1,2")

    gateway.reload(ttl(after))

    broker.publish("live/lobby/location/clock", {"lat": 1, "lon": 2, "ttl": 3})
    app.expect("disappear", "clock")
    assert pins(gateway) == ["van12"]


def without(signal):
    return [other for other in ALL if other != signal]


def lists(door, **keys):
    return {"rooms": {"lobby": {door: keys}}}


def enter(gateway, door):
    """Connects Ana, and gives the ways for her app to expect van12 to join, to have a position, and to leave."""
    if door == "pusher":
        app = gateway.pusher_app()
        app.join("ana")
        return {
            "presence": lambda: app.expect(ADDED, {"user_id": "van12", "user_info": {"name": "van12", "id": "van12"}}),
            "location": lambda: app.expect("client-location", {"lat": 1, "lon": 2}, user_id="van12"),
            "leaving": lambda: app.expect(REMOVED, {"user_id": "van12"}),
        }
    if door == "socketio":
        app = gateway.socketio_app("ana")
        return {
            "presence": lambda: app.expect("join", "van12"),
            "location": lambda: app.expect("update", "van12:1,2"),
            "leaving": lambda: app.expect("disappear", "van12"),
        }
    app = ProtooApp(gateway, "ana").join("LOCATION")
    return {
        "presence": lambda: app.expect("newPeer", id="van12"),
        "location": lambda: app.expect("pubsubMessage", topic="LOCATION", message="1,2", senderId="van12"),
        "leaving": lambda: app.expect("peerClosed", peerId="van12"),
    }


@pytest.mark.parametrize("signal", ["presence", "location"])
@pytest.mark.parametrize("door", DOORS)
def test_apps_are_sent_what_is_there_once_they_may_receive_it(broker, start_gateway, door, signal):
    gateway = start_gateway(merged(VIDEOSDK, lists(door, receive=without(signal))))
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    place(gateway, "van12", 0)
    expect = enter(gateway, door)
    gateway.reload(lists(door, receive=ALL))
    assert expect[signal]()


@pytest.mark.parametrize(("door", "signal"), [*((door, "presence") for door in DOORS), ("socketio", "location")])
def test_what_apps_may_no_longer_receive_is_taken_away(broker, start_gateway, door, signal):
    """Only Socket.IO has an event for the end of a position."""
    gateway = start_gateway(VIDEOSDK)
    expect = enter(gateway, door)
    broker.publish(f"live/lobby/{signal}/van12", "online" if signal == "presence" else "1,2", retain=True)
    expect[signal]()
    gateway.reload(lists(door, receive=without(signal)))
    assert expect["leaving"]()


@pytest.mark.parametrize("is_seen", [True, False], ids=["withdrawn and made", "made and withdrawn"])
@pytest.mark.parametrize("door", DOORS)
def test_the_claims_of_connected_apps_follow_the_send_list(broker, start_gateway, door, is_seen):
    sends = {True: ALL, False: without("presence")}
    gateway = start_gateway(merged(VIDEOSDK, lists(door, send=sends[is_seen])))
    enter(gateway, door)
    for wanted in (not is_seen, is_seen):
        gateway.reload(lists(door, send=sends[wanted]))
        users = ["ana"] if wanted else []
        wait_until(lambda u=users: [topic.split("/")[3] for topic in broker.retained(CLAIMS)] == u, f"claims: {users}")


def test_a_new_position_channel_serves_a_socket_that_is_already_on_it(broker, gateway):
    place(gateway, "12", 0)
    app = gateway.pusher_app("private-van-12")

    gateway.reload(lists("pusher", location="private-van-{user}"))

    app.expect("client-location", {"lat": 1, "lon": 2}, channel="private-van-12")
    broker.publish("live/lobby/location/12", "3,4", retain=True)
    app.expect("client-location", {"lat": 3, "lon": 4}, channel="private-van-12")


@pytest.mark.parametrize("limit", [{"cached_channels": 1}, {"cache_size": 1500}], ids=["channels", "size"])
def test_a_lower_limit_trims_the_cache_at_once(broker, gateway, watcher, limit):
    leader_of(gateway)
    for channel in ("cache-x", "cache-y", "cache-z"):
        gateway.pusher_server().trigger(channel, "price", "1" * 1000)
        watcher.expect(f"live/_doors/pusher/{channel}/cache")
    gateway.settle()

    gateway.reload({"pusher": limit})

    assert gateway.metric("pusher_cached_events") == 1
    gateway.pusher_app("cache-x").expect("pusher:cache_miss")
    newest = ["live/_doors/pusher/cache-z/cache"]
    wait_until(lambda: list(broker.retained("live/_doors/pusher/+/cache")) == newest, "the older records to go")

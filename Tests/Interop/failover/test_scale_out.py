"""A third gateway hears only the rooms that it serves, yet answers as the two oldest do, whatever it has missed."""

import json
import subprocess
import threading
from contextlib import closing, contextmanager

import pytest
import requests
import websocket

from harness import GANGWAY, PATIENCE, Broker, Gateway, wait_until
from harness.faults import ADDED, REMOVED, leader_of
from harness.gateway import merged
from harness.videosdk_app import VIDEOSDK, ProtooApp

CONFIG = merged(VIDEOSDK, {"pusher": {"watchlists": True}})

YARD = "presence-room-yard"


@pytest.fixture
def gateways(start_gateway):
    """Oldest first."""
    gateways = [start_gateway(CONFIG) for _ in range(3)]
    assert leader_of(*gateways) is gateways[0]
    wait_until(lambda: [g.metric("hears_everything") for g in gateways] == [1, 1, 0], "the third to hear less")
    return gateways


@pytest.fixture
def first(gateways):
    return gateways[0]


@pytest.fixture
def third(gateways):
    return gateways[2]


@pytest.fixture
def yard(gateways, watcher):
    """A room that the third has never used. Ana is on the first, Ben on the second, and all have positions."""
    ana, ben = gateways[0].pusher_app(), gateways[1].socketio_app("ben", "yard")
    ana.join("ana", YARD)
    ana.send("client-location", {"lat": 1, "lon": 2}, YARD)
    ben.emit("location", "3,4")
    watcher.publish("live/yard/presence/van12", {"online": True, "name": "Van 12"}, retain=True)
    watcher.publish("live/yard/location/van12", "5,6", retain=True)
    watcher.publish("live/yard/presence/van13", "offline", retain=True)
    for user in ("ana", "ben"):
        watcher.expect(f"live/yard/location/{user}")
    wait_until(lambda: gateways[0].metric("members") == gateways[0].metric("positions") == 3, "the yard to fill")
    return ana


def open_console(gateway, room):
    return closing(websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room={room}", PATIENCE))


def test_a_pusher_app_is_given_the_roster_and_positions(first, third, yard):
    def welcome(gateway):
        app = gateway.pusher_app()
        roster = app.join("cy", YARD)
        return roster, sorted((event.name, event.user_id, event.data["lat"]) for event in app.rest())

    roster, positions = welcome(third)
    assert roster.keys() == {"ana", "ben", "cy", "van12"}
    assert positions == [("client-location", "ana", 1), ("client-location", "ben", 3), ("client-location", "van12", 5)]
    assert welcome(first) == (roster, positions)


def test_a_socketio_app_is_given_the_roster_and_positions(first, third, yard):
    def welcome(gateway):
        app = gateway.socketio_app("cy", "yard")
        return app.call("members"), sorted((event.name, event.data) for event in app.rest())

    roster, positions = welcome(third)
    assert [member["user"] for member in roster] == ["ana", "ben", "cy", "van12"]
    assert positions == [("update", "ana:1,2"), ("update", "ben:3,4"), ("update", "van12:5,6")]
    assert welcome(first) == (roster, positions)


def test_a_loaded_room_goes_on_live(broker, first, third, yard):
    app = third.pusher_app()
    app.join("cy", YARD)
    app.rest()
    broker.publish("live/yard/presence/van13", "online", retain=True)
    first.kill()
    app.expect(ADDED, {"user_id": "van13", "user_info": {"name": "van13", "id": "van13"}})
    app.expect(REMOVED, {"user_id": "ana"})
    # Her position ends first if her will comes after her gateway's.
    assert [event.name for event in app.rest()] in ([], ["client-location-ended"])


def test_it_holds_nothing_of_rooms_that_it_does_not_serve(third, yard):
    app = third.pusher_app("likes")
    third.pusher_server().trigger("likes-yard", "like", {"uuid": "cy"})
    assert app.rest() == []
    assert [third.metric(name) for name in ("members", "positions", "hears_everything")] == [0, 0, 0]

    app.join("cy")
    assert [third.metric(name) for name in ("members", "positions")] == [1, 0]


def ask_about_channels(server):
    """Each question is the first about its channel."""
    trigger = {"channel": "sport", "name": "goal", "data": "", "info": "subscription_count"}
    return [
        server.channel_info("news", ["subscription_count"]),
        server.channel_info("presence-a", ["user_count", "subscription_count"]),
        server.channel_info("empty"),
        server.users_info("presence-b"),
        server.users_info(YARD),
        server.trigger_batch([trigger]),
    ]


ABOUT_CHANNELS = [
    {"occupied": True, "subscription_count": 2},
    {"occupied": True, "user_count": 2, "subscription_count": 2},
    {"occupied": False},
    {"users": [{"id": "dee"}, {"id": "eli"}]},
    {"users": [{"id": "ana"}, {"id": "ben"}, {"id": "van12"}]},
    {"batch": [{"subscription_count": 2}]},
]


def ask_for_lists(server):
    return [server.channels_info("presence-", ["user_count"]), server.channels_info()]


LISTS = [
    {"channels": {"presence-a": {"user_count": 2}, "presence-b": {"user_count": 2}, YARD: {"user_count": 3}}},
    {"channels": {"news": {}, "sport": {}, "presence-a": {}, "presence-b": {}, YARD: {}}},
]


@pytest.mark.parametrize(
    ("ask", "answers"), [(ask_about_channels, ABOUT_CHANNELS), (ask_for_lists, LISTS)], ids=["channels", "lists"]
)
def test_its_first_answers_to_queries_are_right(gateways, first, third, yard, ask, answers):
    for gateway, user in zip(gateways[:2], ["dee", "eli"], strict=True):
        app = gateway.pusher_app("news", "sport")
        app.join(user, "presence-a")
        app.join(user, "presence-b")
    for elder in gateways[:2]:
        wait_until(lambda e=elder: ask(e.pusher_server()) == answers, "the two oldest to know each other's apps")

    assert ask(third.pusher_server()) == answers


def test_a_cache_channel_hits_and_misses(first, third, watcher):
    for channel in ("cache-x", "cache-asked"):
        first.pusher_server().trigger(channel, "price", "12")
        watcher.expect(f"live/_doors/pusher/{channel}/cache")
    # Sent through the third, which does not hear the channel.
    third.pusher_server().trigger("cache-y", "price", "13")
    watcher.expect("live/_doors/pusher/cache-y/cache")

    for gateway in (third, first):
        events = gateway.pusher_app("cache-x", "cache-y", "cache-z").rest()
        assert sorted((event.channel, event.name, event.data) for event in events) == [
            ("cache-x", "price", 12),
            ("cache-y", "price", 13),
            ("cache-z", "pusher:cache_miss", {}),
        ]
        assert gateway.pusher_server().channel_info("cache-asked", ["cache"])["cache"]["data"] == "12"
        assert gateway.pusher_server().channel_info("cache-none", ["cache"])["cache"] is None


def test_guests_are_listed(first, third, watcher):
    def log_in(gateway, name):
        return requests.post(f"{gateway.url}/users", data={"name": name}, timeout=PATIENCE).json()

    ana = log_in(first, "ana")["currentUser"]
    watcher.expect("live/_doors/pusher/+/guests/+")

    answer = log_in(third, "ben")
    assert answer["users"][ana["id"]] == ana
    assert log_in(first, "ben") == answer


def test_a_watchlist_knows_who_signed_in_before(first, third):
    def expect(app, **changes):
        events = [{"name": name, "user_ids": users} for name, users in changes.items()]
        app.expect("pusher_internal:watchlist_events", {"events": events})

    ben, watching = first.pusher_app(), [third.pusher_app(), first.pusher_app()]
    ben.sign_in("ben")
    first.settle()
    for app in watching:
        app.sign_in("ana", watchlist=["ben", "cy"])
        expect(app, online=["ben"], offline=["cy"])

    ben.close()
    third.pusher_app().sign_in("cy")
    for app in watching:
        expect(app, offline=["ben"])
        expect(app, online=["cy"])
        assert app.rest() == []


def test_a_user_is_terminated_from_it_and_on_it(first, third):
    for home, asked in ((first, third), (third, first)):
        app = home.pusher_app()
        app.sign_in(f"user{home.port}")
        asked.pusher_server().terminate_user_connections(f"user{home.port}")
        assert app.expect_close() == 4009


def test_videosdk_history_is_whole_and_in_order(first, third, watcher):
    ana = ProtooApp(first, "ana", "yard").join()
    for text in "abc":
        ana.publish("CHAT", text, persist=True)
        watcher.expect("live/_doors/videosdk/yard/history/#", message=text)
    assert third.metric("videosdk_history_bytes") == 0

    for gateway in (third, first):
        app = ProtooApp(gateway, f"user{gateway.port}", "yard").join()
        assert app.subscribe("CHAT") == ["a", "b", "c"]
        assert app.messages() == []


def test_an_open_console_makes_it_hear_everything(broker, third, yard):
    broker.publish("live/attic/presence/cat", "online", retain=True)
    with open_console(third, "yard") as console:
        # The room may come in the snapshot, or as changes to it.
        feed = ""
        while not all(f'"{user}"' in feed for user in ("ana", "ben", "van12")):
            feed += console.recv()
        wait_until(lambda: third.metric("hears_everything") == 1, "it to hear everything")
        wait_until(lambda: (third.metric("members"), third.metric("positions")) == (4, 3), "every room to load")


@contextmanager
def likes_flowing(broker):
    """Gives the users who have liked in the lobby so far, one after another until the block ends."""
    device, users, done = broker.watch(), [], threading.Event()

    def like():
        while not done.wait(0.001):
            device.publish(f"live/lobby/like/van{len(users)}")
            users.append(f"van{len(users)}")

    def let_some_pass():
        count = len(users) + 20
        wait_until(lambda: len(users) >= count, "more likes")

    thread = threading.Thread(target=like)
    thread.start()
    try:
        let_some_pass()
        yield users
        let_some_pass()
    finally:
        done.set()
        thread.join()


def assert_each_heard_once(apps, users):
    for app in apps:
        assert [event.data["uuid"] for event in app.rest() if event.name == "like"] == users


def test_each_like_comes_once_while_a_console_widens_it(broker, third):
    apps = [third.pusher_app("likes"), third.socketio_app()]
    with likes_flowing(broker) as users, open_console(third, "yard"):
        wait_until(lambda: third.metric("hears_everything") == 1, "it to hear everything")
    assert_each_heard_once(apps, users)


@pytest.mark.parametrize("end", [Gateway.stop, Gateway.kill], ids=["stopped", "killed"])
def test_each_like_comes_once_while_it_takes_the_lead(broker, gateways, third, yard, end):
    apps = [third.pusher_app("likes"), third.socketio_app()]
    with likes_flowing(broker) as users:
        for elder in gateways[:2]:
            end(elder)
        leader_of(third)
        wait_until(lambda: third.metric("hears_everything") == 1, "it to hear everything")
    assert_each_heard_once(apps, users)
    wait_until(lambda: third.pusher_server().users_info(YARD) == {"users": [{"id": "van12"}]}, "their apps to go")

    mirror = broker.watch("mirror/pusher")
    broker.publish("live/lobby/like/last")
    third.settle()
    assert [json.loads(message.json["data"]) for message in mirror.rest()].count({"uuid": "last"}) == 1


@pytest.mark.parametrize("will", ["", "offline"])
def test_the_position_of_a_device_that_left_is_not_loaded(broker, first, third, watcher, will):
    for signal, payload in [("presence", "online"), ("location", "1,2"), ("presence", will)]:
        watcher.publish(f"live/yard/{signal}/van", payload, retain=True)
    topic = "live/yard/location/van"
    wait_until(lambda: broker.retained(topic)[topic].payload != b"1,2", "the leader to say that it has ended")
    assert third.socketio_app("ana", "yard").rest() == []
    assert first.metric("positions") == 0


def test_a_ttl_without_a_date_does_not_start_again_with_each_load(first, third, watcher):
    watcher.publish("live/yard/presence/van", {"online": True, "ttl": 0.5}, retain=True)
    watcher.publish("live/yard/location/bus", {"lat": 1, "lon": 2, "ttl": 0.5}, retain=True)
    first.settle()
    wait_until(lambda: first.metric("members") + first.metric("positions") == 0, "both to expire")
    first.settle()
    assert third.socketio_app("ana", "yard").rest() == []


def test_a_rush_of_new_channels_makes_it_hear_everything(third):
    for number in range(12):
        app = third.pusher_app()
        for channel in range(150):
            app.send("pusher:subscribe", {"channel": f"made-up-{number}-{channel}"})
    wait_until(lambda: third.metric("hears_everything"), "it to widen")
    assert set(third.pusher_app().join("ana", YARD)) == {"ana"}


def test_a_dead_first_node_is_passed_over(scope, broker, start_gateway):
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    gateway = start_gateway({"mqtt": {"url": [Broker(scope).url, broker.url]}})

    app = gateway.pusher_app("likes")
    assert app.join("ana").keys() == {"ana", "van12"}
    broker.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})
    assert app.rest() == []
    # A Mosquitto replays all that it has, so the dead node is not missed.
    assert gateway.metric("roster_complete") == 1


def test_it_moves_on_with_its_apps_when_its_node_is_killed(scope, broker, start_gateway):
    doomed = Broker(scope).start()
    gateway = start_gateway({"mqtt": {"url": [doomed.url, broker.url]}})
    app = gateway.pusher_app("likes")
    app.join("ana")
    claims = broker.watch("live/lobby/presence/#")
    assert doomed.retained("live/lobby/presence/ana/+")

    doomed.kill()
    claims.expect("live/lobby/presence/ana/+", online=True)
    gateway.wait_until_ready()
    broker.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})
    assert app.rest() == []


@pytest.mark.parametrize(
    ("urls", "cause"),
    [(["mqtt://127.0.0.1:1883", "mqtts://127.0.0.1:8883"], "mixes mqtt:// and mqtts://"), ([], "empty")],
    ids=["mixed", "empty"],
)
def test_check_refuses_a_list_of_nodes_that_is(scope, urls, cause):
    path = Gateway(Broker(scope), {"mqtt": {"url": urls}}).config_path
    result = subprocess.run([GANGWAY, "check", "-c", path], capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode != 0
    assert "mqtt.url" in result.stderr and cause in result.stderr

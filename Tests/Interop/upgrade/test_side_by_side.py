"""The released gateway and today's act as one on a broker, whichever leads, as they must in a rolling upgrade."""

from itertools import permutations
from signal import SIGKILL, SIGTERM

import pytest

from harness import GANGWAY, wait_until
from harness.faults import ADDED, REMOVED, leader_of, run_of
from harness.gateway import merged
from harness.videosdk_app import VIDEOSDK, ProtooApp
from harness.webhooks import WebhookReceiver

from .release import RELEASED

INFO = {"age": 31, "tags": ["é", None], "seat": {"row": 1.5}}
RULES = {
    "inputs": [{"format": "tasmota", "room": "lobby"}],
    "outputs": [{"topic": "hearts/{user}", "format": "text", "signals": "like"}],
}


@pytest.fixture
def receiver(scope):
    return WebhookReceiver(scope)


@pytest.fixture(params=[(RELEASED, GANGWAY), (GANGWAY, RELEASED)], ids=["the release leads", "today's leads"])
def pair(request, broker, start_gateway, receiver):
    """The leader and the follower."""
    hook = {"url": receiver.url, "events": ["client_event", "member_added"]}
    config = merged(VIDEOSDK, {**RULES, "pusher": {"webhooks": [hook], "subscription_counts": True}})
    leader = leader_of(start_gateway(config, program=request.param[0]))
    heartbeat = f"live/_gateways/{run_of(leader)}"
    watcher = broker.watch(heartbeat)
    watcher.rest()
    follower = start_gateway(config, program=request.param[1])
    watcher.expect(heartbeat)  # Until the leader has answered it, a newcomer cannot tell who leads.
    assert leader_of(leader, follower) is leader
    leader.settle()
    return leader, follower


def quiet(*gateways):
    """Returns once each has handled all that the broker has, and has sent what came of that."""
    for gateway in gateways:
        gateway.pusher_app().rest()
        wait_until(lambda g=gateway: g.metric("outbox_bytes") + g.metric("pusher_webhook_queue") == 0, "its queues")


def test_pusher_apps_see_each_others_signals_and_user_info(pair):
    for number, (here, there) in enumerate(permutations(pair)):
        user = f"ana{number}"
        observer, app = there.pusher_app("likes"), here.pusher_app()
        observer.join("olga")
        app.join(user, **INFO)
        observer.expect(ADDED, {"user_id": user, "user_info": {"name": user, **INFO}})

        here.pusher_server().trigger("likes", "like", {"uuid": user, "emoji": "💙"})
        app.send("client-reaction", {"emoji": "🎉", "size": 2}, "presence-chat")
        app.send("client-location", {"lat": 1.5, "lon": 2}, "presence-chat")
        app.send("client-typing", {"a": 1}, "presence-chat")
        observer.expect("like", {"uuid": user, "emoji": "💙"})
        observer.expect("client-reaction", {"emoji": "🎉", "size": 2}, user_id=user)
        observer.expect("client-location", {"lat": 1.5, "lon": 2}, user_id=user)
        observer.expect("client-typing", {"a": 1}, user_id=user)
        assert [event for event in observer.rest() + app.rest() if event.name.startswith(("client-", "like"))] == []

        newcomer = there.pusher_app()
        assert newcomer.join("olga")[user] == {"name": user, **INFO}
        newcomer.expect("client-location", {"lat": 1.5, "lon": 2}, user_id=user)

        app.close()
        observer.expect(REMOVED, {"user_id": user})
        wait_until(lambda: not pair[0].broker.retained("live/lobby/location/+"), "the position to go")


def test_socketio_and_videosdk_apps_see_each_others_signals(pair):
    for number, (here, there) in enumerate(permutations(pair)):
        ben, cy = f"ben{number}", f"cy{number}"
        socket = here.socketio_app(ben)
        participant = ProtooApp(there, cy).join("REACTION", "LOCATION")
        socket.expect("join", cy)
        participant.expect("newPeer", id=ben)

        for event, data, message in [("like", None, "❤️"), ("reaction", "🎉", "🎉"), ("location", "1,2", "1,2")]:
            socket.emit(event, data)
            participant.expect("pubsubMessage", message=message, senderId=ben)
        for topic, message in [("REACTION", "❤️"), ("REACTION", "🔥"), ("LOCATION", "3,4")]:
            participant.publish(topic, message)
        socket.expect("like", {"uuid": cy})
        socket.expect("reaction", {"user": cy, "emoji": "🔥"})
        socket.expect("update", f"{cy}:3,4")

        participant.drop()
        socket.expect("disappear", cy)


def test_channels_that_no_room_names_are_shared(pair):
    apps = [gateway.pusher_app("news") for gateway in pair]
    for app in apps:
        app.expect("pusher_internal:subscription_count", {"subscription_count": 2}, channel="news")
    apps[0].join("ana", "presence-staff", **INFO)
    assert apps[1].join("ben", "presence-staff", **INFO)["ana"] == {"name": "ana", **INFO}
    apps[0].expect(ADDED, {"user_id": "ben", "user_info": {"name": "ben", **INFO}})

    for price, (here, there) in enumerate(permutations(pair)):
        here.pusher_server().trigger("cache-x", "price", str(price))
        there.pusher_app("cache-x").expect("price", price)


def expect_duties_once(receiver, *gateways):
    broker = gateways[0].broker
    watcher = broker.watch("live/lobby/like/#", "hearts/#")
    broker.publish("stat/gate/RESULT", {"Button1": {"Action": "SINGLE"}})
    watcher.expect("live/lobby/like/gate")
    watcher.expect("hearts/gate")
    for number, gateway in enumerate(gateways):
        user, app = f"user{number}", gateway.pusher_app()
        app.join(user)
        app.send("client-reaction", {"emoji": "🎉"}, "presence-chat")
        gateway.pusher_server().trigger("likes", "like", {"uuid": user})
        watcher.expect(f"live/lobby/like/{user}")
        watcher.expect(f"hearts/{user}")
        member = {"channel": "presence-chat", "user_id": user}
        reaction = {"event": "client-reaction", "data": '{"emoji":"🎉"}', "socket_id": app.socket_id}
        for event in [{"name": "member_added", **member}, {"name": "client_event", **member, **reaction}]:
            receiver.events.take(event.__eq__, repr(event))

    quiet(*gateways)
    assert watcher.rest() == []
    assert receiver.events.rest(lambda fence: app.send(f"client-{fence}", {}, "presence-chat")) == []


def test_inputs_outputs_and_webhooks_happen_once(pair, receiver):
    expect_duties_once(receiver, *pair)


@pytest.mark.parametrize("number", [SIGTERM, SIGKILL], ids=lambda number: number.name)
def test_the_follower_takes_over(broker, pair, receiver, number):
    leader, follower = pair
    observer, ana = follower.socketio_app("olga"), leader.socketio_app("ana")
    ana.emit("location", "1,2")
    broker.publish("tele/gate/LWT", "Online", retain=True)
    observer.expect("update", "ana:1,2")
    observer.expect("join", "gate")
    assert {event["user_id"] for event in receiver.next(3)} == {"olga", "ana", "gate"}
    quiet(*pair)
    observer.rest()

    leader.stop(number)

    observer.expect("disappear", "ana")
    leader_of(follower)
    wait_until(lambda: not broker.retained("live/lobby/+/ana/#"), "ana's claim and position to go")
    wait_until(lambda: broker.retained("live/_status")["live/_status"].text == "online", "the status")
    assert [member["user"] for member in observer.call("members")] == ["gate", "olga"]
    assert [event for event in observer.rest() if event.data != "ana"] == []
    follower.settle()
    expect_duties_once(receiver, follower)
    broker.publish("tele/gate/LWT", "Offline", retain=True)
    observer.expect("disappear", "gate")

"""Each signal reaches its own room, once."""

from harness import PusherEvent


def test_a_retained_like_or_reaction_is_not_replayed(broker, start_gateway, watcher):
    broker.publish("live/lobby/like/van12", "1", retain=True)
    broker.publish("live/lobby/reaction/van12", "🎉", retain=True)

    gateway = start_gateway()
    app = gateway.pusher_app("likes")
    app.join("ana")

    assert app.rest() == []
    gateway.settle()
    assert [message for message in watcher.rest("mirror/#") if "van12" in message.text] == []


def test_a_like_sent_with_retain_counts_when_it_is_sent(broker, gateway):
    app = gateway.pusher_app("likes")

    broker.publish("live/lobby/like/van12", "1", retain=True)

    assert app.rest() == [PusherEvent("like", {"uuid": "van12"}, "likes")]


def test_a_repeated_event_id_counts_once_for_each_room_and_user(broker, gateway):
    app = gateway.pusher_app("likes", "likes-stage")

    for topic in ["lobby/like/ana", "lobby/like/ana", "lobby/like/ben", "stage/like/ana", "lobby/like/ana"]:
        broker.publish(f"live/{topic}", {"event_id": "tap-1"})
    broker.publish("live/lobby/like/ana", {"event_id": "tap-2"})

    heard = [(event.channel, event.data["uuid"]) for event in app.rest()]
    assert heard == [("likes", "ana"), ("likes", "ben"), ("likes-stage", "ana"), ("likes", "ana")]


def test_likes_without_an_event_id_all_count(broker, gateway):
    app = gateway.pusher_app("likes")

    for qos in (1, 2, 1):
        broker.publish("live/lobby/like/ana", qos=qos)

    assert len(app.rest()) == 3


def test_a_template_serves_every_room_that_is_not_named(broker, gateway, watcher):
    pusher_app = gateway.pusher_app("likes", "likes-stage", "likes-lobby")
    socketio_app = gateway.socketio_app("ana", "stage")

    broker.publish("live/stage/like/van12")
    broker.publish("live/lobby/like/van13")
    socketio_app.expect("like", {"uuid": "van12"})
    socketio_app.emit("like")
    watcher.expect("live/stage/like/ana", room="stage", via="socketio")

    heard = [(event.channel, event.data["uuid"]) for event in pusher_app.rest()]
    assert heard == [("likes-stage", "van12"), ("likes", "van13"), ("likes-stage", "ana")]
    assert [event for event in socketio_app.rest() if event.name == "like"] == []


def test_gateways_with_different_roots_share_nothing(broker, start_gateway):
    ours = start_gateway({"mqtt": {"root": "acme/live"}}).pusher_app("likes")
    theirs = start_gateway().pusher_app("likes")

    broker.publish("acme/live/lobby/like/van12")

    ours.expect("like", {"uuid": "van12"})
    assert theirs.rest() == []


def test_positions_retained_before_the_start_reach_a_newcomer_until_cleared(broker, start_gateway):
    broker.publish("live/lobby/location/van12", "52.3731,4.8922", retain=True)

    app = start_gateway().socketio_app("ana")
    app.expect("update", "van12:52.3731,4.8922")

    broker.publish("live/lobby/location/van12", "", retain=True)
    app.expect("disappear", "van12")

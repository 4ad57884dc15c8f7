"""The mirror topics show each signal as the three kinds of app would see it."""

import json

import pytest

AT = {"lat": 52.3731, "lon": 4.8922}


def test_the_videosdk_reactions_tutorial(broker, gateway):
    """A viewer picks an emoji, and everyone subscribed to REACTION lets it fly."""
    overlay = broker.watch("mirror/videosdk")

    broker.publish("live/lobby/reaction/ana", {"emoji": "🎉", "name": "Ana"})
    flying = overlay.expect("mirror/videosdk", topic="REACTION").json
    assert (flying["message"], flying["senderId"], flying["senderName"]) == ("🎉", "ana", "Ana")

    # VideoSDK has no like, so one from another app flies as a heart.
    gateway.pusher_server().trigger("likes", "like", {"uuid": "phone"})
    overlay.expect("mirror/videosdk", topic="REACTION", message="❤️", senderId="phone")

    # What the tutorial's app publishes is understood as it is.
    viewer = gateway.socketio_app("cy")
    broker.publish(
        "live/lobby/reaction", {"topic": "REACTION", "message": "🔥", "senderId": "ben", "senderName": "Ben"}
    )
    viewer.expect("reaction", {"user": "ben", "emoji": "🔥"})
    overlay.expect("mirror/videosdk", topic="REACTION", message="🔥", senderName="Ben")


@pytest.mark.parametrize(
    ("signal", "payload", "pusher", "socketio", "videosdk"),
    [
        (
            "like",
            "",
            ("likes", "like", {"uuid": "van12"}),
            ["like", {"uuid": "van12"}],
            {"topic": "REACTION", "message": "❤️", "senderId": "van12"},
        ),
        (
            "reaction",
            "🎉",
            ("presence-chat", "client-reaction", {"emoji": "🎉"}),
            ["reaction", {"user": "van12", "emoji": "🎉"}],
            {"topic": "REACTION", "message": "🎉", "senderId": "van12"},
        ),
        (
            "location",
            AT,
            ("presence-chat", "client-location", AT),
            ["update", "van12:52.3731,4.8922"],
            {"topic": "LOCATION", "message": "52.3731,4.8922", "senderId": "van12"},
        ),
        (
            "presence",
            "online",
            (
                "presence-chat",
                "pusher_internal:member_added",
                {"user_id": "van12", "user_info": {"name": "van12", "id": "van12"}},
            ),
            ["join", "van12"],
            {"event": "participant-joined", "participant": {"id": "van12", "name": "van12"}},
        ),
    ],
    ids=["like", "reaction", "location", "presence"],
)
def test_a_signal_appears_once_on_each_mirror(broker, gateway, watcher, signal, payload, pusher, socketio, videosdk):
    broker.publish(f"live/lobby/{signal}/van12", payload)

    frame = watcher.expect("mirror/pusher").json
    assert (frame["channel"], frame["event"], json.loads(frame["data"])) == pusher
    watcher.expect("mirror/socketio", socketio)
    watcher.expect("mirror/videosdk", **videosdk)
    gateway.settle()
    assert watcher.rest("mirror/#") == []


def test_two_gateways_mirror_a_signal_once(broker, start_gateway, watcher):
    gateways = [start_gateway(), start_gateway()]

    broker.publish("live/lobby/like/van12")

    for gateway in gateways:
        gateway.settle()
    assert [message.json for message in watcher.rest("mirror/socketio")] == [["like", {"uuid": "van12"}]]


def test_an_output_takes_only_its_room_and_may_name_the_signal_in_its_topic(broker, start_gateway, watcher):
    output = {"room": "stage", "topic": "out/{room}/{signal}/{user}", "format": "socketio"}
    gateway = start_gateway({"outputs": [output]})

    broker.publish("live/lobby/like/ana")
    broker.publish("live/stage/like/a%2Fb")

    gateway.settle()
    assert [message.topic for message in watcher.rest("out/#")] == ["out/stage/like/a%2Fb"]

"""Pysher, an independent client, hears and sends the signals."""

import json

import pysher
import pytest

from harness import Inbox, wait_until


@pytest.fixture
def client(gateway):
    member = {"user_id": "ana", "user_info": {"name": "Anaïs"}}
    client = pysher.Pusher(
        "demo-key", secret="demo-secret", user_data=member, custom_host="127.0.0.1", port=gateway.port, secure=False
    )
    client.connect()
    wait_until(lambda: client.connection.state == "connected", "Pysher to connect")
    yield client
    client.disconnect(timeout=0)


def listen(channel, *events):
    inbox = Inbox()
    for event in events:
        channel.bind(event, lambda data, event=event: inbox.put((event, json.loads(data))))
    return inbox


def test_pysher_shares_a_room_with_a_device(broker, client, watcher):
    likes = listen(client.subscribe("likes"), "like")
    # Pysher cannot bind before it subscribes, so the broker is held until it has, to delay the acknowledgement.
    broker.pause()
    chat = client.subscribe("presence-chat")
    internal = [f"pusher_internal:{name}" for name in ("subscription_succeeded", "member_added", "member_removed")]
    heard = listen(chat, "client-reaction", "client-location", *internal)
    broker.resume()
    assert heard.next()[1]["presence"]["hash"] == {"ana": {"name": "Anaïs"}}
    watcher.expect("live/lobby/presence/ana/+", online=True, name="Anaïs")

    broker.publish("live/lobby/like/van12")
    assert likes.next() == ("like", {"uuid": "van12"})
    for signal, payload, event in [
        (
            "presence",
            "online",
            ("pusher_internal:member_added", {"user_id": "van12", "user_info": {"name": "van12", "id": "van12"}}),
        ),
        ("reaction", "🎉", ("client-reaction", {"emoji": "🎉"})),
        ("location", "1.5,2.5", ("client-location", {"lat": 1.5, "lon": 2.5})),
        ("presence", "offline", ("pusher_internal:member_removed", {"user_id": "van12"})),
    ]:
        broker.publish(f"live/lobby/{signal}/van12", payload)
        assert heard.next() == event

    chat.trigger("client-reaction", {"emoji": "👏"})
    chat.trigger("client-location", {"lat": 3, "lon": 4})
    watcher.expect("live/lobby/reaction/ana", emoji="👏")
    watcher.expect("live/lobby/location/ana", lat=3, lon=4)
    client.unsubscribe("presence-chat")
    watcher.expect("live/lobby/presence/ana/+", "")

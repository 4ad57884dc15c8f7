"""Whoever goes without a goodbye stays a member for `presence.grace`."""

import time

import pytest

from harness import wait_until
from harness.faults import ADDED, REMOVED, leader_of, within
from harness.newcomer import lobby_of
from harness.stream import lobby
from harness.videosdk_app import ProtooApp
from harness.webhooks import WebhookReceiver

LONG, SHORT = (lobby(presence={"grace": length}) for length in ("1m", "2s"))


def pinned(gateway, user):
    app = gateway.pusher_app()
    app.join(user)
    app.send("client-location", {"lat": 1, "lon": 2}, "presence-chat")
    wait_until(lambda: gateway.broker.retained(f"live/lobby/location/{user}"), "the pin")
    return app


def observing(gateway):
    observer = gateway.pusher_app()
    observer.join("observer")
    observer.rest()
    return observer


def in_grace(broker, user):
    wait_until(lambda: broker.retained(f"live/lobby/presence/{user}/~~grace"), "the grace to be on record")


def test_a_return_on_another_gateway_shows_nothing(scope, broker, start_gateway):
    receiver = WebhookReceiver(scope)
    first, second = (start_gateway(LONG | {"pusher": {"webhooks": [receiver.url]}}) for _ in range(2))
    phone = pinned(second, "ana")
    observer, mirror = observing(first), broker.watch("mirror/#")
    phone.drop()
    in_grace(broker, "ana")

    late = start_gateway(LONG)
    assert (found := lobby_of(late)).members == {"ana", "observer"} and set(found.positions) == {"ana"}
    back = late.pusher_app()
    back.join("ana")
    assert [event for event in observer.rest() if "ana" in repr(event)] == []
    assert [message for message in mirror.rest() if "ana" in message.text] == []

    back.close()
    observer.expect(REMOVED, {"user_id": "ana"})
    receiver.events.take(
        lambda event: event == {"name": "member_removed", "channel": "presence-chat", "user_id": "ana"}, "it"
    )
    assert [event["name"] for event in receiver.events.rest(receiver.events.put) if event.get("user_id") == "ana"] == [
        "member_added",
        "client_event",
    ]
    assert broker.retained("live/lobby/presence/ana/#") == {}


@pytest.mark.parametrize("goodbye", ["unsubscribe", "close frame", "disconnect packet", "videosdk", "termination"])
def test_a_goodbye_shows_at_once(start_gateway, goodbye):
    gateway = start_gateway(LONG)
    observer = observing(gateway)
    if goodbye == "disconnect packet":
        gateway.socketio_app("ana").close()
    elif goodbye == "videosdk":
        ProtooApp(gateway, "ana").join().socket.send_close()
    else:
        app = gateway.pusher_app()
        app.sign_in("ana")
        app.join("ana")
        {
            "unsubscribe": lambda: app.unsubscribe("presence-chat"),
            "close frame": app.close,
            "termination": lambda: gateway.pusher_server().terminate_user_connections("ana"),
        }[goodbye]()
    observer.expect(REMOVED, {"user_id": "ana"})


@pytest.mark.parametrize("door", ["pusher", "socketio", "videosdk", "device"])
def test_whoever_does_not_return_leaves_on_time(broker, start_gateway, door):
    gateway = start_gateway(SHORT)
    observer = observing(gateway)
    if door == "pusher":
        lose = pinned(gateway, "ana").drop
    elif door == "socketio":
        lose = gateway.socketio_app("ana").client.eio.ws.abort
    elif door == "videosdk":
        lose = ProtooApp(gateway, "ana").join().drop
    else:
        lose = broker.subscribe("none", will=("live/lobby/presence/ana", "offline")).kill
        broker.publish("live/lobby/presence/ana", "online", retain=True)
    observer.expect(ADDED)

    start = time.monotonic()
    with within(4, "the user left"):
        lose()
        observer.expect(REMOVED, {"user_id": "ana"})
    assert time.monotonic() - start >= 2
    assert (found := lobby_of(gateway)).members == {"observer"} and found.positions == {}


def test_a_device_whose_will_fired_keeps_its_pin_on_a_gateway_that_starts_meanwhile(broker, start_gateway):
    start_gateway(LONG)
    for signal, payload in [("presence", "online"), ("location", "1,2"), ("presence", "offline")]:
        broker.publish(f"live/lobby/{signal}/van", payload, retain=True)
    in_grace(broker, "van")
    assert (found := lobby_of(start_gateway(LONG))).members == {"van"} and set(found.positions) == {"van"}


def test_members_and_pins_outlast_the_restart_of_the_only_gateway(start_gateway):
    gateway = start_gateway(LONG)
    pinned(gateway, "ana")
    gateway.restart()
    assert gateway.pusher_app().join("ben")["ana"] == {"name": "ana"}
    assert set(lobby_of(gateway).positions) == {"ana"}


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_the_end_of_the_leader_shows_nothing(broker, start_gateway, ending):
    first, second = start_gateway(LONG), start_gateway(LONG)
    leader_of(first, second)
    pinned(first, "ana")
    observer = observing(second)
    getattr(first, ending)()
    in_grace(broker, "ana")
    leader_of(second)
    assert observer.rest() == []
    assert set(lobby_of(start_gateway(LONG)).positions) == {"ana"}

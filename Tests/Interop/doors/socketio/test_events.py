"""The events that a room lists pass between its apps and MQTT."""

import pytest

from harness import SocketIOEvent

CONFIG = {"rooms": {"lobby": {"socketio": {"namespace": "/", "open": True, "events": ["chat"]}}}}
TOPIC = "live/_doors/socketio/lobby/event/chat"
BARE = [(None, b""), ("on 🎉", "on 🎉".encode()), ("21", b'"21"'), ({"a": [1]}, b'{"a":[1]}'), (b"\xff\0", b"\xff\0")]


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(CONFIG)


@pytest.mark.parametrize("transport", ["polling", "websocket"])
def test_one_argument_is_the_payload_in_both_directions(gateway, watcher, transport):
    app = gateway.socketio_app("ana", transports=[transport])
    for argument, payload in BARE:
        assert app.call("chat", argument) == {"ok": True}
        assert watcher.expect(TOPIC, payload).properties["user"] == "ana"
    assert app.rest() == []

    for _, payload in BARE:
        watcher.publish(TOPIC, payload)
    assert app.rest() == [SocketIOEvent("chat", argument) for argument, _ in BARE]


@pytest.mark.parametrize("transport", ["polling", "websocket"])
def test_arguments_and_attachments_reach_another_gateway_and_the_senders_other_socket(
    gateway, start_gateway, transport
):
    ana, *listeners = [
        gateway.socketio_app("ana", transports=[transport]),
        gateway.socketio_app("ana", transports=[transport]),
        start_gateway(CONFIG).socketio_app("ben", transports=[transport]),
    ]
    arguments = (1, "🎉", {"files": [b"text", b"\xff" * 60_000]})
    assert ana.call("chat", arguments) == {"ok": True}
    for listener in listeners:
        listener.expect("chat", list(arguments))
    assert ana.rest() == [SocketIOEvent("join", "ben")]


def test_a_refused_event_is_answered_and_the_session_goes_on(gateway):
    app = gateway.socketio_app("ana")
    for name, argument, cause in [
        ("other", 1, "the event 'other' is not in the room's socketio.events"),
        ("chat", b"x" * 70_000, "the payload is larger than 65536 bytes"),
        ("chat", [b"x"] * 11, "an event may have at most 10 attachments"),
        ("like", b"x", "a like cannot have attachments"),
    ]:
        assert app.call(name, argument) == {"error": cause}


def test_mqtt_cannot_send_what_the_room_does_not_list(gateway, watcher):
    app = gateway.socketio_app("ana")
    for name, cause in [
        ("disconnect", "is reserved by Socket.IO"),
        ("update", "is one of the gateway's own events"),
        ("other", "is not in the room's socketio.events"),
    ]:
        watcher.publish(f"live/_doors/socketio/lobby/event/{name}", "x")
        assert f"the event '{name}' {cause}" in watcher.expect("live/_errors").text
    assert app.rest() == []


def test_each_refusal_is_reported_once_whichever_gateway_leads(gateway, start_gateway, watcher):
    apps = {"ana": gateway.socketio_app("ana"), "ben": start_gateway(CONFIG).socketio_app("ben")}
    watcher.publish("live/_doors/socketio/lobby/event/device", "x")
    watcher.expect("live/_errors", topic="live/_doors/socketio/lobby/event/device")
    for name, app in apps.items():
        assert "error" in app.call(name)
        watcher.expect("live/_errors", topic=f"live/_doors/socketio/lobby/event/{name}")
    assert watcher.rest("live/_errors") == []

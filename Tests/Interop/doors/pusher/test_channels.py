"""Connecting, subscribing, and the events that are no signal."""

import base64
import json

import pytest
import websocket
from nacl.secret import SecretBox

from harness import PATIENCE


@pytest.mark.parametrize("protocol", [5, 6, 7])
def test_each_protocol_connects_and_is_answered(gateway, protocol):
    app = gateway.pusher_app(protocol=protocol)
    app.send("pusher:ping", {})
    assert app.expect("pusher:pong").frame["data"] == "{}"


def test_a_bad_url_is_told_its_code_twice(gateway):
    for path, code in {"other?protocol=7": 4001, "demo-key?protocol=4": 4007, "demo-key": 4008}.items():
        socket = websocket.create_connection(f"ws://127.0.0.1:{gateway.port}/app/{path}", timeout=PATIENCE)
        error = json.loads(socket.recv())
        assert (error["event"], error["data"]["code"]) == ("pusher:error", code)
        assert int.from_bytes(socket.recv_frame().data[:2]) == code
        socket.shutdown()


def test_shutting_down_tells_apps_to_reconnect(gateway):
    app = gateway.pusher_app("likes")
    assert gateway.stop() == 0
    assert app.expect_close() == 4100


def test_a_refused_subscription_leaves_the_socket_open(gateway):
    app = gateway.pusher_app()
    auth = gateway.pusher_server(secret="another").authenticate("private-orders", app.socket_id)
    app.send("pusher:subscribe", {"channel": "private-orders", **auth})
    error = app.expect("pusher:error").frame["data"]
    assert error["code"] is None and "invalid signature" in error["message"]
    app.expect("pusher:subscription_error", channel="private-orders")
    gateway.pusher_server().trigger("private-orders", "shipped", {})
    assert app.rest() == []


def test_a_malformed_frame_costs_nothing_else(gateway):
    app = gateway.pusher_app("orders")
    app.socket.send("{")
    assert "cannot read the frame" in app.expect("pusher:error").data["message"]
    gateway.pusher_server().trigger("orders", "shipped", {"id": 7})
    app.expect("shipped", {"id": 7})


def test_a_client_event_reaches_the_others_as_a_string(gateway, watcher):
    ana, ben = gateway.pusher_app("private-doc"), gateway.pusher_app("private-doc")
    ana.send("client-typing", {"line": 3}, "private-doc")
    assert ben.expect("client-typing").frame == {
        "event": "client-typing",
        "channel": "private-doc",
        "data": '{"line":3}',
    }
    watcher.expect("live/_doors/pusher/private-doc/event/client-typing", '{"line":3}')
    assert ana.rest() == []


def test_mqtt_triggers_any_event_until_the_app_unsubscribes(broker, gateway):
    app = gateway.pusher_app("orders")
    broker.publish("live/_doors/pusher/orders/event/shipped", '{ "id": 7 }')
    assert app.expect("shipped", channel="orders").frame["data"] == '{ "id": 7 }'
    app.unsubscribe("orders")
    assert app.rest() == []
    broker.publish("live/_doors/pusher/orders/event/shipped", "{}")
    assert app.rest() == []


def test_what_pusher_cannot_carry_is_refused_on_the_errors_topic(broker, gateway, watcher):
    app = gateway.pusher_app("orders")
    for name, payload, cause in [("shipped", b"\xff", "UTF-8"), ("pusher:error", "{}", "reserved")]:
        topic = f"live/_doors/pusher/orders/event/{name}"
        broker.publish(topic, payload)
        assert cause in watcher.expect("live/_errors", topic=topic).json["reason"]
    assert app.rest() == []


def test_a_socket_may_come_with_the_path_prefix_or_without(start_gateway):
    gateway = start_gateway({"pusher": {"path_prefix": "/ws/"}})
    for prefix in ("/ws", ""):
        url = f"ws://127.0.0.1:{gateway.port}{prefix}/app/demo-key?protocol=7"
        socket = websocket.create_connection(url, timeout=PATIENCE)
        assert json.loads(socket.recv())["event"] == "pusher:connection_established"
        socket.shutdown()


def test_an_encrypted_event_is_relayed_for_the_client_to_open(gateway, watcher):
    channel = "private-encrypted-a"
    server = gateway.pusher_server(encryption_master_key_base64=base64.b64encode(bytes(32)).decode())
    app = gateway.pusher_app()
    signed = server.authenticate(channel, app.socket_id)
    app.send("pusher:subscribe", {"channel": channel, "auth": signed["auth"]})
    app.expect("pusher_internal:subscription_succeeded")
    server.trigger(channel, "note", "hello")
    event = app.expect("note")
    watcher.expect(f"live/_doors/pusher/{channel}/event/note", event.frame["data"])
    box = SecretBox(base64.b64decode(signed["shared_secret"]))
    assert box.decrypt(*(base64.b64decode(event.data[part]) for part in ("ciphertext", "nonce"))) == b"hello"

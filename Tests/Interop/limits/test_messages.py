"""A socket that sends too much at once, too deep or too often is told so, and the others carry on."""

import json
import time

import pytest
import requests

from harness import PATIENCE, Bystanders
from harness.engineio_wire import close_frame, open_websocket


def error_of(app):
    return app.expect("pusher:error").data["message"]


def test_a_message_over_the_size_closes_its_socket_with_1009(start_gateway):
    gateway = start_gateway({"limits": {"message_size": "1kB"}})
    others, app, socket = Bystanders(gateway), gateway.pusher_app(), open_websocket(gateway)
    app.send("pusher:ping", "x" * 1000)
    socket.send("4" + "x" * 1000)
    assert app.expect_close() == 1009
    assert close_frame(socket) == (1009, "a message may have 1000 bytes")
    assert others.are_unaffected()


@pytest.mark.parametrize(
    ("limits", "data", "status", "cause"),
    [
        ({"payload_size": 1000}, {"a": "x" * 1000}, 413, "1000"),
        ({"json_depth": 4}, {"a": [[[[[[1]]]]]]}, 400, "deep"),
    ],
    ids=["payload_size", "json_depth"],
)
def test_a_payload_too_large_or_deep_is_refused_on_every_way_in(start_gateway, watcher, limits, data, status, cause):
    gateway = start_gateway({"limits": limits})
    others, ana, ben = Bystanders(gateway), gateway.pusher_app("private-doc"), gateway.socketio_app("ben")
    ana.send("client-typing", data, "private-doc")
    assert cause in error_of(ana)
    assert cause in ben.call("like", data)["error"]
    response = requests.post(f"{gateway.url}/like", json={"uuid": "cy", **data}, timeout=PATIENCE)
    assert (response.status_code, cause in response.text) == (status, True)
    watcher.publish("live/lobby/like/van12", data)
    assert cause in watcher.expect("live/_errors", topic="live/lobby/like/van12").json["reason"]
    assert others.pusher.rest() == ana.rest() == []
    assert ben.call("like") == {"ok": True}
    assert others.are_unaffected()


def test_a_pusher_subscription_over_the_limit_is_refused_until_one_ends(start_gateway):
    gateway = start_gateway({"limits": {"subscriptions": 2}})
    others, app = Bystanders(gateway), gateway.pusher_app("one", "two")
    app.send("pusher:subscribe", {"channel": "three"})
    assert error_of(app) == "cannot subscribe to three: a socket may have 2 channels"
    app.unsubscribe("one")
    app.subscribe("three")
    assert others.are_unaffected()


def test_a_socketio_namespace_over_the_limit_is_refused(start_gateway):
    gateway = start_gateway({"limits": {"subscriptions": 1}})
    others, socket = Bystanders(gateway), open_websocket(gateway)
    socket.recv()
    socket.send("40")
    assert socket.recv().startswith('40{"sid"')
    socket.send("40/attic," + json.dumps({"token": gateway.socketio_token("ana", "attic")}))
    assert socket.recv() == '44/attic,{"message":"a connection may enter at most 1 namespaces"}'
    assert others.are_unaffected()


def test_socketio_events_over_the_rate_are_refused_one_by_one(start_gateway):
    gateway = start_gateway({"limits": {"messages_per_second": 3}})
    others, app = Bystanders(gateway), gateway.socketio_app("ana")
    start = time.monotonic()
    answers = [app.call("like") for _ in range(20)]
    assert 2 <= answers.count({"ok": True}) <= 3 + 3 * (time.monotonic() - start)
    assert {"error": "more than 3 messages a second"} in answers
    assert len(others.pusher.rest()) == answers.count({"ok": True})
    assert others.are_unaffected()

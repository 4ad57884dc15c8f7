"""Who may enter which room."""

import json

import jwt
import pytest
from socketio.exceptions import ConnectionError as Refused

from harness import SocketIOApp
from harness.engineio_wire import open_websocket


def test_a_token_names_the_user_and_the_room(broker, watcher, gateway):
    lobby = gateway.socketio_app()
    ana = gateway.socketio_app(room="ops", auth={"token": gateway.socketio_token("ana", "ops", name="Ana")})
    watcher.expect("live/ops/presence/ana/+", name="Ana")
    ana.emit("reaction", "🎉")
    watcher.expect("live/ops/reaction/ana", name="Ana", emoji="🎉")
    broker.publish("live/ops/like/van12")
    ana.expect("like", {"uuid": "van12"})
    assert lobby.rest() == []


@pytest.mark.parametrize("transport", ["polling", "websocket"])
def test_a_token_may_come_in_the_query_and_is_not_logged(scope, start_gateway, transport):
    gateway = start_gateway({"log": {"level": "debug"}})
    token = gateway.socketio_token("ana", "ops")
    app = SocketIOApp("/ops", lambda _: None)
    scope.callback(app.close)
    app.connect(f"{gateway.url}?token={token}", transports=[transport])
    assert app.call("members") == [{"user": "ana"}]
    assert token not in gateway.log


def test_a_client_is_told_why_it_was_refused(scope, gateway):
    app = SocketIOApp("/ops", lambda _: None)
    scope.callback(app.close)
    with pytest.raises(Refused):
        app.connect(gateway.url)
    app.expect("connect_error", {"message": "this room needs a token"})


def test_a_refusal_leaves_no_trace_and_the_session_may_try_again(watcher, gateway):
    forged = jwt.encode({"sub": "ana", "room": "lobby", "exp": 2**32}, "another-secret", "HS256")
    socket = open_websocket(gateway)
    socket.recv()
    for namespace, token, cause in [
        ("", forged, "the token's signature is wrong"),
        ("/ops,", gateway.socketio_token("ana", "ops", exp=1), "the token has expired"),
        ("/ops,", gateway.socketio_token("ana", "lobby"), "the token is for another room"),
        ("/a/b,", None, "Invalid namespace"),
    ]:
        socket.send(f"40{namespace}" + json.dumps({"token": token}))
        assert socket.recv() == f'44{namespace}{{"message":"{cause}"}}'
    gateway.settle()
    assert watcher.rest("live/+/presence/#") == []

    socket.send("40")
    assert socket.recv().startswith('40{"sid":')

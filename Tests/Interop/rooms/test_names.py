"""Apps that have shipped keep their events, and what hosted servers do that apps rely on."""

import hmac
import json
import subprocess

import pytest
import websocket

from harness import GANGWAY, PATIENCE, Gateway
from harness.stream import lobby

NAMES = lobby(
    pusher={"names": {"like": "client-heart", "reaction": "client-emoji"}},
    socketio={"names": {"like": "heart", "location": "gps", "join": "user joined"}},
)


def test_each_door_has_its_own_names_and_a_pusher_socket_can_like(broker, start_gateway, watcher):
    gateway = start_gateway(NAMES)
    socketio, ana, ben = gateway.socketio_app("cy"), gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    ben.join("ben")
    socketio.expect("user joined", "ana")

    ana.send("client-heart", {"uuid": "someone-else"}, "presence-chat")
    ben.expect("client-heart", {"uuid": "ana"}, channel="presence-chat", user_id="ana")
    socketio.expect("heart", {"uuid": "ana"})
    watcher.expect("live/lobby/like/ana")
    watcher.expect("mirror/pusher", event="client-heart", channel="presence-chat")
    watcher.expect("mirror/socketio", ["heart", {"uuid": "ana"}])

    socketio.emit("reaction", "🎉")
    ana.expect("client-emoji", {"emoji": "🎉"})
    socketio.emit("gps", "1,2")
    ana.expect("client-location", user_id="cy")
    broker.publish("live/lobby/location/van", "3,4")
    socketio.expect("gps", "van:3,4")
    assert "error" in socketio.call("like")


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"pusher": {"names": {"like": "client-reaction"}}}, "as is 'reaction'"),
        ({"pusher": {"names": {"like": "pusher:ping"}}}, "starts with neither"),
        ({"pusher": {"presence": None, "names": {"like": "client-heart"}}}, "Add 'presence'"),
        ({"pusher": {"names": {"stats": "client-stats"}}}, "any app send stats"),
        ({"socketio": {"names": {"like": "disconnect"}}}, "does not reserve"),
        ({"socketio": {"names": {"like": "heart"}, "events": ["heart"]}}, "which is names.like"),
        ({"reactions": {"allow": "❤️, 🔥"}}, "no comma or space"),
    ],
)
def test_names_that_cannot_work_are_refused(broker, keys, cause):
    command = [GANGWAY, "check", "-c", Gateway(broker, {"rooms": {"lobby": keys}}).config_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 2 and cause in result.stderr, result.stderr


def test_a_bad_signature_is_reported_on_its_channel(gateway):
    app = gateway.pusher_app()
    app.send("pusher:subscribe", {"channel": "private-a", "auth": "demo-key:00"})
    message = app.expect("pusher:error").data["message"]
    app.expect("pusher:subscription_error", {"type": "AuthError", "error": message, "status": 401}, channel="private-a")


def test_a_number_signs_in(gateway):
    app = gateway.pusher_app()
    user_data = json.dumps({"id": 1})
    signature = pusher_signature(f"{app.socket_id}::user::{user_data}")
    app.send("pusher:signin", {"auth": f"demo-key:{signature}", "user_data": user_data})
    app.expect("pusher:signin_success")
    app.subscribe("#server-to-user-1")


def pusher_signature(text):
    return hmac.new(b"demo-secret", text.encode(), "sha256").hexdigest()


def test_pusher_swifts_subprotocol_is_echoed(gateway):
    url, offered = f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7", "pusher-channels-protocol-7"
    socket = websocket.create_connection(url, PATIENCE, subprotocols=[offered])
    assert socket.subprotocol == offered
    socket.close()


def test_starscreams_origin_is_the_gateways_own(start_gateway):
    gateway = start_gateway({"socketio": {"origins": ["https://example.com"]}})
    url = f"ws://127.0.0.1:{gateway.port}/socket.io/?EIO=4&transport=websocket"
    socket = websocket.create_connection(url, PATIENCE, origin=f"ws://127.0.0.1:{gateway.port}")
    assert socket.recv().startswith("0{")
    socket.close()
    with pytest.raises(websocket.WebSocketBadStatusException, match="403"):
        websocket.create_connection(url, PATIENCE, origin=f"ws://127.0.0.1:{gateway.port}.example.com")

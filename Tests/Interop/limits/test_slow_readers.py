"""An app that stops reading or goes silent is disconnected, its member leaves, and the others lose nothing."""

import json
import socket
from signal import SIGTERM

import pytest
import websocket

from harness import PATIENCE, Bystanders
from harness.engineio_wire import close_frame, open_websocket

# The kernel takes some megabytes before the gateway has to hold any.
MOST_LIKES = 400


def open_narrow(gateway, target):
    small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)]
    url = f"ws://127.0.0.1:{gateway.port}{target}"
    app = websocket.create_connection(url, timeout=PATIENCE, sockopt=small_buffer, skip_utf8_validation=True)
    gateway.scope.callback(app.shutdown)
    return app


def pusher_member(gateway):
    app = open_narrow(gateway, "/app/demo-key?protocol=7")
    socket_id = json.loads(json.loads(app.recv())["data"])["socket_id"]
    auth = gateway.pusher_server().authenticate("presence-chat", socket_id, {"user_id": "slow"})
    for data in ({"channel": "likes"}, {"channel": "presence-chat", **auth}):
        app.send(json.dumps({"event": "pusher:subscribe", "data": data}))
    return app


def socketio_member(gateway):
    app = open_narrow(gateway, "/socket.io/?EIO=4&transport=websocket")
    app.send("40" + json.dumps({"token": gateway.socketio_token("slow")}))
    return app


def like_until_one_is_dropped(gateway):
    """A brisk app hears every like meanwhile."""
    device, brisk = gateway.broker.watch(), open_narrow(gateway, "/app/demo-key?protocol=7")
    brisk.send(json.dumps({"event": "pusher:subscribe", "data": {"channel": "likes"}}))
    _established, _subscribed = brisk.recv(), brisk.recv()
    for number in range(MOST_LIKES):
        device.publish(f"live/lobby/like/van{number}", {"padding": "x" * 60_000})
        assert json.loads(json.loads(brisk.recv())["data"])["uuid"] == f"van{number}"
        if gateway.log_lines("disconnected .* unread"):
            return
    raise AssertionError("nobody was disconnected")


@pytest.mark.parametrize(("member", "code"), [(pusher_member, 4100), (socketio_member, 1008)])
def test_an_app_that_stops_reading_is_told_why_and_its_member_leaves(start_gateway, broker, member, code):
    gateway = start_gateway({"limits": {"send_queue": "200kB"}, "outputs": []})
    claims, slow = broker.watch("live/lobby/presence/#"), member(gateway)
    claims.expect("live/lobby/presence/slow/+", online=True)
    like_until_one_is_dropped(gateway)
    claims.expect("live/lobby/presence/slow/+", "")
    assert close_frame(slow) == (code, "too slow: the send queue is full")
    assert (gateway.metric("slow_readers_total"), gateway.metric("send_queue_bytes")) == (1, 0)


@pytest.mark.parametrize("member", [pusher_member, socketio_member])
def test_when_all_send_queues_together_are_full_the_longest_is_cut_off(start_gateway, broker, member):
    gateway = start_gateway({"limits": {"total_send_queue": "300kB"}, "outputs": []})
    claims, slow = broker.watch("live/lobby/presence/#"), member(gateway)
    claims.expect("live/lobby/presence/slow/+", online=True)
    like_until_one_is_dropped(gateway)
    claims.expect("live/lobby/presence/slow/+", "")
    gateway.expect_log("limits.total_send_queue")
    with pytest.raises((websocket.WebSocketConnectionClosedException, ConnectionResetError)):
        close_frame(slow)
    assert (gateway.metric("slow_readers_total"), gateway.metric("send_queue_bytes")) == (1, 0)


def fall_behind(gateway):
    claims, slow = gateway.broker.watch("live/lobby/presence/#"), pusher_member(gateway)
    claims.expect("live/lobby/presence/slow/+", online=True)
    for number in range(MOST_LIKES):
        claims.publish(f"live/lobby/like/van{number}", {"padding": "x" * 60_000})
        if gateway.metric("send_queue_bytes") > 2_000_000:
            return claims, slow
    raise AssertionError("the app did not fall behind")


def test_an_app_that_is_behind_at_sigterm_is_still_told_to_reconnect(start_gateway):
    gateway = start_gateway({"outputs": []})
    claims, slow = fall_behind(gateway)
    gateway.signal(SIGTERM)
    claims.expect("live/lobby/presence/slow/+", "")
    with pytest.raises(AssertionError):
        gateway.expect_log("stopped", timeout=0.5)
    assert close_frame(slow)[0] == 4100
    assert gateway.wait() == 0


def test_an_app_that_never_reads_does_not_hold_up_the_exit_for_long(start_gateway):
    gateway = start_gateway({"outputs": []})
    fall_behind(gateway)
    assert gateway.stop() == 0


@pytest.mark.timed
def test_a_silent_socketio_websocket_is_told_why_and_its_member_leaves(start_gateway):
    gateway = start_gateway({"socketio": {"ping_interval": 0.2, "ping_timeout": 1}})
    others, silent = Bystanders(gateway), open_websocket(gateway)
    silent.send("40" + json.dumps({"token": gateway.socketio_token("silent")}))
    others.socketio.expect("disappear", "silent")
    assert close_frame(silent) == (1008, "a ping was not answered in time")
    assert others.are_unaffected()

"""A socket that is silent or asks for too much is told so, and the others carry on."""

import json

import pytest
import websocket
from pusher.errors import PusherBadStatus

from harness import PATIENCE


@pytest.mark.timed
def test_a_member_who_answers_no_ping_is_removed_and_one_who_does_stays(start_gateway):
    gateway = start_gateway({"pusher": {"activity_timeout": 1, "pong_timeout": "500ms"}})
    ana = gateway.pusher_app()
    ana.join("ana")
    silent = websocket.create_connection(f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7", timeout=PATIENCE)
    gateway.scope.callback(silent.shutdown)
    socket_id = json.loads(json.loads(silent.recv())["data"])["socket_id"]
    auth = gateway.pusher_server().authenticate("presence-chat", socket_id, {"user_id": "ben"})
    silent.send(json.dumps({"event": "pusher:subscribe", "data": {"channel": "presence-chat", **auth}}))

    ana.expect("pusher_internal:member_removed", {"user_id": "ben"})
    assert ana.pings.next() == b""
    _acknowledgement, ping, _error, close = (silent.recv_frame() for _ in range(4))
    assert ping.opcode == websocket.ABNF.OPCODE_PING
    assert int.from_bytes(close.data[:2]) == 4201


def test_client_events_over_the_rate_are_dropped_with_4301(start_gateway):
    gateway = start_gateway({"limits": {"messages_per_second": 2}})
    ana, ben = gateway.pusher_app("private-doc"), gateway.pusher_app("private-doc")
    for number in range(20):
        ana.send("client-typing", {"number": number}, "private-doc")
    assert ana.expect("pusher:error").data["code"] == 4301
    for number in range(2):
        ben.expect("client-typing", {"number": number})


@pytest.mark.parametrize("frame", ['{"event":"pusher:ping","data":{}}', "{", b"binary"])
def test_pings_and_malformed_frames_over_the_rate_get_4301(start_gateway, frame):
    gateway = start_gateway({"limits": {"messages_per_second": 2}})
    app = websocket.create_connection(f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7", timeout=PATIENCE)
    gateway.scope.callback(app.shutdown)
    app.recv()
    for _ in range(20):
        app.send(frame, websocket.ABNF.OPCODE_BINARY if isinstance(frame, bytes) else websocket.ABNF.OPCODE_TEXT)
    limited = ["4301" in app.recv() for _ in range(20)]
    assert limited[:2] == [False, False]
    assert any(limited)


def test_a_full_room_refuses_a_member_who_may_try_again(start_gateway, watcher):
    gateway = start_gateway({"limits": {"members": 1}})
    ana, ben = gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    auth = gateway.pusher_server().authenticate("presence-chat", ben.socket_id, {"user_id": "ben"})
    ben.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    assert "cannot subscribe to presence-chat" in ben.expect("pusher:error").data["message"]
    ana.close()
    watcher.expect("live/lobby/presence/ana/+", "")
    gateway.settle()
    assert ben.join("ben").keys() == {"ben"}


def test_a_trigger_over_the_payload_limit_gets_413(start_gateway):
    gateway = start_gateway({"limits": {"payload_size": 1024}})
    with pytest.raises(PusherBadStatus, match="413"):
        gateway.pusher_server().trigger("orders", "shipped", "x" * 1025)


def test_nothing_is_kept_for_sockets_that_have_gone(gateway, watcher):
    app = gateway.pusher_app("likes", "private-doc")
    app.join("ana")
    assert (gateway.metric("pusher_sockets"), gateway.metric("pusher_channels")) == (1, 3)
    app.drop()
    watcher.expect("live/lobby/presence/ana/+", "")
    assert (gateway.metric("pusher_sockets"), gateway.metric("pusher_channels")) == (0, 0)

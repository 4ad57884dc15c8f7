"""What other Pusher servers have got wrong on the socket. The heartbeat's eviction is in test_limits.py."""

import hmac
import json

import pytest
import websocket

from harness import PATIENCE

ADDED, REMOVED = "pusher_internal:member_added", "pusher_internal:member_removed"
SUCCEEDED = "pusher_internal:subscription_succeeded"


def test_a_public_acknowledgement_has_data(gateway):
    app = gateway.pusher_app()
    app.send("pusher:subscribe", {"channel": "likes"})
    assert app.expect(SUCCEEDED).frame["data"] == "{}"


def test_member_frames_carry_strings_and_one_form_of_id_even_after_a_hang_up(gateway):
    ana, one = gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    assert "1" in one.subscribe("presence-chat", {"user_id": 1})["presence"]["ids"]
    one.drop()
    for name in (ADDED, REMOVED):
        assert json.loads(ana.expect(name).frame["data"])["user_id"] == "1"


def test_closing_one_of_two_sockets_removes_nobody(gateway):
    ana, phone, laptop = (gateway.pusher_app() for _ in range(3))
    ana.join("ana")
    phone.join("ben")
    assert sorted(laptop.subscribe("presence-chat", {"user_id": "ben"})["presence"]["ids"]) == ["ana", "ben"]
    phone.close()
    gateway.settle()
    assert [event.name for event in ana.rest()] == [ADDED]


@pytest.mark.parametrize(
    ("fields", "data"),
    [({"data": '{"text":"x"}'}, '{"text":"x"}'), ({}, "{}"), ({"data": {"text": "x"}}, '{"text":"x"}')],
    ids=["string", "absent", "object"],
)
def test_a_client_event_is_relayed_with_string_data(gateway, fields, data):
    ana, ben = gateway.pusher_app("private-a"), gateway.pusher_app("private-a")
    ana.socket.send(json.dumps({"event": "client-x", "channel": "private-a", **fields}))
    assert ben.expect("client-x").frame["data"] == data


@pytest.mark.timed
def test_ping_frames_are_echoed_and_keep_a_socket_alive(start_gateway):
    gateway = start_gateway({"pusher": {"activity_timeout": 1, "pong_timeout": "200ms"}})
    url = f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7"
    pinger, silent = (websocket.create_connection(url, timeout=PATIENCE) for _ in range(2))
    for socket in (pinger, silent):
        gateway.scope.callback(socket.shutdown)
    pinger.recv()
    while True:
        is_last = gateway.metric("pusher_sockets") < 2
        pinger.ping("hello")
        pong = pinger.recv_frame()
        assert (pong.opcode, pong.data) == (websocket.ABNF.OPCODE_PONG, b"hello")
        if is_last:
            break


def test_a_ping_event_without_data_is_answered(gateway):
    app = gateway.pusher_app()
    app.socket.send('{"event":"pusher:ping"}')
    app.expect("pusher:pong")


def test_a_cached_event_is_replayed_under_its_own_name(gateway):
    gateway.pusher_server().trigger("cache-x", "price", {"eur": 1})
    gateway.settle()
    assert [(event.name, event.data) for event in gateway.pusher_app("cache-x").rest()] == [("price", {"eur": 1})]


def test_empty_channel_data_is_signed_after_a_colon(gateway):
    app = gateway.pusher_app()
    for suffix, answer in (("", ["pusher:error", "pusher:subscription_error"]), (":", [SUCCEEDED])):
        digest = hmac.new(b"demo-secret", f"{app.socket_id}:private-a{suffix}".encode(), "sha256").hexdigest()
        app.send("pusher:subscribe", {"channel": "private-a", "auth": f"demo-key:{digest}", "channel_data": ""})
        assert [app.inbox.next().name for _ in answer] == answer

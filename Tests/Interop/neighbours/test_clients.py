"""What anonymous clients can make a gateway hold is bounded, and the rest carry on."""

import json
import socket
from contextlib import suppress
from http.client import HTTPConnection

import pytest
import requests
import websocket
from websocket import ABNF

from harness import PATIENCE, Bystanders, wait_until
from harness.engineio_wire import PollingSession, close_frame, open_websocket

BUDGET = {"limits": {"total_receive_buffer": "680KiB"}}


def fragment(data, opcode=ABNF.OPCODE_CONT):
    return ABNF.create_frame(data, opcode, fin=0).format()


def handshakes(gateway, count, version=4):
    """The statuses and bodies of that many handshakes on one connection."""
    connection = HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE)
    answers = []
    for _ in range(count):
        connection.request("GET", f"/socket.io/?EIO={version}&transport=polling&b64=1")
        response = connection.getresponse()
        answers.append((response.status, response.read().decode()))
    connection.close()
    return answers


def test_the_largest_unfinished_message_is_closed_at_the_total(start_gateway):
    gateway = start_gateway(BUDGET)
    others, large, small = Bystanders(gateway), open_websocket(gateway), open_websocket(gateway)
    large.sock.sendall(fragment(b"4" * 500_000, ABNF.OPCODE_TEXT))
    wait_until(lambda: gateway.metric("receive_buffer_bytes") >= 500_000, "the first half to be held")

    small.sock.sendall(fragment(b"4" * 200_000, ABNF.OPCODE_TEXT))

    assert close_frame(large)[0] == 1013
    wait_until(lambda: 200_000 <= gateway.metric("receive_buffer_bytes") < 500_000, "the smaller to be kept")
    assert others.are_unaffected()
    small.shutdown()
    wait_until(lambda: gateway.metric("receive_buffer_bytes") == 0, "the account to empty")


def test_a_message_of_tiny_fragments_is_held_near_its_size(gateway):
    app = open_websocket(gateway)
    app.sock.sendall(fragment(b"4", ABNF.OPCODE_TEXT) + fragment(b"4") * 100_000)
    app.ping()
    while app.recv_frame().opcode != ABNF.OPCODE_PONG:
        pass
    assert 100_000 <= gateway.metric("receive_buffer_bytes") <= 250_000


def test_the_largest_unfinished_body_gets_503_at_the_total(scope, start_gateway):
    gateway = start_gateway(BUDGET)

    def start_posting(size):
        target = f"/socket.io/?EIO=4&transport=polling&sid={PollingSession(gateway).handshake['sid']}"
        connection = scope.enter_context(socket.create_connection(("127.0.0.1", gateway.port), PATIENCE))
        head = f"POST {target} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 900000\r\n\r\n"
        connection.sendall(head.encode() + b"4" * size)
        return connection

    others, large = Bystanders(gateway), start_posting(500_000)
    wait_until(lambda: gateway.metric("receive_buffer_bytes") >= 500_000, "the body to be held")
    start_posting(200_000)
    assert large.recv(100).startswith(b"HTTP/1.1 503 ")
    assert others.are_unaffected()


def test_attachments_that_await_the_rest_count_as_unfinished(gateway):
    app = open_websocket(gateway)
    app.send("40")
    placeholders = [{"_placeholder": True, "num": number} for number in range(2)]
    app.send("452-" + json.dumps(["like", placeholders]))
    app.send_binary(b"x" * 50_000)
    wait_until(lambda: gateway.metric("receive_buffer_bytes") >= 50_000, "the attachment to be counted")
    app.shutdown()
    wait_until(lambda: gateway.metric("receive_buffer_bytes") == 0, "the account to empty")


def test_public_channels_beyond_the_limit_are_refused_but_for_those_of_named_rooms(start_gateway):
    gateway = start_gateway({"limits": {"public_channels": 3}})
    hoarder, app = gateway.pusher_app("a", "b", "c"), gateway.pusher_app()

    for channel in ("d", "likes-attic", "cache-d"):
        app.send("pusher:subscribe", {"channel": channel})
        assert "limits.public_channels" in app.expect("pusher:error").data["message"]
    for channel in ("a", "likes", "private-orders"):
        app.subscribe(channel)
    assert "ana" in app.join("ana")

    hoarder.close()
    wait_until(lambda: gateway.metric("connections") == 1, "the hoarder to go")
    app.subscribe("d")


@pytest.mark.timed
def test_most_counts_of_a_flood_of_channels_are_never_published_and_none_is_left(broker, start_gateway):
    gateway = start_gateway({"limits": {"messages_per_second": 100_000}})
    others, app = Bystanders(gateway), gateway.pusher_app()
    watcher = broker.watch("live/_doors/#")

    for number in range(4000):
        app.send("pusher:subscribe", {"channel": f"flood{number}"})
        app.unsubscribe(f"flood{number}")
    app.subscribe("kept")
    # A trigger waits in line with them for only 1.5 s, which a busy machine can use up.
    wait_until(lambda: gateway.metric("outbox_bytes") == 0, "the broker to take the counts", 3 * PATIENCE)

    gateway.pusher_server().trigger("kept", "news", "1")
    app.expect("news")
    assert others.are_unaffected()
    wait_until(lambda: broker.retained("live/_doors/pusher/kept/#"), "the count of the channel that stays")
    assert sum("flood" in message.topic and message.text == "1" for message in watcher.rest()) < 2000
    wait_until(lambda: not any("flood" in topic for topic in broker.retained("live/_doors/#")), "the counts to go")


def test_one_connection_cannot_take_all_sessions(start_gateway):
    gateway = start_gateway({"limits": {"connections": 40}})
    assert [status for status, _ in handshakes(gateway, 50)] == [200] * 16 + [429] * 34
    assert PollingSession(gateway).enter()


def test_sessions_that_never_poll_give_way_to_a_newcomer(start_gateway):
    gateway = start_gateway({"limits": {"connections": 32}})
    for _ in range(2):
        handshakes(gateway, 16)
    wait_until(lambda: handshakes(gateway, 1)[0][0] == 200, "a session to give way", timeout=8)


def test_an_old_client_is_no_member_until_its_second_request(gateway):
    *_, (_, opening) = handshakes(gateway, 10, version=3)
    gateway.settle()
    assert gateway.metric("members") == 0

    sid = json.JSONDecoder().raw_decode(opening[opening.index("{") :])[0]["sid"]
    requests.get(f"{gateway.url}/socket.io/?EIO=3&transport=polling&b64=1&sid={sid}", timeout=PATIENCE)
    wait_until(lambda: gateway.metric("members") == 1, "the one that came back to join")


@pytest.mark.slow
def test_a_session_that_never_polls_ends_and_frees_its_address(start_gateway):
    gateway = start_gateway({"limits": {"connections_per_address": 5}})
    assert [status for status, _ in handshakes(gateway, 5)] == [200] * 4 + [429]

    def fits():
        with suppress(websocket.WebSocketBadStatusException, ConnectionError):
            return gateway.pusher_app()

    wait_until(fits, "the sessions to end", timeout=20)


def test_an_address_over_its_limit_gets_429_and_other_addresses_do_not(scope, start_gateway):
    gateway = start_gateway({"limits": {"connections_per_address": 3}})
    others, last = Bystanders(gateway), gateway.pusher_app()
    with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
        gateway.pusher_app()
    assert refusal.value.status_code == 429
    assert others.are_unaffected()

    elsewhere = HTTPConnection("127.0.0.1", gateway.port, timeout=PATIENCE, source_address=("127.0.0.2", 0))
    elsewhere.request("GET", "/")
    assert elsewhere.getresponse().status == 200
    elsewhere.close()
    last.close()
    wait_until(lambda: gateway.metric("connections") == 2, "the socket to close")
    assert gateway.pusher_app().socket_id

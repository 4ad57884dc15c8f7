"""HTTP/1.1 as clients really speak it, shown with the guest route `POST /like`."""

import json
import socket
from http.client import parse_headers

import pytest

from harness import PATIENCE

FORM = "Content-Type: application/x-www-form-urlencoded"


class Connection:
    def __init__(self, gateway):
        self.socket = gateway.scope.enter_context(socket.create_connection(("127.0.0.1", gateway.port), PATIENCE))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.stream = gateway.scope.enter_context(self.socket.makefile("rb"))

    def send(self, text):
        self.socket.sendall(text.encode())

    def status(self):
        """Reads one whole response."""
        status = int(self.stream.readline().split()[1])
        self.headers = parse_headers(self.stream)
        self.body = self.stream.read(int(self.headers.get("Content-Length", 0)))
        return status


def head(request, *headers):
    return "\r\n".join([f"{request} HTTP/1.1", "Host: 127.0.0.1", *headers, "", ""])


def like(user, *headers):
    body = f"uuid={user}"
    return head("POST /like", FORM, f"Content-Length: {len(body)}", *headers) + body


@pytest.fixture
def connection(gateway):
    return Connection(gateway)


def test_a_connection_serves_requests_until_one_asks_to_close(connection):
    for request in [like("ana"), like("ben"), like("cy", "Connection: close")]:
        connection.send(request)
        assert connection.status() == 200
        assert json.loads(connection.body) == {"success": 200}

    assert connection.stream.read() == b""


def test_pipelined_requests_are_answered_in_order_though_some_wait_for_the_broker(connection, watcher):
    connection.send(like("ana") + head("GET /nothing") + like("ben"))

    assert [connection.status() for _ in range(3)] == [200, 404, 200]
    assert [message.json["user"] for message in watcher.rest("live/lobby/like/#")] == ["ana", "ben"]


def test_a_chunked_body_may_come_a_byte_at_a_time(connection, watcher):
    for byte in head("POST /like", FORM, "Transfer-Encoding: chunked") + "3\r\nuui\r\n5;x=y\r\nd=ana\r\n0\r\n\r\n":
        connection.send(byte)

    assert connection.status() == 200
    watcher.expect("live/lobby/like/ana")


def test_a_client_that_expects_100_continue_is_told_to_go_on(connection, watcher):
    connection.send(head("POST /like", FORM, "Content-Length: 8", "Expect: 100-continue"))
    assert connection.status() == 100

    connection.send("uuid=ana")

    assert connection.status() == 200
    watcher.expect("live/lobby/like/ana")


def test_a_later_request_may_upgrade_to_websocket(connection):
    connection.send(like("ana"))
    assert connection.status() == 200

    # The key and its answer are the example of RFC 6455, section 1.3.
    key = "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="
    upgrade = ["Connection: keep-alive, Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", key]
    connection.send(head("GET /app/demo-key?protocol=7", *upgrade))

    assert connection.status() == 101
    assert connection.headers["Sec-WebSocket-Accept"] == "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
    first, length = connection.stream.read(2)
    if length == 126:
        length = int.from_bytes(connection.stream.read(2))
    assert (first, json.loads(connection.stream.read(length))["event"]) == (0x81, "pusher:connection_established")


def test_a_malformed_request_ends_only_its_own_connection(gateway, connection):
    other = Connection(gateway)

    connection.send("what is this\r\n\r\n")

    assert connection.status() == 400
    assert connection.stream.read() == b""
    other.send(like("ana"))
    assert other.status() == 200

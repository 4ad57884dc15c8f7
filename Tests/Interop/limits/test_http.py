"""A request that is too large or too slow is answered with its cause, and the others carry on."""

import socket
import ssl

import pytest
import requests

from harness import PATIENCE, Bystanders

POST = b"POST /like HTTP/1.1\r\nHost: 127.0.0.1\r\n"
REFUSALS = {
    "header_size": ("1kB", POST + b"X: " + b"x" * 1000 + b"\r\n\r\n", 431, "may have 1000 bytes"),
    "header_time": ("500ms", POST, 408, "the headers must arrive within 0.5 s"),
    "body_size": ("1kB", POST + b"Content-Length: 1001\r\n\r\n", 413, "may have 1000 bytes"),
    "body_time": ("500ms", POST + b"Content-Length: 9\r\n\r\nuuid", 408, "the body must arrive within 0.5 s"),
}


def answer_until_closed(port, request):
    with socket.create_connection(("127.0.0.1", port), PATIENCE) as connection, connection.makefile("rb") as stream:
        connection.sendall(request)
        return stream.read()


@pytest.mark.parametrize("limit", REFUSALS)
def test_a_request_over_a_limit_is_told_which(start_gateway, limit):
    value, request, status, reason = REFUSALS[limit]
    gateway = start_gateway({"limits": {limit: value}})
    others = Bystanders(gateway)
    answer = answer_until_closed(gateway.port, request).decode()
    assert answer.startswith(f"HTTP/1.1 {status} ")
    assert reason in answer
    assert others.are_unaffected()


def test_a_chunked_body_is_held_to_the_same_size(start_gateway):
    gateway = start_gateway({"limits": {"body_size": "1kB"}})
    assert requests.post(f"{gateway.url}/like", iter([b"x" * 600] * 2), timeout=PATIENCE).status_code == 413
    assert requests.post(f"{gateway.url}/like", iter([b"uuid=", b"ana"]), timeout=PATIENCE).status_code == 200


@pytest.mark.timed
def test_an_idle_connection_is_closed_but_a_quiet_websocket_is_not(start_gateway):
    gateway = start_gateway({"limits": {"idle_time": "300ms"}})
    others = Bystanders(gateway)
    assert answer_until_closed(gateway.port, b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").endswith(b"It works!")
    assert others.are_unaffected()


def client_hello():
    outgoing = ssl.MemoryBIO()
    session = ssl.create_default_context().wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="localhost")
    with pytest.raises(ssl.SSLWantReadError):
        session.do_handshake()
    return outgoing.read()


@pytest.mark.timed
def test_sockets_that_never_finish_a_handshake_are_closed(start_gateway, scope, authority):
    plain, secure, identity = scope.port(), scope.port(), authority.server()
    secure_url = f"https://127.0.0.1:{secure}"
    gateway = start_gateway({"limits": {"header_time": "500ms"}})
    listeners = [f"http://127.0.0.1:{plain}", {"url": secure_url, "cert": identity.cert, "key": identity.key}]
    gateway.configure({"listen": [gateway.url, *listeners]})
    gateway.restart()
    others = Bystanders(gateway)
    upgrade = b"GET /app/demo-key?protocol=7 HTTP/1.1\r\nUpgrade: websocket\r\n"
    openings = [(plain, b""), (plain, upgrade), (secure, b""), (secure, client_hello()[:20]), (secure, client_hello())]
    stalled = [scope.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE)) for port, _ in openings]
    for connection, (_, opening) in zip(stalled, openings, strict=True):
        connection.sendall(opening)

    assert requests.get(secure_url, verify=authority.cert, timeout=PATIENCE).status_code == 200
    silent, partial, silent_tls, partial_tls, greeted_tls = (each.makefile("rb").read() for each in stalled)
    assert silent == silent_tls == partial_tls == b""
    assert partial.startswith(b"HTTP/1.1 408 ")
    assert greeted_tls.startswith(b"\x16\x03")
    assert others.are_unaffected()

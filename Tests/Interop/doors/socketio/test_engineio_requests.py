"""What other Engine.IO servers have been reported to get wrong, as raw requests to an echo or the gateway."""

import json
import socket
import time

import pytest
import requests
import websocket

from harness import PATIENCE, Echo


class Session:
    """Polls by hand. `query` is said only at the handshake."""

    def __init__(self, server, version=3, query="&b64=1", path="engine.io"):
        self.scope = server.scope
        self.url = f"http://127.0.0.1:{server.port}/{path}/?EIO={version}&transport=polling"
        self.opening = requests.get(self.url + query, timeout=PATIENCE)
        self.sid = json.loads(self.opening.content[self.opening.content.index(b"{") :])["sid"]
        self.url += f"&sid={self.sid}"

    def get(self):
        return requests.get(self.url, timeout=PATIENCE)

    def post(self, body):
        return requests.post(self.url, body.encode() if isinstance(body, str) else body, timeout=PATIENCE)

    def probe(self):
        link = websocket.create_connection(self.url.replace("http", "ws").replace("polling", "websocket"), PATIENCE)
        self.scope.callback(link.shutdown)
        link.send("2probe")
        assert link.recv() == "3probe"
        return link


@pytest.fixture
def echo(scope):
    return Echo(scope, "patient-engineio").start()


@pytest.mark.parametrize(
    ("posted", "echoed"),
    [
        pytest.param('23:42["chat message","🎉"]', '23:42["chat message","🎉"]', id="lengths are UTF-16 units"),
        pytest.param('12:42["m","Ã©"]', '11:42["m","é"]', id="1.x is decoded twice"),
        pytest.param('13:42["m","ééé"]', '13:42["m","ééé"]', id="2.x is decoded once"),
        pytest.param('9:42["m",1]1:2', '1:39:42["m",1]', id="a ping shares a post"),
        pytest.param("2:4a" * 50, "2:4a" * 50, id="fifty packets share a post"),
    ],
)
def test_a_text_payload_is_understood(echo, posted, echoed):
    session = Session(echo)
    assert session.post(posted).text == "ok"
    received = ""
    while len(received) < len(echoed):
        received += session.get().text
    assert received == echoed


@pytest.mark.parametrize(
    ("version", "query", "noop"),
    [(4, "", b"6"), (3, "&b64=1", b"1:6"), (3, "&t=1", b"\0\1\xff6"), (2, "", b"\0\1\xff6")],
)
def test_every_poll_during_an_upgrade_gets_a_noop_of_the_text_type(echo, version, query, noop):
    session = Session(echo, version, query)
    link = session.probe()
    assert [session.get().content, session.get().content] == [noop, noop]
    link.send("5")
    link.send("4hello")
    assert link.recv() == "4hello"
    assert session.get().status_code == 400


@pytest.mark.timed
def test_each_idle_session_is_kept_alive_in_its_own_direction(start_gateway):
    gateway = start_gateway({"socketio": {"ping_interval": "200ms", "ping_timeout": "800ms"}})
    url = f"ws://127.0.0.1:{gateway.port}/socket.io/?transport=websocket&EIO="
    old, silent, new = (websocket.create_connection(url + version, PATIENCE) for version in "334")
    for link in (old, silent, new):
        gateway.scope.callback(link.shutdown)
        assert link.recv().startswith("0")
    until = time.monotonic() + 1.3
    while time.monotonic() < until:
        assert new.recv() == "2"
        new.send("3")
        old.send("2")
        while (packet := old.recv()).startswith("4"):
            pass
        assert packet == "3"
    assert gateway.metric("engineio_sessions") == 2


def test_the_arduino_library_upgrades_on_the_connection_that_it_polled_on(scope, gateway):
    link = scope.enter_context(socket.create_connection(("127.0.0.1", gateway.port), PATIENCE))
    headers = "Host: gateway\r\nConnection: keep-alive\r\nOrigin: file://\r\nUser-Agent: arduino-WebSocket-Client"
    link.sendall(f"GET /socket.io/?EIO=3&transport=polling HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    reply = b""
    while not reply.endswith(b"}"):
        reply += link.recv(4096)
    # It searches a C string.
    sid = reply.split(b"\0")[0].split(b'"sid":"')[1].split(b'"')[0].decode()

    url = f"ws://gateway/socket.io/?EIO=3&transport=websocket&sid={sid}"
    board = websocket.create_connection(url, socket=link, origin="file://", subprotocols=["arduino"])
    assert board.subprotocol == "arduino"
    for packet in ["2probe", "5", "40/"]:
        board.send(packet)
    assert [board.recv(), board.recv()] == ["3probe", "40"]
    for packet in ['421["like"]', "2"]:
        board.send(packet)
    assert [board.recv(), board.recv()] == ['431[{"ok":true}]', "3"]


def test_a_session_is_unknown_to_another_gateway(start_gateway):
    first, second = start_gateway(), start_gateway()
    session = Session(first, path="socket.io")
    session.url = session.url.replace(first.url, second.url)
    response = session.get()
    assert (response.status_code, response.json()["code"]) == (400, 1)


def test_text_that_fails_the_second_decoding_is_decoded_once(echo):
    session = Session(echo, 2, "")
    assert session.post("3:4Ã(").text == "ok"
    assert session.get().content == b"\0\4\xff" + "4Ã(".encode()


def test_a_malformed_payload_ends_its_session_and_no_other(echo):
    session, other = Session(echo), Session(echo)
    assert session.post(b"2:4\xc3").json()["reason"] == "a payload is not UTF-8"
    assert session.get().json()["code"] == 1
    assert other.post("1:2").text == "ok"


@pytest.mark.parametrize(("query", "cause"), [("transport=polling&j=0", "JSONP"), ("transport=websocket", "Upgrade")])
def test_a_bad_request_names_its_cause_to_the_client_and_the_log(gateway, query, cause):
    answer = requests.get(f"{gateway.url}/socket.io/?EIO=3&{query}", timeout=PATIENCE)
    assert (answer.status_code, answer.json()["code"], answer.json()["message"]) == (400, 3, "Bad request")
    assert cause in answer.json()["reason"]
    gateway.expect_log(f"engine.io: refused a request .*{cause}")

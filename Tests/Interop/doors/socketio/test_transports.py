"""Engine.IO on the wire: the handshake, polling, the upgrade, CORS, the heartbeat and shutdown."""

import pytest
import requests
import socketio

from harness import PATIENCE, wait_until
from harness.engineio_wire import PollingSession, close_frame, open_websocket


def request(gateway, method, query, **headers):
    return requests.request(method, f"{gateway.url}/socket.io/?{query}", headers=headers, timeout=PATIENCE)


def test_the_handshake_has_the_five_fields(gateway):
    handshake = PollingSession(gateway).handshake
    assert len(handshake.pop("sid")) == 22
    assert handshake == {"upgrades": ["websocket"], "pingInterval": 25000, "pingTimeout": 20000, "maxPayload": 10**6}


def test_any_origin_is_echoed_on_answers_errors_and_preflights(gateway):
    for query, status in [("EIO=4&transport=polling", 200), ("EIO=4&transport=polling&sid=gone", 400)]:
        for origin in ["https://app.example", "null"]:
            response = request(gateway, "GET", query, Origin=origin)
            assert response.status_code == status
            assert response.headers["Access-Control-Allow-Origin"] == origin
            assert response.headers["Access-Control-Allow-Credentials"] == "true"
            assert response.headers["Vary"] == "Origin"

    asked = {"Origin": "https://app.example", "Access-Control-Request-Headers": "content-type,x-trace"}
    preflight = request(gateway, "OPTIONS", "EIO=4&transport=polling", **asked)
    assert preflight.status_code == 204
    assert preflight.headers["Access-Control-Allow-Origin"] == "https://app.example"
    assert preflight.headers["Access-Control-Allow-Headers"] == "content-type,x-trace"
    assert "POST" in preflight.headers["Access-Control-Allow-Methods"]


def test_a_second_poll_ends_the_session(gateway):
    session = PollingSession(gateway)
    first = session.hold()
    assert session.get().status_code == 400
    assert first.getresponse().read() == b"1"
    assert session.get().json() == {"code": 1, "message": "Session ID unknown"}


def test_one_post_may_hold_many_packets(gateway):
    session = PollingSession(gateway)
    session.enter()
    assert session.post(*(f'42{number}["like"]' for number in range(50))).text == "ok"
    answers = []
    while len(answers) < 50:
        answers += session.poll()
    assert answers == [f'43{number}[{{"ok":true}}]' for number in range(50)]


def test_an_oversize_post_is_refused_and_the_session_lives(gateway):
    session = PollingSession(gateway)
    assert session.post("4" + "x" * 10**6).status_code == 413
    assert session.enter()


def test_a_malformed_packet_ends_its_session_with_the_cause(gateway):
    session = PollingSession(gateway)
    assert session.post("abc").json()["reason"] == "an Engine.IO packet has an unknown type"
    assert session.get().status_code == 400

    socket = open_websocket(gateway)
    socket.send('42["like"]')
    assert close_frame(socket) == (1008, "an event came before its namespace was entered")


def test_an_upgrade_in_a_busy_room_loses_and_repeats_nothing(broker, gateway):
    session = PollingSession(gateway)
    session.enter()
    held = session.hold()
    socket = session.websocket()
    socket.send("2probe")
    assert socket.recv() == "3probe"
    assert held.getresponse().read() == b"6"
    assert session.poll() == ["6"]

    broker.publish("live/lobby/like/before")
    gateway.settle()
    socket.send("5")
    assert socket.recv() == '42["like",{"uuid":"before"}]'

    assert session.get().json()["code"] == 3
    assert close_frame(session.websocket()) == (1008, "the session has a WebSocket")
    broker.publish("live/lobby/like/after")
    assert socket.recv() == '42["like",{"uuid":"after"}]'


def test_an_abandoned_upgrade_leaves_polling_alive(broker, gateway):
    session = PollingSession(gateway)
    session.enter()
    socket = session.websocket()
    socket.send("2probe")
    socket.recv()
    socket.close()
    broker.publish("live/lobby/like/van12")
    wait_until(lambda: session.poll() == ['42["like",{"uuid":"van12"}]'], "the like")


@pytest.mark.timed
def test_a_silent_client_is_dropped_and_those_that_answer_pings_stay(start_gateway):
    gateway = start_gateway({"socketio": {"ping_interval": 0.1, "ping_timeout": 1}})
    apps = [gateway.socketio_app(transports=[transport]) for transport in ("polling", "websocket")]
    silent = PollingSession(gateway)
    silent.post("40")
    user = apps[1].expect("join").data
    for app in apps:
        app.expect("disappear", user)
        assert len(app.call("members")) == 2


@pytest.mark.parametrize("transport", ["polling", "websocket"])
def test_a_client_comes_back_by_itself_after_a_restart(scope, gateway, transport):
    client = socketio.Client(
        reconnection_delay=0.1, reconnection_delay_max=0.1, randomization_factor=0, handle_sigint=False
    )
    scope.callback(client.shutdown)
    connects = []
    client.on("connect", lambda: connects.append(client.get_sid()))
    client.connect(gateway.url, transports=[transport], wait_timeout=PATIENCE)
    gateway.restart()
    wait_until(lambda: len(connects) == 2, "the client to reconnect")
    assert connects[0] != connects[1]

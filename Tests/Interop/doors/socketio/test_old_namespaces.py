"""What Socket.IO 1 and 2 need above Engine.IO, packet by packet."""

import json

import pytest
import websocket

from harness.waiting import PATIENCE


def old_client(gateway, query=""):
    """A WebSocket that is past its handshake, and its session id."""
    url = f"ws://127.0.0.1:{gateway.port}/socket.io/?EIO=3&transport=websocket{query}"
    socket = websocket.create_connection(url, timeout=PATIENCE)
    gateway.scope.callback(socket.shutdown)
    return socket, json.loads(socket.recv()[1:])["sid"]


def test_it_enters_unasked_under_a_public_id_and_reads_ascii(gateway, broker):
    app = gateway.socketio_app("ana")
    socket, session = old_client(gateway)
    assert socket.recv() == "40"
    assert app.expect("join").data != session

    socket.send("40/")
    broker.publish("live/lobby/reaction/van12", "🎉")
    assert socket.recv() == r'42["reaction",{"user":"van12","emoji":"\ud83c\udf89"}]'


def test_it_gets_the_positions_again_after_its_first_location(gateway, broker):
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    gateway.settle()
    socket, _ = old_client(gateway)
    assert [socket.recv(), socket.recv()] == ["40", '42["update","van12:1,2"]']
    socket.send('420["location","3,4"]')
    socket.send('421["location","5,6"]')
    assert [socket.recv() for _ in range(3)] == ['42["update","van12:1,2"]', '430[{"ok":true}]', '431[{"ok":true}]']


def test_a_namespace_takes_its_token_from_its_query(gateway):
    socket, _ = old_client(gateway)
    assert socket.recv() == "40"
    socket.send("40/ops")
    assert socket.recv() == '44/ops,"this room needs a token"'
    socket.send(f"40/ops?token={gateway.socketio_token('ana', 'ops')},")
    assert socket.recv() == "40/ops,"


def test_on_its_way_to_another_room_it_neither_hears_nor_speaks_in_the_main_one(gateway, broker):
    socket, _ = old_client(gateway, f"&token={gateway.socketio_token('ana', 'ops')}")
    assert socket.recv() == "40"
    broker.publish("live/lobby/like/van12")
    gateway.settle()
    socket.send('42["like"]')
    socket.send('420["members"]')
    socket.send("40/ops")
    cause = "the token is for another room"
    assert [socket.recv() for _ in range(3)] == [f'44"{cause}"', f'430[{{"error":"{cause}"}}]', "40/ops,"]


def test_a_token_that_no_room_would_take_is_refused_at_once(gateway):
    socket, _ = old_client(gateway, "&token=nonsense")
    assert socket.recv() == '44"the token is not a JWT"'


@pytest.mark.timed
def test_passing_through_gives_no_right_to_stay(start_gateway):
    gateway = start_gateway({"socketio": {"connect_timeout": "200ms"}})
    socket, _ = old_client(gateway, f"&token={gateway.socketio_token('ana', 'ops')}")
    assert socket.recv() == "40"
    assert b"not put to use" in socket.recv_frame().data

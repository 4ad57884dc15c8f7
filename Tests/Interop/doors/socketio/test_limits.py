"""A session costs memory without a connection, so sessions and their queues are bounded."""

import pytest
import requests

from harness import PATIENCE
from harness.engineio_wire import PollingSession, close_frame, open_websocket

TOO_SLOW = "the client does not read fast enough"


def send_likes(watcher, gateway, count):
    for _ in range(count):
        watcher.publish("live/lobby/like/van12", {"data": {"padding": "x" * 10_000}})
    gateway.settle()


def test_a_client_that_stops_polling_is_dismissed_and_told_why(watcher, start_gateway):
    gateway = start_gateway({"limits": {"send_queue": 100_000}})
    app = gateway.socketio_app()
    session = PollingSession(gateway)
    user = session.enter()
    send_likes(watcher, gateway, 11)
    app.expect("disappear", user)
    assert session.get().json()["reason"] == TOO_SLOW
    assert [event.name for event in app.rest()].count("like") == 11
    assert gateway.metric("engineio_queue_bytes") == 0


def test_when_all_queues_together_are_full_the_longest_goes(watcher, start_gateway):
    gateway = start_gateway({"limits": {"send_queue": 100_000, "total_send_queue": 100_000}})
    slow, brisk = PollingSession(gateway), PollingSession(gateway)
    slow.enter()
    send_likes(watcher, gateway, 7)
    brisk.enter()
    send_likes(watcher, gateway, 2)
    assert slow.get().json()["reason"] == TOO_SLOW
    assert sum(packet.startswith('42["like"') for packet in brisk.poll()) == 2


def test_polling_sessions_count_against_the_connection_limit(start_gateway):
    gateway = start_gateway({"limits": {"connections": 10}})
    sessions = [PollingSession(gateway) for _ in range(10)]
    assert requests.get(f"{gateway.url}/socket.io/?EIO=4&transport=polling", timeout=PATIENCE).status_code == 503
    sessions[0].post("1")
    assert PollingSession(gateway).enter()


@pytest.mark.timed
def test_a_session_that_enters_no_namespace_is_ended(start_gateway):
    gateway = start_gateway({"socketio": {"connect_timeout": 0.5}})
    app = gateway.socketio_app()
    assert close_frame(open_websocket(gateway)) == (1008, "the session was not put to use in time")
    assert app.call("like") == {"ok": True}

"""A newcomer is told a room's positions no faster than it reads."""

import json

import websocket

from harness import PATIENCE, wait_until
from harness.engineio_wire import PollingSession
from harness.flood import flood


def locate(gateway, users, fix):
    flood(gateway.broker.port, [(f"live/lobby/location/{user}", fix) for user in users], qos=0)
    wait_until(lambda: gateway.metric("positions") == len(users), "the positions")


def test_a_welcome_waits_for_a_websocket_and_brings_back_nothing_that_has_changed_since(scope, broker, start_gateway):
    gateway = start_gateway({"limits": {"send_queue": "512KiB"}, "outputs": None})
    users = [f"van{number}" for number in range(1000)]
    # Together more than the kernel's buffers take.
    locate(gateway, users, json.dumps({"lat": 1, "lon": 2, "data": {"note": "x" * 10_000}}))
    url = f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7"
    app = websocket.create_connection(url, timeout=PATIENCE, skip_utf8_validation=True)
    scope.callback(app.shutdown)
    socket_id = json.loads(json.loads(app.recv())["data"])["socket_id"]
    auth = gateway.pusher_server().authenticate("presence-chat", socket_id, {"user_id": "ana"})
    app.send(json.dumps({"event": "pusher:subscribe", "data": {"channel": "presence-chat", **auth}}))
    assert "subscription_succeeded" in app.recv()
    gateway.settle()

    moved = users[::10]
    flood(broker.port, [(f"live/lobby/location/{user}", "3,4") for user in moved])
    gateway.settle()

    expected, seen = dict.fromkeys(users, 1) | dict.fromkeys(moved, 3), {}
    while seen != expected:
        frame = json.loads(app.recv())
        if frame["event"] == "client-location":
            data = json.loads(frame["data"]) if isinstance(frame["data"], str) else frame["data"]
            assert data["lat"] >= seen.get(frame["user_id"], 0)
            seen[frame["user_id"]] = data["lat"]


def test_a_welcome_waits_for_each_poll(start_gateway):
    gateway = start_gateway({"limits": {"send_queue": "512KiB"}, "outputs": None})
    users = [f"van{number:0120}" for number in range(5000)]
    locate(gateway, users, "1,2")
    session = PollingSession(gateway)
    session.post("40")
    gateway.settle()

    updates = []
    while len(updates) < len(users):
        updates += [packet for packet in session.poll() if packet.startswith('42["update"')]
    assert sorted(updates) == [f'42["update","{user}:1,2"]' for user in users]


def test_a_welcome_fits_a_small_send_queue(start_gateway):
    gateway = start_gateway({"limits": {"send_queue": "128KiB"}, "outputs": None})
    users = [f"van{number:0120}" for number in range(2000)]
    locate(gateway, users, "1,2")
    session = PollingSession(gateway)
    session.post("40")
    gateway.settle()

    updates = 0
    while updates < len(users):
        updates += sum(packet.startswith('42["update"') for packet in session.poll())

"""Constant joining and leaving costs nothing that is not given back. `SOAK_SECONDS` sets the length."""

import itertools
import os
import re
import time
from collections import deque
from pathlib import Path
from statistics import median

import pytest
import requests

from harness import PATIENCE, wait_until
from harness.engineio_wire import PollingSession, open_websocket

SECONDS = float(os.environ.get("SOAK_SECONDS", 600))
YEAR = 365 * 24 * 3600
ROUNDS_PER_SECOND = 5
ROUNDS_STAYED = 10
# A leak of 100 bytes a visit would pass this in the second half of a full run.
GROWTH_ALLOWED_KIB = 512
GAUGES = ["members", "positions", "rooms", "member_wills", "connections", "pusher_channels", "engineio_sessions"]


def resident_kib(gateway):
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{gateway.pid}/status").read_text())[1])


def descriptors(gateway):
    return len(os.listdir(f"/proc/{gateway.pid}/fd"))


def pusher_visit(gateway, user, room, politely):
    app = gateway.pusher_app("likes")
    app.join(user, f"presence-room-{room}")
    app.send("client-location", {"lat": 52.37, "lon": 4.89}, f"presence-room-{room}")
    requests.post(f"{gateway.url}/like", {"uuid": user}, timeout=PATIENCE)
    app.expect("like", {"uuid": user})
    return app.close if politely else app.drop


def socketio_visit(gateway, user, room, politely):
    socket = open_websocket(gateway, f"&token={gateway.socketio_token(user, room)}")
    for packet in (f"40/{room},", f'42/{room},["location","52.37,4.89"]', f'42/{room},1["like"]'):
        socket.send(packet)
    while socket.recv() != f'43/{room},1[{{"ok":true}}]':
        pass
    return socket.close if politely else socket.shutdown


def polling_visit(gateway):
    session = PollingSession(gateway)
    session.enter()
    session.post('42["location","52.37,4.89"]', '42["like"]')
    return lambda: session.post("1")


def device_visit(devices, user, room):
    state = {f"live/{room}/presence/{user}": "online", f"live/{room}/location/{user}": "52.37,4.89"}
    for topic, payload in state.items():
        devices.publish(topic, payload, retain=True)
    devices.publish(f"live/{room}/like/{user}", {"event_id": user})
    return lambda: [devices.publish(topic, "", retain=True) for topic in state]


@pytest.mark.slow
@pytest.mark.timeout(SECONDS + 120)
def test_constant_joining_and_leaving_ends_with_flat_memory_and_descriptors(broker, start_gateway):
    gateway = start_gateway(env={"GANGWAY_UPTIME": str(YEAR)})
    devices = broker.watch()
    wait_until(lambda: "live/_status" in broker.retained("live/_status"), "the gateway to lead")
    gateway.settle()
    descriptors_before = descriptors(gateway)
    staying, samples, start = deque(), [], time.monotonic()

    # No user or room ever comes twice, so whatever is kept by name grows.
    for number in itertools.count():
        if time.monotonic() > start + SECONDS:
            break
        room, politely = f"room{number // 4}", number % 2 == 0
        staying.append(
            [
                pusher_visit(gateway, f"ana{number}", room, politely),
                socketio_visit(gateway, f"ben{number}", room, politely),
                polling_visit(gateway),
                device_visit(devices, f"van{number}", room),
            ]
        )
        if len(staying) > ROUNDS_STAYED:
            for leave in staying.popleft():
                leave()
        samples.append((resident_kib(gateway), descriptors(gateway)))
        time.sleep(max(0, start + number / ROUNDS_PER_SECOND - time.monotonic()))
    for leave in itertools.chain(*staying):
        leave()

    tenths = [samples[len(samples) * tenth // 10 : len(samples) * (tenth + 1) // 10] for tenth in range(10)]
    memory, open_files = ([median(sample[column] for sample in tenth) for tenth in tenths] for column in (0, 1))
    print(f"{4 * len(samples)} visits; by tenths, KiB {memory} and descriptors {open_files}; idle {descriptors_before}")
    for name in GAUGES:
        wait_until(lambda name=name: gateway.metric(name) == 0, f"{name} to be 0")
    wait_until(lambda: descriptors(gateway) <= descriptors_before, "every descriptor to be closed")
    assert memory[-1] - memory[4] < GROWTH_ALLOWED_KIB
    assert broker.retained("live/+/presence/#") == broker.retained("live/+/location/#") == {}
    assert (gateway.metric("mqtt_connects_total"), gateway.metric("mqtt_unsent_total")) == (1, 0)

"""Bulk work, a busy room and a stalled log hold up nothing else on the way out."""

import os

import pytest

from harness import Bystanders, Gateway, wait_until
from harness.flood import flood

DEVICES = 1000


@pytest.mark.parametrize("is_running", [False, True], ids=["at the start", "while running"])
def test_discovery_of_many_devices_fits_a_small_outbox(broker, is_running):
    gateway = Gateway(broker, {"homeassistant": {"rooms": ["lobby"]}, "limits": {"outbox": "256KiB"}, "outputs": None})
    watcher = broker.watch("homeassistant/binary_sensor/+/+/config")
    if is_running:
        gateway.start()
    flood(broker.port, [(f"live/lobby/presence/van{number}", "online") for number in range(DEVICES)], retain=True)
    if not is_running:
        gateway.start()
    announced = set()

    while len(announced) < DEVICES:
        announced.add(watcher.inbox.next().topic)
        if len(announced) % 100 == 1:
            gateway.pusher_server().trigger("news", "tick", "1")

    assert gateway.metric("mqtt_unsent_total") == 0


def test_a_busy_room_leaves_room_in_the_outbox_for_a_quiet_one(broker, start_gateway):
    gateway = start_gateway({"limits": {"outbox": "1MiB", "messages_per_second": 10_000}, "outputs": None})
    busy, quiet = gateway.socketio_app("ana", "attic"), gateway.socketio_app("ben")
    listener = gateway.pusher_app("likes")

    broker.pause()
    for size in (30_000, 1000, 1):
        for _ in range(100):
            busy.emit("like", {"note": "x" * size})
    busy.call("members")
    for number in range(5):
        quiet.emit("like", {"number": number})
    quiet.call("members")
    broker.resume()

    for number in range(5):
        listener.expect("like", {"uuid": "ben", "number": number})
    assert gateway.metric("mqtt_connects_total") == 1


@pytest.mark.timed
def test_a_reaction_with_a_type_is_sampled_in_a_crowd(start_gateway):
    gateway = start_gateway({"rooms": {"lobby": {"crowd": {"rate": 5}}}})
    sender, listener = gateway.pusher_app(), gateway.pusher_app()
    sender.join("ana")
    listener.join("ben")
    for _ in range(100):
        sender.send("client-reaction", {"type": "fire"}, "presence-chat")
    sender.send("client-last", {}, "presence-chat")

    listener.expect("client-last")
    listener.expect("client-reaction")
    assert sum(event.name == "client-reaction" for event in listener.rest()) <= 10


def test_a_log_that_nobody_reads_is_dropped_and_counted(scope, broker):
    path = scope.path("stderr")
    os.mkfifo(path)
    pipe = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    scope.callback(os.close, pipe)
    gateway = Gateway(broker)
    gateway.command[:0] = ["sh", "-c", 'exec "$@" 2>"$0"', str(path)]
    others = Bystanders(gateway.start())
    for size in (4096, 1):
        with pytest.raises(BlockingIOError):
            while True:
                os.write(pipe, b"\n" * size)

    gateway.settle()

    assert others.are_unaffected()
    assert gateway.metric("log_lines_dropped_total") >= 1
    os.read(pipe, 1 << 20)
    gateway.settle()
    assert b"lines were dropped" in os.read(pipe, 1 << 20)


def test_turns_are_counted_in_a_histogram(gateway):
    wait_until(lambda: gateway.metric("turn_seconds_count") > 0, "a turn")
    count = gateway.metric("turn_seconds_count")
    assert gateway.metric("turn_seconds_bucket", le="+Inf") >= count

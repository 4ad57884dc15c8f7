"""A gateway that is told to stop leaves the rest to the next leader, and sends its apps away gradually."""

import threading
import time
from signal import SIGTERM

import pytest

from harness import wait_until
from harness.crowd import Crowd
from harness.faults import leader_of
from harness.stream import lobby, totals_reach
from harness.webhooks import WebhookReceiver


@pytest.mark.timed
def test_nothing_is_lost_or_repeated_when_each_leader_stops_in_turn(scope, broker, start_gateway):
    receiver = WebhookReceiver(scope)
    config = lobby(totals=True) | {
        "inputs": [{"topic": "buttons/{user}", "signal": "like", "room": "lobby"}],
        "outputs": [{"topic": "lamp", "format": "socketio", "signals": ["like"]}],
        "pusher": {"webhooks": [{"url": receiver.url, "events": ["client_event"], "batch": True}]},
    }
    first, second, third = (start_gateway(config) for _ in range(3))
    assert leader_of(first, second, third) is first
    app, device = third.pusher_app("private-a"), broker.watch()
    lamp, stats, status = (broker.watch(topic) for topic in ("lamp", "live/lobby/stats", "live/_status"))
    sent, is_over = [], threading.Event()

    def send():
        while not is_over.wait(0.01):
            sent.append(number := str(len(sent)))
            device.publish(f"buttons/b{number}", "1")
            device.publish(f"live/lobby/like/d{number}")
            app.send("client-note", number, "private-a")

    sender = threading.Thread(target=send)
    sender.start()
    try:
        for leader in (first, second):
            time.sleep(0.5)
            assert leader.stop() == 0 and leader.log_lines("leaving the lead to another gateway")
        time.sleep(0.5)
    finally:
        is_over.set()
        sender.join()

    assert totals_reach(third, 2 * len(sent))["likes"] == 2 * len(sent)
    assert sorted(message.json[1]["uuid"] for message in lamp.rest()) == sorted(a + n for a in "bd" for n in sent)
    assert sorted(event["data"] for event in receiver.next(len(sent))) == sorted(sent)
    counted = 0
    while counted < 2 * len(sent):
        counted += stats.inbox.next().json["likes"]
    assert counted == 2 * len(sent)
    assert {message.text for message in status.rest()} == {"online"}


def test_a_departure_that_was_waiting_is_told_once(scope, start_gateway):
    receiver = WebhookReceiver(scope)
    config = {"pusher": {"webhooks": [{"url": receiver.url, "events": ["member_added", "member_removed"]}]}}
    first, second = start_gateway(config), start_gateway(config)
    leader_of(first, second)
    app = second.pusher_app()
    app.join("ana")
    app.close()
    assert first.stop() == 0
    told = [receiver.events.next(timeout=20) for _ in range(2)]
    second.pusher_app().join("last")
    assert [(event["name"], event["user_id"]) for event in told + receiver.next(1)] == [
        ("member_added", "ana"),
        ("member_removed", "ana"),
        ("member_added", "last"),
    ]


def test_queued_webhooks_are_sent_before_it_exits(scope, start_gateway):
    receiver = WebhookReceiver(scope)
    receiver.answering.clear()
    gateway = start_gateway({"pusher": {"webhooks": [receiver.url]}})
    app = gateway.pusher_app("a", "b", "c")
    gateway.settle()
    gateway.signal(SIGTERM)
    assert app.expect_close() == 4100
    receiver.answering.set()
    assert gateway.wait() == 0
    assert [event["channel"] for event in receiver.next(3)] == ["a", "b", "c"]


@pytest.mark.timed
def test_sockets_are_closed_evenly_over_the_second_half_of_the_drain(start_gateway):
    gateway = start_gateway({"shutdown": {"drain": "4s"}})
    crowd = Crowd(gateway)
    crowd.connect(100)
    start = time.monotonic()
    gateway.signal(SIGTERM)
    for remaining, earliest in [(99, 2), (50, 2.9), (0, 3.9)]:
        wait_until(lambda remaining=remaining: crowd.open_count <= remaining, "sockets to close")
        assert time.monotonic() - start >= earliest
    assert gateway.wait() == 0

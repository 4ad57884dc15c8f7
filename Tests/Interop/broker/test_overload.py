"""A broker that is away, that has more than it will send, or that says no."""

import json
import threading
import time
from pathlib import Path

import pytest
import requests

from harness import Broker, Gateway
from harness.flood import flood
from harness.waiting import wait_until

QUIET = {"outputs": None}


def retain_devices(broker, count, qos=1, padding=0):
    claim = json.dumps({"online": True, "name": "x" * padding}) if padding else "online"
    flood(broker.port, ((f"live/fleet/presence/van{number}", claim) for number in range(count)), retain=True, qos=qos)


def resident_megabytes(process):
    return int(Path(f"/proc/{process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def loaded_gateway(broker):
    gateway = Gateway(broker, QUIET).start(ready=False)
    gateway.wait_until_ready(timeout=100)
    return gateway


@pytest.mark.parametrize("qos", [0, 1])
def test_20000_retained_devices_load_whole_from_a_default_broker(broker, qos):
    retain_devices(broker, 20_000, qos)
    gateway = loaded_gateway(broker)
    assert (gateway.metric("members"), gateway.metric("roster_complete")) == (20_000, 1)


@pytest.mark.slow
@pytest.mark.timeout(180)
@pytest.mark.parametrize("qos", [0, 1])
def test_100000_retained_devices_load_whole_with_the_recommended_settings(scope, qos):
    broker = Broker(scope, "set_tcp_nodelay true\nmax_queued_messages 1000000").start()
    retain_devices(broker, 100_000, qos)
    gateway = loaded_gateway(broker)
    assert (gateway.metric("members"), gateway.metric("roster_complete")) == (100_000, 1)


@pytest.mark.timeout(180)
@pytest.mark.parametrize("qos", [pytest.param(0, marks=pytest.mark.slow), 1])
def test_a_replay_that_is_cut_short_is_reported_and_the_gateway_serves(broker, qos):
    retain_devices(broker, 6000, qos, padding=20_000)
    gateway = Gateway(broker, QUIET).start(ready=False)

    def is_ready_after_a_stall():
        # At QoS 0 nothing is dropped for a reader that keeps up with the broker.
        if qos == 0:
            gateway.pause()
            time.sleep(0.2)
            gateway.resume()
            time.sleep(0.02)
        return gateway.log_lines("this gateway leads")

    wait_until(is_ready_after_a_stall, "the load to end", 100)

    assert 1000 <= gateway.metric("members") < 6000
    assert gateway.metric("roster_complete") == 0
    assert "incomplete" in gateway.admin("/readyz").text
    gateway.expect_log("roster is incomplete.*max_queued_messages")
    app = gateway.pusher_app("likes")
    broker.publish("live/lobby/like/ana")
    app.expect("like", {"uuid": "ana"})


def test_dropped_messages_are_counted_and_what_they_said_is_recovered(broker, start_gateway):
    gateway = start_gateway(QUIET)
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    app = gateway.pusher_app()
    assert "van12" in app.join("ana")

    gateway.pause()
    flood(broker.port, [("live/storm/like", "x" * 5000)] * 5000 + [("live/storm/like", "")] * 10)
    broker.publish("live/lobby/presence/van12", "", retain=True)
    gateway.resume()

    # The next heartbeat shows the gap, and absence counts 5 s after the load.
    app.expect("pusher_internal:member_removed", {"user_id": "van12"}, timeout=20)
    gateway.expect_log(r"dropped \d+ messages for us.*max_queued_messages")
    likes = gateway.metric("signals_total", signal="like")
    assert likes < 5010 <= likes + gateway.metric("mqtt_dropped_by_broker_total")
    assert gateway.metric("mqtt_connects_total") == 1


@pytest.mark.slow
@pytest.mark.timeout(180)
def test_a_storm_gets_no_healthy_run_declared_dead(broker, start_gateway):
    gateways = [start_gateway(QUIET), start_gateway(QUIET)]
    apps = [gateway.pusher_app() for gateway in gateways]
    for app, user in zip(apps, ("ana", "ben"), strict=True):
        app.join(user)
    apps[0].expect("pusher_internal:member_added")

    end = time.monotonic() + 35

    def storm():
        while time.monotonic() < end:
            flood(broker.port, [("live/storm/like", json.dumps({"filler": [1] * 500}))] * 20_000)

    storms = [threading.Thread(target=storm) for _ in range(2)]
    for thread in storms:
        thread.start()
    for thread in storms:
        thread.join()

    for gateway, app in zip(gateways, apps, strict=True):
        wait_until(lambda gateway=gateway: gateway.metric("roster_complete"), "the backlog to clear", 60)
        assert gateway.metric("mqtt_dropped_by_broker_total") > 0
        assert (gateway.metric("mqtt_connects_total"), gateway.metric("runs_timed_out_total")) == (1, 0)
        assert app.rest() == []


def test_a_denied_publish_is_answered_logged_and_counted(scope):
    acl = scope.file("acl", "topic readwrite #\ntopic readwrite $harness/#\ntopic deny live/lobby/like/#\n")
    gateway = Gateway(Broker(scope, f"acl_file {acl}").start()).start()

    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 503

    gateway.expect_log("live/lobby/like/ana.*ACL denied.*readwrite")
    assert gateway.metric("mqtt_unsent_total", reason="denied") == 1
    assert gateway.ready


def test_with_the_broker_away_sockets_stay_and_what_waits_is_bounded(broker, start_gateway):
    gateway = start_gateway({"limits": {"outbox": "100kB", "messages_per_second": 100_000}})
    app = gateway.pusher_app("private-notes")
    broker.kill()
    wait_until(lambda: not gateway.ready, "the gateway to notice")
    before = resident_megabytes(gateway)

    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 503
    for _ in range(2000):
        app.send("client-note", "x" * 5000, "private-notes")
    app.send("pusher:ping", {})
    app.expect("pusher:pong")

    assert 1950 < gateway.metric("mqtt_unsent_total", reason="overflow") < 2000
    assert gateway.metric("outbox_bytes") <= 100_000
    assert resident_megabytes(gateway) - before < 5
    gateway.expect_log("outbox is full")


@pytest.mark.slow
def test_what_waited_ten_seconds_for_the_broker_is_dropped_and_counted(broker, gateway):
    app = gateway.socketio_app()
    broker.kill()
    wait_until(lambda: not gateway.ready, "the gateway to notice")
    app.emit("like")

    wait_until(lambda: gateway.metric("mqtt_unsent_total", reason="expired") == 1, "the like to expire", 15)
    gateway.expect_log("dropped a message on live/lobby/like/")


def test_a_broker_that_is_full_is_named_and_members_still_join(scope):
    broker = Broker(scope, "max_connections 3").start()
    gateway = Gateway(broker).start()

    rosters = [gateway.pusher_app().join(user) for user in ("ana", "ben", "cy")]

    assert set(rosters[-1]) == {"ana", "ben", "cy"}
    gateway.expect_log("no connection for a member's will.*max_connections")

"""What is sent while nobody leads waits in a session on the broker, and the next leader deals with it."""

import time
from signal import SIGCONT, SIGSTOP

import pytest
from paho.mqtt.client import CallbackAPIVersion, Client, MQTTProtocolVersion

from harness import Broker, Gateway, wait_until
from harness.faults import SavingBroker, leader_of, run_of, within
from harness.flood import flood
from harness.stream import lobby, totals_reach

DEPOT = {"depot": {"lat": 1, "lon": 1, "radius": 500}}
BUTTONS = {"topic": "buttons/{user}", "signal": "like", "room": "lobby"}
TRACKERS = {"topic": "trackers/{user}", "signal": "location", "room": "lobby"}
EVENTS = {"topic": "events", "signals": ["like", "location", "zone"]}
SESSION = "live/_gateways/_tables/sessions/mqtt"


def record(broker):
    return broker.retained(SESSION)[SESSION].json


def told(messages, user):
    """Each event about a user, in a word."""
    events = [message.json for message in messages if message.json["user"] == user]
    assert all(event["time"] for event in events)
    assert len({event["event_id"] for event in events}) == len(events)
    return [event.get("inside", event.get("lat", event["signal"])) for event in events]


@pytest.mark.parametrize("end", [Gateway.stop, Gateway.kill])
def test_likes_fixes_and_crossings_wait_for_the_next_gateway(broker, watcher, start_gateway, end):
    gateway = start_gateway(lobby(totals=True, zones=DEPOT) | {"inputs": [BUTTONS, TRACKERS], "outputs": [EVENTS]})
    events = broker.watch("events")
    end(gateway)
    for latitude in (2, 1, 3, 1):
        watcher.publish("live/lobby/location/van", f"{latitude},1", retain=True)
        watcher.publish("trackers/bus", f"{latitude},1", retain=True)
        watcher.publish("live/lobby/like/ana")
        watcher.publish("buttons/door", "1")
    gateway.start()
    assert totals_reach(gateway, 8)["likes"] == 8
    gateway.settle()
    heard = events.rest()
    for user in ("van", "bus"):
        words = told(heard, user)
        assert [word for word in words if isinstance(word, bool)] == [True, False, True]
        assert [word for word in words if not isinstance(word, bool)] == [2, 1, 3, 1]
    assert told(heard, "ana") == told(heard, "door") == ["like"] * 4
    assert gateway.metric("sessions_lost_total") == gateway.metric("session_messages_lost_total") == 0


def test_a_late_fix_at_the_head_of_a_backlog_ends_no_visit(broker, watcher, start_gateway):
    gateway = start_gateway(lobby(zones=DEPOT) | {"outputs": [{"topic": "events", "signals": ["zone"]}]})
    now = int(time.time())
    watcher.publish("live/lobby/location/van", {"lat": 1, "lon": 1, "time": now}, retain=True)
    gateway.settle()
    gateway.kill()
    events = broker.watch("events")
    watcher.publish("live/lobby/location/van", {"lat": 2, "lon": 1, "time": now - 600}, retain=True)
    watcher.publish("live/lobby/location/van", {"lat": 1, "lon": 1, "time": now + 1}, retain=True)
    gateway.start().settle()
    assert events.rest() == []


def test_what_is_refused_in_a_backlog_is_reported(broker, gateway):
    gateway.configure(lobby(zones=DEPOT))
    gateway.restart()
    gateway.stop()
    broker.publish("live/lobby/location/van", '{"a":')
    errors = broker.watch("live/_errors")
    gateway.start()
    errors.expect("live/_errors", topic="live/lobby/location/van")


def test_a_batch_is_not_acknowledged_before_the_broker_has_what_it_caused(scope):
    """This rests on libmosquitto's writing nothing by itself once it is told of threads."""
    broker = Broker(scope, "log_type all").start()
    gateway = Gateway(broker, {"inputs": [BUTTONS]}).start()
    gateway.settle()
    before = len(broker.log)
    broker.publish("buttons/door", "1")
    acknowledgement = f"Received PUBACK from {record(broker)['client_id']}"
    log = wait_until(lambda: acknowledgement in broker.log[before:] and broker.log[before:], "the acknowledgement")
    assert log.index("'live/lobby/like/door'") < log.index(acknowledgement)


@pytest.mark.parametrize("will", ["offline", ""])
def test_a_van_that_left_meanwhile_loses_its_pin_and_is_remembered(broker, watcher, start_gateway, will):
    room = lobby(zones=DEPOT, presence={"remember": "1h"})
    gateway = start_gateway(room | {"outputs": [{"topic": "events", "signals": ["presence", "zone"]}]})
    watcher.publish("live/lobby/presence/van", "online", retain=True)
    watcher.publish("live/lobby/location/van", "1,1", retain=True)
    gateway.settle()
    gateway.stop()
    watcher.publish("live/lobby/presence/van", will, retain=True)
    events = broker.watch("events", "live/lobby/seen/van")
    gateway.start()
    events.expect("events", online=False)
    assert broker.retained("live/lobby/zone/#"), "a van that is parked in the depot is still in it"
    assert events.expect("live/lobby/seen/van").json["position"]["lat"] == 1
    assert gateway.metric("positions") == 0

    gateway.stop()
    watcher.publish("live/lobby/presence/van", "online", retain=True)
    gateway.start()
    assert gateway.metric("positions") == 0


@pytest.mark.timed
@pytest.mark.parametrize("topic", ["live/lobby/like/ana", "buttons/ana"])
@pytest.mark.parametrize("fault", ["freeze", "restart"])
def test_what_has_waited_is_not_charged_as_one_burst(watcher, start_gateway, topic, fault):
    gateway = start_gateway(lobby(totals=True, reactions={"per_user": 5}) | {"inputs": [BUTTONS]})
    if fault == "freeze":
        gateway.signal(SIGSTOP)
    else:
        gateway.stop()
    for _ in range(12):
        watcher.publish(topic, "1")
        time.sleep(0.25)
    if fault == "freeze":
        gateway.signal(SIGCONT)
    else:
        gateway.start()
    assert totals_reach(gateway, 12)["likes"] == 12


def test_a_backlog_is_no_way_round_a_rate(broker, start_gateway):
    gateway = start_gateway(lobby(totals=True, reactions={"per_user": 2}))
    stopped = time.monotonic()
    gateway.stop()
    flood(broker.port, [("live/lobby/like/troll", "")] * 500)
    gateway.start().settle()
    assert totals_reach(gateway, 1)["likes"] <= 2 * 2 * (time.monotonic() - stopped + 1)


@pytest.mark.slow
def test_an_old_backlog_of_an_input_is_counted_and_not_shown_or_taken_for_fresh(broker, watcher, start_gateway):
    gateway = start_gateway(lobby(totals=True) | {"inputs": [BUTTONS, TRACKERS]})
    gateway.kill()
    watcher.publish("buttons/door", "1")
    watcher.publish("trackers/bus", "1,1")
    time.sleep(11)
    relayed = broker.watch("live/lobby/like/door", "live/lobby/location/bus")
    gateway.start()
    assert totals_reach(gateway, 1)["likes"] == 1
    assert gateway.metric("signals_total", signal="like") == 0
    ten_seconds_ago = time.strftime("%FT%T", time.gmtime(time.time() - 10))
    assert relayed.expect("live/lobby/location/bus").json["time"] < ten_seconds_ago


def test_a_clean_restart_of_the_broker_loses_nothing(scope):
    broker = SavingBroker(scope).start()
    gateway = Gateway(broker, lobby(totals=True)).start()
    gateway.stop()
    for _ in range(3):
        broker.publish("live/lobby/like/ana")
    broker.restart()
    broker.publish("live/lobby/like/ana")
    assert totals_reach(gateway.start(), 4)["likes"] == 4


def test_a_broker_that_returns_to_an_old_save_starts_a_new_epoch(scope):
    broker = SavingBroker(scope).start()
    gateway = Gateway(broker, lobby(totals=True) | {"outputs": [EVENTS]}).start()
    broker.save()
    epoch = record(broker)["epoch"]
    for _ in range(5):
        broker.publish("live/lobby/like/ana")
    totals_reach(gateway, 5)
    gateway.settle()
    broker.kill()
    broker.start()
    wait_until(lambda: gateway.metric("sessions_lost_total") == 1, "the loss to be counted")
    gateway.settle()
    assert record(broker)["epoch"] != epoch
    broker.publish("live/lobby/like/ana")
    assert totals_reach(gateway, 6)["likes"] == 6


def test_a_session_that_has_expired_is_counted(broker, start_gateway):
    gateway = start_gateway(lobby(totals=True) | {"mqtt": {"backlog": "1s"}})
    gateway.stop()
    broker.expect_log(f"Expiring client {record(broker)['client_id']}")
    gateway.start()
    assert gateway.metric("sessions_lost_total") == 1
    assert gateway.log_lines("has not kept our session.*mqtt.backlog")


def test_with_no_backlog_nothing_waits_and_nothing_counts_as_lost(broker, start_gateway):
    gateway = start_gateway(lobby(totals=True) | {"mqtt": {"backlog": 0}})
    gateway.stop()
    broker.publish("live/lobby/like/missed")
    gateway.start()
    broker.publish("live/lobby/like/heard")
    assert totals_reach(gateway, 1)["likes"] == 1
    assert gateway.metric("sessions_lost_total") == 0


def test_what_a_full_queue_drops_is_counted(scope):
    broker = Broker(scope, "max_queued_messages 100").start()
    gateway = Gateway(broker, lobby(totals=True)).start()
    gateway.stop()
    flood(broker.port, [("live/lobby/like/ana", "")] * 300)
    gateway.start()
    lost = gateway.metric("session_messages_lost_total")
    assert 0 < lost <= 200
    assert totals_reach(gateway, 300 - lost)["likes"] == 300 - lost


def test_the_next_leader_removes_the_subscriptions_of_a_rule_that_has_gone(broker, start_gateway):
    gateway = start_gateway(lobby(totals=True) | {"inputs": [BUTTONS]})
    gateway.settle()
    assert {"buttons/+", "live/lobby/like/#"} <= set(record(broker)["filters"])
    gateway.stop()
    gateway.configure(lobby(totals=False) | {"inputs": None, "outputs": None})
    gateway.start()
    wait_until(lambda: record(broker)["filters"] == ["live/_gateways/_tables/marker"], "the filters to go")


def test_a_filter_that_is_changed_in_a_restart_still_gets_its_backlog(broker, start_gateway):
    gateway = start_gateway(lobby(totals=True) | {"inputs": [BUTTONS | {"topic": "buttons/{user}/press"}]})
    gateway.stop()
    broker.publish("buttons/door/press", "1")
    gateway.configure({"inputs": [BUTTONS | {"topic": "buttons/{user}/+"}]})
    gateway.start().settle()
    assert totals_reach(gateway, 1)["likes"] == 1


def test_a_leader_whose_session_is_taken_ends_its_run_at_once(broker, start_gateway):
    first, second = start_gateway(), start_gateway()
    assert leader_of(first, second) is first
    first.settle()
    run = run_of(first)
    thief = Client(CallbackAPIVersion.VERSION2, record(broker)["client_id"], protocol=MQTTProtocolVersion.MQTTv5)
    with within(2, "the run ended"):
        thief.connect("127.0.0.1", broker.port, clean_start=False)
        wait_until(lambda: run_of(first) != run, "a new run")
    assert first.log_lines("its kept session has ended")
    assert leader_of(first, second) is second


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_another_broker_keeps_a_session_too(scope, start_gateway, protocol):
    vendor = Broker(scope, "log_type all").start()
    brokers = {"acme": {"url": vendor.url, "protocol": protocol}}
    gateway = start_gateway(lobby(totals=True) | {"brokers": brokers, "inputs": [BUTTONS | {"broker": "acme"}]})
    vendor.expect_log("Sending SUBACK to gangway")
    gateway.kill()
    flood(vendor.port, [("buttons/door", "1")] * 100)
    assert totals_reach(gateway.start(), 100)["likes"] == 100

    gateway.reload({"brokers": None, "inputs": None})
    vendor.expect_log(r"as gangway\w+ \(p\d, c1")

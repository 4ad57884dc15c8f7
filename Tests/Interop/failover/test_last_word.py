"""Once it is quiet, every record, retained output and URL's last word is the truth."""

import time

import pytest

from harness import Broker, Gateway, wait_until
from harness.backend import Backend
from harness.faults import SavingBroker, leader_of
from harness.flood import flood
from harness.stream import lobby, totals_reach
from harness.web import WebClient, token, vans

PINS = {"signals": "location", "topic": "pins/{user}", "retain": True}
DEPOT = {"depot": {"lat": 1, "lon": 2, "radius": 80}}
ROOMY = "max_queued_messages 1000000"
FLEET = [f"van{number}" for number in range(3)]


def sizes(small, large):
    return pytest.mark.parametrize(
        "count", [small, pytest.param(large, marks=[pytest.mark.slow, pytest.mark.timeout(240)])]
    )


@pytest.fixture
def broker(scope):
    return SavingBroker(scope, ROOMY).start()


@pytest.fixture
def vendor(scope):
    return Broker(scope).start()


def start_loading(broker, config):
    gateway = Gateway(broker, config).start(ready=False)
    gateway.wait_until_ready(60)
    return gateway


def come(broker, users, room="lobby"):
    flood(broker.port, [(f"live/{room}/presence/{user}", "online") for user in users], retain=True)
    flood(broker.port, [(f"live/{room}/location/{user}", "1,2") for user in users], retain=True)


def go(broker, users):
    flood(broker.port, [(f"live/lobby/presence/{user}", "offline") for user in users], retain=True)


def expect_pins(broker, users, timeout=20):
    wanted = {f"pins/{user}" for user in users}
    wait_until(lambda: set(broker.retained("pins/#")) == wanted, f"{len(wanted)} pins", timeout)


def words(backend, count):
    return {(post.json["user"], post.json["online"]) for post in (backend.posts.next(20) for _ in range(count))}


@pytest.mark.parametrize("outage", ["broker", "stop", "kill"])
@pytest.mark.parametrize("grace", ["0s", "1s"])
def test_what_changes_while_nobody_leads_is_said_afterwards(scope, broker, start_gateway, outage, grace):
    backend = Backend(scope)
    come(broker, ["early"])
    rules = [PINS, {"signals": "presence", "url": backend.url}]
    gateway = start_gateway({"outputs": rules, "rooms": {"lobby": {"presence": {"grace": grace}}}})
    come(broker, FLEET)
    assert words(backend, 3) == {(van, True) for van in FLEET}
    expect_pins(broker, [*FLEET, "early"])
    wait_until(lambda: len(broker.retained("live/_gateways/_tables/said/#")) == 4, "the record of it")
    wait_until(lambda: not broker.retained("live/_gateways/_tables/posts/#"), "the record of the backend's answers")
    if outage == "broker":
        gateway.pause()
        broker.restart()
    else:
        getattr(gateway, outage)()
    go(broker, FLEET)
    come(broker, ["late"])
    gateway.resume() if outage == "broker" else gateway.start()

    assert words(backend, 4) == {(van, False) for van in FLEET} | {("late", True)}
    expect_pins(broker, ["early", "late"])
    go(broker, ["late"])
    assert words(backend, 1) == {("late", False)}


@pytest.mark.parametrize("grace", ["0s", "1s"])
def test_vans_that_go_around_a_restart_of_the_broker_are_all_reported(scope, broker, start_gateway, grace):
    backend, fleet = Backend(scope), [f"van{number}" for number in range(20)]
    rules = [PINS, {"signals": "offline", "url": backend.url}]
    start_gateway({"outputs": rules, "rooms": {"lobby": {"presence": {"grace": grace}}}})
    come(broker, fleet)
    wait_until(lambda: len(broker.retained("live/_gateways/_tables/said/#")) == 20, "the record of them")
    go(broker, fleet[:10])
    broker.restart()
    go(broker, fleet[10:])
    reported = set()
    while reported != set(fleet):
        reported.add(backend.posts.next(20).json["user"])
    expect_pins(broker, [])


@sizes(1000, 30_000)
def test_every_pin_is_sent_to_another_broker_at_a_start(scope, broker, count):
    vendor, fleet = Broker(scope, ROOMY).start(), [f"van{number}" for number in range(count)]
    flood(broker.port, [(f"live/lobby/location/{van}", "1,2") for van in fleet], retain=True)
    gateway = start_loading(broker, {"brokers": {"acme": {"url": vendor.url}}, "outputs": [PINS | {"broker": "acme"}]})
    wait_until(lambda: gateway.metric("broker_published_total") >= count, "the pins to be sent", 120)
    expect_pins(vendor, fleet)


def test_pins_on_another_broker_end_true_through_its_outages(broker, vendor, start_gateway):
    gateway = start_gateway({"brokers": {"acme": {"url": vendor.url}}, "outputs": [PINS | {"broker": "acme"}]})
    come(broker, FLEET)
    expect_pins(vendor, FLEET)
    vendor.restart()
    expect_pins(vendor, FLEET)

    vendor.pause()
    go(broker, FLEET[:2])
    gateway.settle()
    gateway.kill()
    vendor.resume()
    vendor.publish("pins/van0", "as if its deletion had been lost", retain=True)
    gateway.start()
    expect_pins(vendor, FLEET[2:])


def test_no_pin_is_shed_while_its_broker_is_down(scope, broker, start_gateway):
    vendor, fleet = Broker(scope, "max_queued_messages 0"), [f"van{number}" for number in range(300)]
    gateway = start_gateway({"brokers": {"acme": {"url": vendor.url}}, "outputs": [PINS | {"broker": "acme"}]})
    padded = '{"lat":1,"lon":2,"note":"%s"}' % ("x" * 20_000)
    flood(broker.port, [(f"live/lobby/location/{van}", padded) for van in fleet])
    gateway.settle()
    vendor.start()
    wait_until(lambda: gateway.metric("broker_published_total") >= len(fleet), "the pins to be sent", 40)
    expect_pins(vendor, fleet)


def test_the_pins_of_a_rule_that_has_gone_are_deleted(broker, start_gateway):
    gateway = start_gateway({"outputs": [PINS]})
    come(broker, FLEET)
    expect_pins(broker, FLEET)
    gateway.stop()
    gateway.configure({"outputs": None})
    gateway.start()
    expect_pins(broker, [])
    tables = [f"live/_gateways/_tables/{name}/#" for name in ("said", "outputs")]
    wait_until(lambda: not any(broker.retained(table) for table in tables), "the tables to be empty")


@pytest.mark.parametrize("scope_of_rule", [{"room": "lobby"}, {}])
def test_the_retained_stats_of_a_rule_that_has_gone_are_deleted(broker, start_gateway, scope_of_rule):
    board = {"signals": "stats", "topic": "board/{room}", "retain": True} | scope_of_rule
    wall = board | {"topic": "wall/{room}"}
    gateway = start_gateway({"outputs": [board, wall]})
    come(broker, FLEET)
    wait_until(lambda: broker.retained("board/#") and broker.retained("wall/#"), "the stats")
    gateway.reload({"outputs": [wall | {"payload": "{members}"}]})
    wait_until(lambda: not broker.retained("board/#"), "the board to be cleared")
    gateway.settle()
    assert list(broker.retained("wall/#")) == ["wall/lobby"]


def test_a_lamp_on_another_broker_is_dimmed_by_a_stop(broker, vendor, start_gateway):
    rule = {"broker": "acme", "signals": "stats", "topic": "lamp", "payload": "{likes}"}
    gateway, lamp = start_gateway({"brokers": {"acme": {"url": vendor.url}}, "outputs": [rule]}), vendor.watch("lamp")
    wait_until(lambda: gateway.metric("broker_connected"), "the connection")
    flood(broker.port, [("live/lobby/like/ana", "")] * 17)
    gateway.settle()
    assert gateway.stop() == 0
    levels = [int(message.text) for message in lamp.rest()]
    assert sum(levels) == 17 and levels[-1] == 0


def test_a_broker_that_is_killed_gets_back_what_it_had_not_saved(broker, start_gateway):
    rule = {"signals": "zone", "topic": "alerts", "payload": "{user} {event}"}
    gateways = [start_gateway(lobby(totals=True, zones=DEPOT) | {"outputs": [rule]}) for _ in range(2)]
    leader = leader_of(*gateways)
    broker.publish("live/lobby/ban/pardoned", "ban", retain=True)
    come(broker, ["parked"])
    wait_until(lambda: broker.retained("live/lobby/zone/#"), "the visit")
    broker.save()
    broker.publish("live/lobby/ban/pardoned", "", retain=True)
    broker.publish("live/lobby/ban/troll", {"state": "mute", "reason": "spam"}, retain=True)
    broker.publish("live/lobby/like/ana")
    totals = totals_reach(leader, 1)
    leader.settle()
    broker.kill()
    broker.start()
    alerts = broker.watch("alerts")

    wait_until(lambda: list(broker.retained("live/lobby/ban/+")) == ["live/lobby/ban/troll"], "the bans")
    assert broker.retained("live/lobby/ban/+")["live/lobby/ban/troll"].json["reason"] == "spam"
    assert totals_reach(leader, 1) == totals
    leader_of(*gateways).settle()
    assert alerts.rest() == []


def test_a_ban_that_is_lifted_while_the_gateway_is_away_stays_lifted(broker, start_gateway):
    gateway = start_gateway(vans())
    broker.publish("live/vans/ban/ana", "ban", retain=True)
    wait_until(lambda: broker.retained("live/_gateways/_tables/history"), "the history")
    gateway.pause()
    broker.restart()
    broker.publish("live/vans/ban/ana", "", retain=True)
    gateway.resume()
    wait_until(lambda: WebClient(gateway, token("ana")).request("GET").ok, "the ban to be lifted", 20)
    assert broker.retained("live/vans/ban/+") == {}


def test_totals_that_are_cleared_stay_so_and_make_space_for_another_room(broker, start_gateway):
    gateway = start_gateway({"rooms": {"{room}": {"totals": True}}, "limits": {"rooms": 3}})
    errors = broker.watch("live/_errors")
    flood(broker.port, [(f"live/show{number}/like/ana", "") for number in range(3)])
    wait_until(lambda: len(broker.retained("live/+/totals")) == 3, "the totals")
    broker.publish("live/extra/like/ana")
    assert "limits.rooms" in errors.inbox.next().json["reason"]
    broker.publish("live/show0/totals", "", retain=True)
    gateway.settle()
    broker.publish("live/extra/like/ana")
    wait_until(lambda: "live/extra/totals" in broker.retained("live/+/totals"), "the new room's totals")
    assert set(broker.retained("live/+/totals")) == {"live/show1/totals", "live/show2/totals", "live/extra/totals"}


@pytest.mark.slow
@pytest.mark.timeout(240)
def test_the_stats_of_30000_rooms_with_one_like_each_are_deleted(broker, start_gateway):
    """Mosquitto would keep them after they had expired, until somebody subscribed."""
    gateway = start_gateway({"outputs": None})
    watcher = broker.watch("live/+/stats")
    flood(broker.port, [(f"live/room{number}/like/ana", "") for number in range(30_000)])
    written, deleted = set(), set()
    while not written or written != deleted:
        message = watcher.inbox.next(90)
        (written if message.text else deleted).add(message.topic)
    assert len(written) == 30_000 and gateway.ready


@sizes(200, 50_000)
def test_taking_the_lead_rewrites_no_totals(broker, count):
    flood(broker.port, [(f"live/room{number}/totals", '{"likes":7}') for number in range(count)], retain=True)
    writes = broker.watch("live/+/totals")
    writes.rest()
    start_loading(broker, {"rooms": {"{room}": {"totals": True}}})
    broker.publish("live/room7/like/ana")
    writes.expect("live/room7/totals", likes=8)
    assert writes.rest() == []


def test_a_shorter_remember_deletes_what_it_no_longer_covers(broker, start_gateway):
    gateway = start_gateway(vans(presence={"remember": "7d"}))
    for user, age in (("old", 7200), ("new", 60)):
        broker.publish(f"live/vans/seen/{user}", {"last_seen": time.time() - age}, retain=True)
    gateway.reload(vans(presence={"remember": "1h"}))
    wait_until(lambda: list(broker.retained("live/vans/seen/+")) == ["live/vans/seen/new"], "the deletion")


@sizes(300, 5000)
def test_a_crowd_that_leaves_at_once_is_remembered_within_the_limit(broker, start_gateway, count):
    gateway = start_gateway(lobby(presence={"remember": "1h"}) | {"limits": {"seen": count // 5}, "outputs": None})
    crowd = [f"fan{number}" for number in range(count)]
    come(broker, crowd)
    go(broker, crowd)
    wait_until(lambda: gateway.metric("members") == 0 and gateway.log_lines("limits.seen"), "all to have left", 60)
    wait_until(lambda: gateway.metric("outbox_bytes") == 0, "the records to be written")
    assert len(broker.retained("live/lobby/seen/+")) == count // 5


@pytest.mark.timed
def test_last_seen_is_when_the_grace_began(broker, start_gateway):
    start_gateway(lobby(presence={"remember": "1h", "grace": "3s"}))
    watcher = broker.watch("live/lobby/seen/ana")
    come(broker, ["ana"])
    go(broker, ["ana"])
    seen = watcher.inbox.next()
    assert 3590 < seen.expiry <= 3598


def test_a_room_with_only_viewers_has_stats(broker, start_gateway):
    rule = {"signals": "stats", "topic": "counts/{room}"}
    gateway = start_gateway({"rooms": {"{room}": {"totals": True}}, "outputs": [rule]})
    counts = broker.watch("counts/#")
    gateway.pusher_app("likes-show")
    counts.expect("counts/show", viewers=1)


def test_the_sum_of_the_turns_has_its_fractions(gateway):
    assert gateway.metric("turn_seconds_sum") % 1 != 0

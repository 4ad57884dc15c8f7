"""What a gateway keeps on the broker survives other writers, late wills and missing wills."""

import time

import pytest

from harness import Wire, wait_until
from harness.faults import ADDED, CLAIMS, REMOVED, leader_of, run_of, within


@pytest.mark.parametrize("payload", ["", "offline"], ids=["deleted", "overwritten"])
def test_a_claim_is_repaired_before_another_gateway_believes_it_gone(broker, start_gateway, payload):
    owner, other = start_gateway(), start_gateway()
    observer = other.pusher_app()
    observer.join("olga")
    owner.pusher_app().join("ana")
    observer.expect(ADDED)
    watcher = broker.watch("live/lobby/presence/ana/+")
    claim = watcher.expect("#", online=True).topic

    with within(1, "the claim is repaired"):
        broker.publish(claim, payload, retain=True)
        watcher.expect(claim, online=True)

    # A doubt that was not lifted would end before this lease does.
    broker.publish("live/lobby/presence/timer", {"online": True, "ttl": 1.5})
    assert observer.expect(REMOVED).data == {"user_id": "timer"}
    assert broker.retained(claim)[claim].json["online"]


@pytest.mark.parametrize("payload", ["", "offline"], ids=["deleted", "overwritten"])
def test_the_status_is_repaired(broker, gateway, payload):
    watcher = broker.watch("live/_status")
    wait_until(lambda: broker.retained("live/_status"), "the status")
    watcher.rest()

    with within(1, "the status is repaired"):
        broker.publish("live/_status", payload, retain=True)
        watcher.expect("live/_status", "online")

    assert broker.retained("live/_status")["live/_status"].text == "online"


def test_wills_that_land_after_a_reconnect_end_nothing_of_the_new_run(broker, start_gateway):
    wire = Wire(broker)
    gateway = start_gateway({"mqtt": {"url": wire.url}})
    observer = start_gateway().pusher_app()
    observer.join("olga")
    gateway.pusher_app().join("ana")
    observer.expect(ADDED)
    old_run = run_of(gateway)

    wire.cut()
    wait_until(lambda: run_of(gateway) != old_run and gateway.ready, "a new run")
    claim = f"live/lobby/presence/ana/@{run_of(gateway)}"
    wait_until(lambda: broker.retained(claim), "a retained claim of the new run")
    watcher = broker.watch("live/_status")
    wire.tell_the_broker()

    watcher.expect("live/_status", "offline")
    broker.publish("live/lobby/presence/timer", {"online": True, "ttl": 1.5})
    assert observer.expect(REMOVED).data == {"user_id": "timer"}
    assert list(broker.retained("live/lobby/presence/ana/+")) == [claim]
    assert broker.retained("live/_status")["live/_status"].text == "online"


def test_an_old_run_is_cleared_away_though_its_wills_never_come(broker, start_gateway):
    wire = Wire(broker)
    gateway = start_gateway({"mqtt": {"url": wire.url, "keepalive": 600}})
    observer, app = start_gateway().pusher_app(), gateway.pusher_app()
    observer.join("olga")
    app.join("ana")
    observer.expect(ADDED)

    with within(5, "the old run's member has left"):
        gateway.pause()
        wire.cut()
        app.drop()
        gateway.resume()
        observer.expect(REMOVED, {"user_id": "ana"})

    wait_until(lambda: not broker.retained("live/lobby/presence/ana/+"), "the claim to be swept")


def test_a_gateway_whose_client_id_is_taken_goes_on_as_a_new_run(broker, gateway):
    app = gateway.pusher_app()
    app.join("ana")
    old_run = run_of(gateway)

    broker.subscribe("nothing", "-i", f"gangway-{old_run}")

    wait_until(lambda: run_of(gateway) != old_run, "a new run")
    claims = [f"live/lobby/presence/ana/@{run_of(gateway)}"]
    wait_until(lambda: list(broker.retained(CLAIMS)) == claims, "only the new claim")
    assert leader_of(gateway)
    assert app.rest() == []


def test_a_late_will_spares_a_device_that_gives_each_connection_a_level(broker, gateway):
    app = gateway.pusher_app()
    app.join("olga")
    old = broker.subscribe("nothing", will=("live/lobby/presence/van12/1", "offline"))
    for connection in (1, 2):
        broker.publish(f"live/lobby/presence/van12/{connection}", "online", retain=True)
    watcher = broker.watch(CLAIMS)

    old.kill()

    watcher.expect("live/lobby/presence/van12/1", "offline")
    assert [event.name for event in app.rest()] == [ADDED]


def test_a_retained_birth_with_a_ttl_is_no_ghost_though_the_will_was_not_retained(broker, start_gateway):
    broker.publish("live/lobby/presence/van12", {"online": True, "ttl": 60, "time": time.time() - 61}, retain=True)
    broker.publish("live/lobby/presence/van12", "offline")

    assert list(start_gateway().pusher_app().join("olga")) == ["olga"]


def test_an_unretained_birth_after_a_retained_will_brings_a_device_back(broker, gateway):
    app = gateway.pusher_app()
    app.join("olga")

    for payload, retain in [("online", False), ("offline", True), ("online", False)]:
        broker.publish("live/lobby/presence/van12", payload, retain=retain)

    assert [event.name for event in app.rest()] == [ADDED, REMOVED, ADDED]

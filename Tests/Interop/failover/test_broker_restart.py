"""A broker may come back empty, from an old save, or as it was."""

import time

import pytest

from harness import Gateway, wait_until
from harness.faults import (
    ADDED,
    CLAIMS,
    POSITIONS,
    REMOVED,
    SavingBroker,
    leader_of,
    let_absence_tell,
    located_crowd,
    run_of,
    within,
)

pytestmark = pytest.mark.slow


def wait_for_new_run(gateway):
    wait_until(lambda: gateway.metric("mqtt_connects_total") >= 2 and gateway.ready, "a new run to be ready")


@pytest.mark.timeout(120)
@pytest.mark.parametrize("count", [1, 2], ids=["one gateway", "two gateways"])
def test_2000_sockets_outlast_a_broker_that_restarts_empty(broker, start_gateway, count):
    gateways = [start_gateway() for _ in range(count)]
    crowds = [located_crowd(gateway, 2000 // count, f"user{number}-") for number, gateway in enumerate(gateways)]
    for gateway in gateways:
        wait_until(lambda gateway=gateway: gateway.metric("positions") == 2000, "the positions", 30)

    broker.kill()
    with within(5, "ready again"):
        broker.start()
        for gateway in gateways:
            wait_for_new_run(gateway)

    let_absence_tell()
    assert (len(broker.retained(CLAIMS)), len(broker.retained(POSITIONS))) == (2000, 2000)
    for gateway, crowd in zip(gateways, crowds, strict=True):
        assert (gateway.metric("members"), gateway.metric("positions")) == (2000, 2000)
        assert crowd.open_count == 2000 // count
        assert crowd.heard(REMOVED) == []


@pytest.mark.parametrize("wills", [100, 0])
def test_nobody_flickers_when_a_broker_with_persistence_restarts(scope, wills):
    broker = SavingBroker(scope).start()
    gateways = [Gateway(broker, {"presence": {"wills": wills}}).start() for _ in range(2)]
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    apps = [gateway.socketio_app(user) for gateway, user in zip(gateways, ["ana", "ben"], strict=True)]
    for app in apps:
        app.emit("location", "1,2")
    wait_until(lambda: all(gateway.metric("positions") == 2 for gateway in gateways), "the positions")
    for app in apps:
        app.rest()

    broker.restart()

    for gateway in gateways:
        wait_for_new_run(gateway)
    let_absence_tell()
    assert [app.rest() for app in apps] == [[], []]
    assert set(broker.retained(CLAIMS)) == {
        "live/lobby/presence/van12",
        f"live/lobby/presence/ana/@{run_of(gateways[0])}",
        f"live/lobby/presence/ben/@{run_of(gateways[1])}",
    }
    assert len(broker.retained(POSITIONS)) == 2
    assert broker.retained("live/_status")["live/_status"].text == "online"


@pytest.mark.parametrize("witness", ["survivor", "newcomer"])
def test_no_dead_run_lasts_or_leads_when_the_broker_returns_from_an_old_save(scope, witness):
    broker = SavingBroker(scope).start()
    dead, gateway = Gateway(broker).start(), Gateway(broker).start()
    assert leader_of(dead, gateway) is dead
    apps = [dead.socketio_app("ana"), gateway.socketio_app("ben")]
    for app in apps:
        app.emit("location", "1,2")
    wait_until(lambda: len(broker.retained(POSITIONS)) == 2, "the positions")
    broker.save()
    apps[1].close()
    wait_until(lambda: gateway.metric("members") == 1, "ben to leave")
    broker.kill()
    dead.kill()
    if witness == "newcomer":
        gateway.kill()

    with within(20, "the dead runs' members are gone"):
        with within(5, "the living gateway leads"):
            broker.start()
            if witness == "newcomer":
                gateway.start()
            wait_until(lambda: gateway.metric("leader"), "the living gateway to lead")
        wait_until(lambda: gateway.metric("members") == 0, "the members to go", 25)

    wait_until(lambda: not broker.retained("live/lobby/presence/#") and not broker.retained(POSITIONS), "the sweep")
    assert list(broker.retained("live/_gateways/+")) == [f"live/_gateways/{run_of(gateway)}"]


@pytest.mark.parametrize("lease", ["ttl", "message expiry"])
def test_a_device_that_lost_power_with_the_broker_goes_when_its_lease_ends(scope, lease):
    broker = SavingBroker(scope).start()
    payload, expiry = ({"online": True, "ttl": 6, "time": time.time()}, None) if lease == "ttl" else ("online", 6)
    broker.watch().publish("live/lobby/presence/van12", payload, retain=True, expiry=expiry)
    broker.save()
    broker.kill()

    app = Gateway(broker.start()).start().pusher_app()

    assert "van12" in app.join("olga")
    app.expect(REMOVED, {"user_id": "van12"})
    assert [event for event in app.rest() if event.name == ADDED] == []

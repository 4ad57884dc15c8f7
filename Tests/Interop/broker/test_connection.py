"""The gateway outlives its broker, and says so on /healthz and /readyz."""

import pytest

from harness import Broker, Gateway, wait_until


def test_it_may_start_before_the_broker(scope):
    broker = Broker(scope)
    gateway = Gateway(broker).start(ready=False)
    assert gateway.admin("/healthz").status_code == 200
    assert gateway.admin("/readyz").status_code == 503
    app = gateway.pusher_app("likes")

    broker.start()
    gateway.wait_until_ready()
    broker.publish("live/lobby/like/van12")

    app.expect("like", {"uuid": "van12"})


def test_it_is_healthy_but_not_ready_while_the_broker_is_away(broker, gateway):
    broker.kill()
    wait_until(lambda: gateway.admin("/readyz").status_code == 503, "the gateway to notice")
    assert gateway.admin("/healthz").status_code == 200

    broker.start()
    gateway.wait_until_ready()


def test_apps_stay_and_their_claims_return_when_the_broker_comes_back_empty(broker, gateway, watcher):
    app = gateway.pusher_app("likes")
    app.join("ana")
    old_claim = watcher.expect("live/lobby/presence/ana/+", online=True).topic

    broker.kill()
    broker.start()

    claim = broker.watch("live/#").expect("live/lobby/presence/ana/+", online=True).topic
    assert claim > old_claim, "runs sort by age"
    gateway.wait_until_ready()
    broker.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})
    assert app.rest() == []


def test_what_an_app_sends_while_the_broker_is_away_waits_for_it(broker, gateway):
    app = gateway.socketio_app("ana")
    broker.kill()
    wait_until(lambda: not gateway.ready, "the gateway to notice")
    app.emit("reaction", "🎉")
    app.call("members")

    gateway.pause()
    watcher = broker.start().watch("live/#")
    gateway.resume()

    watcher.expect("live/lobby/reaction/ana", emoji="🎉")
    gateway.wait_until_ready()
    gateway.settle()
    assert watcher.rest("live/lobby/reaction/#") == []


def test_two_gateways_with_one_configuration_both_stay_connected(broker, start_gateway):
    first, second = start_gateway(), start_gateway()
    listener = second.pusher_app("likes")

    first.socketio_app("ana").emit("like")

    listener.expect("like", {"uuid": "ana"})
    assert listener.rest() == []
    assert len(broker.retained("live/_gateways/+")) == 2


def test_the_roster_is_complete_on_a_broker_that_upgrades_qos(scope):
    gateway = Gateway(Broker(scope, "upgrade_outgoing_qos true").start()).start()

    assert gateway.metric("roster_complete") == 1


@pytest.mark.slow
def test_it_says_so_when_the_acl_lets_it_write_but_not_read(scope):
    acl = scope.file("acl", "topic write live/#\n")
    gateway = Gateway(Broker(scope, f"acl_file {acl}").start()).start(ready=False)

    gateway.expect_log("may read live/#", timeout=20)
    assert not gateway.ready


@pytest.mark.slow
def test_it_notices_a_broker_that_hangs(broker, start_gateway):
    gateway = start_gateway({"mqtt": {"keepalive": 5}})

    broker.pause()
    wait_until(lambda: not gateway.ready, "the gateway to notice", timeout=20)
    broker.resume()

    gateway.wait_until_ready(timeout=20)

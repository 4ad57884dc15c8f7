"""`gangway run --with-broker`."""

from harness import Broker, Gateway, accepts_connections


def test_it_starts_a_broker_and_stops_it_again(scope):
    address = Broker(scope)
    gateway = Gateway(address, arguments=["--with-broker"]).start()
    # Killed, as it would be after a failure, it could not stop its broker.
    scope.callback(gateway.stop)
    app = gateway.pusher_app("likes")
    address.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})

    assert gateway.stop() == 0

    assert not accepts_connections(address.port)


def test_it_uses_a_broker_that_answers_and_leaves_it_running(broker, start_gateway, watcher):
    gateway = start_gateway(arguments=["--with-broker"])
    watcher.expect("live/_status", "online")

    assert gateway.stop() == 0

    watcher.expect("live/_status", "offline")
    assert broker.running

"""One gateway leads, it is ready, and a press counts once."""

import secrets
from itertools import count, pairwise
from signal import SIGTERM

import pytest

from harness import Broker, Gateway, wait_until
from harness.faults import leader_of, run_of

BUTTONS = {"inputs": [{"topic": "buttons/{user}", "signal": "like", "room": "lobby"}], "outputs": None}
YEAR = str(365 * 86400)


def likes_heard(gateway, app):
    gateway.settle()
    return [event.data["uuid"] for event in app.rest() if event.name == "like"]


def wait_for_inputs(gateway, app):
    def is_read():
        gateway.broker.publish(f"buttons/{secrets.token_hex(4)}", "1")
        return likes_heard(gateway, app)

    wait_until(is_read, "the leader to read its inputs")


def test_a_heartbeat_says_when_its_run_is_ready(watcher, gateway):
    watcher.expect("live/#", run=run_of(gateway), ready=True)


@pytest.mark.slow
def test_an_older_gateway_that_cannot_read_does_not_keep_the_lead_from_a_ready_one(scope):
    rules = "topic readwrite #\ntopic readwrite $harness/#\nuser deaf\ntopic write #\n"
    broker = Broker(scope, f"acl_file {scope.file('acl', rules)}").start()
    deaf = Gateway(broker, BUTTONS | {"mqtt": {"username": "deaf"}}).start(ready=False)
    deaf.expect_log("our own messages do not come back")
    ready = Gateway(broker, BUTTONS).start()

    assert leader_of(ready) is ready
    assert not deaf.metric("leader")
    wait_for_inputs(ready, ready.pusher_app("likes"))


def test_equal_presses_each_count_under_an_id_of_their_own(broker, start_gateway, watcher):
    gateway = leader_of(start_gateway(BUTTONS), start_gateway(BUTTONS))
    app = gateway.pusher_app("likes")
    wait_for_inputs(gateway, app)
    for _ in range(50):
        watcher.publish("buttons/door", "1")

    assert likes_heard(gateway, app).count("door") == 50
    assert len({message.json["event_id"] for message in watcher.rest("live/lobby/like/door")}) == 50


def test_equal_presses_on_both_sides_of_a_handover_all_count(start_gateway, watcher):
    gateways = [start_gateway(BUTTONS) for _ in range(4)]
    assert leader_of(*gateways) is gateways[0]
    survivor = gateways[-1]
    app = survivor.pusher_app("likes")
    wait_for_inputs(survivor, app)
    for leader, heir in pairwise(gateways):
        watcher.publish(f"buttons/door{leader.port}", "1")
        watcher.expect(f"live/lobby/like/door{leader.port}")
        leader.signal(SIGTERM)
        wait_until(lambda heir=heir: heir.metric("leader"), "the next to lead")
        watcher.publish(f"buttons/door{leader.port}", "1")
        watcher.expect(f"live/lobby/like/door{leader.port}")
        assert leader.wait() == 0
        assert likes_heard(survivor, app).count(f"door{leader.port}") == 2


def test_a_gateway_that_has_been_up_for_a_year_takes_the_lead_and_keeps_its_run(broker, start_gateway):
    rules = [{"topic": f"fleet{n}/{{user}}", "signal": "location", "room": "lobby", "timeout": "1s"} for n in range(15)]
    first, second = (start_gateway({"inputs": rules}, env={"GANGWAY_UPTIME": YEAR}) for _ in range(2))
    assert leader_of(first, second) is first
    app = second.socketio_app()

    first.kill()
    leader_of(second)

    def is_read():
        broker.publish("fleet14/van12", "1,2")
        second.settle()
        return second.metric("positions")

    wait_until(is_read, "the new leader to read its inputs")
    app.expect("disappear", "van12")
    assert second.metric("mqtt_connects_total") == 1


@pytest.mark.slow
def test_presses_count_once_after_the_broker_was_frozen(broker, start_gateway):
    gateways = [start_gateway(BUTTONS) for _ in range(2)]
    leader_of(*gateways)
    apps = [gateway.pusher_app("likes") for gateway in gateways]
    device = broker.watch("nothing")

    broker.pause()
    wait_until(lambda: not any(gateway.ready for gateway in gateways), "both to give the broker up", timeout=30)
    broker.resume()
    pressed = count()

    def press_until_ready():
        device.publish(f"buttons/early{next(pressed)}", "1")
        assert sum(gateway.metric("leader") for gateway in gateways) <= 1
        return all(gateway.ready for gateway in gateways)

    # While nobody leads, a press is missed, but none may count twice.
    wait_until(press_until_ready, "both to be back", timeout=30)
    leader_of(*gateways)
    wait_for_inputs(gateways[0], gateways[0].pusher_app("likes"))
    presses = [f"late{number}" for number in range(200)]
    for user in [*presses, "last"]:
        device.publish(f"buttons/{user}", "1")

    for gateway, app in zip(gateways, apps, strict=True):
        app.expect("like", {"uuid": "last"})
        heard = likes_heard(gateway, app)
        assert len(heard) == len(set(heard))
        assert [user for user in heard if user.startswith("late")] == presses

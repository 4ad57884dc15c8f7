"""A gateway that does not belong on its root does no work, says why, and starts once it does belong."""

import json
import shlex
import subprocess
import threading
from contextlib import contextmanager
from signal import SIGKILL, SIGTERM

import pytest
import requests

from harness import PATIENCE, Gateway, wait_until
from harness.faults import leader_of, let_absence_tell, run_of
from upgrade.recording import HEARTBEAT, RECORDINGS

RECORD = "live/_gateways/_tables/app_id"
OTHER_APP = {"pusher": {"app_id": "2", "key": "another"}}
NO_PUSHER = {"pusher": None, "rooms": {"lobby": {"pusher": None}, "{room}": {"pusher": None}}, "outputs": None}
RELEASED = {
    recording.folder.name: json.loads(message.payload)
    for recording in RECORDINGS[:2]
    for message in recording.read()
    if HEARTBEAT.fullmatch(message.topic)
}
STRANGERS = RELEASED | {"a later protocol": RELEASED["0.2.0"] | {"protocol": 2}}


@contextmanager
def beating(broker, heartbeat):
    """Another release's gateway, as far as its heartbeat goes. It ends with the deletion that its will would be."""
    client, topic, is_over = broker.watch(), f"live/_gateways/{heartbeat['run']}", threading.Event()

    def beat():
        client.publish(topic, heartbeat, retain=True, expiry=15)

    def keep_beating():
        while not is_over.wait(1):
            beat()

    beat()
    thread = threading.Thread(target=keep_beating)
    thread.start()
    try:
        yield topic
    finally:
        is_over.set()
        thread.join()
    client.publish(topic, "", retain=True)


def waiting(broker, config=None):
    gateway = Gateway(broker, config).start(ready=False)
    gateway.expect_log("error this gateway does no work")
    return gateway


def assert_does_no_work(gateway, cause):
    wait_until(lambda: cause in gateway.admin("/readyz").text, f"/readyz to say {cause}")
    assert not gateway.ready and not gateway.metric("leader")
    assert gateway.log_lines(f"does no work: .*{cause}")
    for path in ("/like", "/socket.io/?EIO=4&transport=polling"):
        assert requests.post(gateway.url + path, {"uuid": "ana"}, timeout=PATIENCE).status_code == 503


def on_record(broker):
    return wait_until(lambda: broker.retained(RECORD), "the app to be on record")[RECORD].text


@pytest.mark.parametrize("release", STRANGERS)
def test_beside_another_release_it_writes_nothing_and_starts_once_that_has_gone(broker, watcher, release):
    with beating(broker, STRANGERS[release]) as heartbeat:
        gateway = waiting(broker)
        assert_does_no_work(gateway, "is of another release")
        gateway.reload()
        written = {message.topic for message in watcher.rest("live/#")} - {heartbeat}
        # Below a name of their own, the probe and the check are no heartbeat to any release.
        assert {topic.split("/")[2].split("-")[0] for topic in written} == {"probe", "join"}
        assert [topic for topic in written if HEARTBEAT.fullmatch(topic)] == []
        assert gateway.metric("mqtt_connects_total") == 0

    leader_of(gateway)
    assert gateway.socketio_app().call("like") == {"ok": True}


def test_a_dead_runs_heartbeat_holds_it_up_only_until_that_expires(broker, watcher):
    watcher.publish(f"live/_gateways/{RELEASED['0.2.0']['run']}", RELEASED["0.2.0"], retain=True, expiry=4)
    gateway = leader_of(waiting(broker))
    assert gateway.metric("mqtt_connects_total") == 1


@pytest.mark.slow
def test_a_dead_runs_heartbeat_that_never_expires_is_deleted(broker):
    broker.publish(f"live/_gateways/{RELEASED['0.2.0']['run']}", RELEASED["0.2.0"], retain=True)
    gateway = waiting(broker)
    gateway.wait_until_ready(20)
    assert list(broker.retained("live/_gateways/+")) == [f"live/_gateways/{run_of(gateway)}"]


def test_a_gateway_that_is_serving_stays_when_an_old_one_joins(broker, gateway):
    leader_of(gateway)
    with beating(broker, RELEASED["0.2.0"] | {"run": "zzzz"}):
        gateway.expect_log("error gateway run zzzz has joined .* Stop it")
        assert gateway.socketio_app().call("like") == {"ok": True}
        assert (gateway.metric("leader"), gateway.metric("mqtt_connects_total")) == (1, 1)


def test_it_stands_aside_for_an_older_stranger_that_it_could_not_hear_at_first(broker, gateway):
    """As when a bridge between two brokers comes up."""
    leader_of(gateway)
    checks = broker.watch("live/_gateways/+/end")
    with beating(broker, RELEASED["0.2.0"] | {"run": "0"}):
        assert_does_no_work(gateway, "is of another release")
        checks.expect("#")
    leader_of(gateway)


@pytest.mark.parametrize("running", [0, 1, 3], ids=["alone", "beside one", "behind the two that hear everything"])
def test_another_app_does_no_work_and_disturbs_nobody(broker, start_gateway, running):
    ours = [start_gateway() for _ in range(running or 1)]
    assert on_record(broker) == "1"
    if not running:
        assert ours.pop().stop() == 0

    assert_does_no_work(waiting(broker, OTHER_APP), "has the app '1' on record")

    for gateway in ours:
        assert (gateway.metric("gateways"), gateway.metric("mqtt_connects_total")) == (running, 1)
    assert on_record(broker) == "1"


def test_another_key_of_the_same_app_is_at_home(start_gateway):
    leader_of(start_gateway(), start_gateway({"pusher": {"key": "another"}}))


def test_a_leader_without_pusher_puts_the_others_app_on_record(broker, start_gateway):
    leader = start_gateway(NO_PUSHER)
    assert leader_of(leader, start_gateway(OTHER_APP)) is leader
    assert on_record(broker) == "2"


@pytest.mark.parametrize("round_", range(5))
def test_of_two_apps_that_start_at_once_one_serves(broker, round_):
    gateways = {"1": Gateway(broker), "2": Gateway(broker, OTHER_APP)}
    broker.pause()
    for gateway in gateways.values():
        gateway.start(ready=False)
    broker.resume()

    wait_until(lambda: any(each.log_lines("does no work") for each in gateways.values()), "one to stand aside")
    leader_of(gateways.pop(on_record(broker)))
    (other,) = gateways.values()
    assert_does_no_work(other, "pusher.app_id is")
    assert not other.log_lines("this gateway leads")


def test_the_command_in_the_log_gives_the_root_to_the_new_id(broker, start_gateway):
    old = [start_gateway() for _ in range(3)]
    on_record(broker)
    new = waiting(broker, OTHER_APP)
    command = new.expect_log("mosquitto_pub").partition("old id: ")[2]
    assert_does_no_work(new, "has the app '1' on record")
    assert "see this gateway's log for the command" in new.admin("/readyz").text

    subprocess.run(shlex.split(command), check=True, timeout=PATIENCE)

    for gateway in old:
        assert_does_no_work(gateway, "has the app '2' on record")
    leader_of(new)
    old[0].reload(OTHER_APP)
    leader_of(new, old[0])
    assert on_record(broker) == "2"


def test_a_reload_to_another_app_is_refused_and_the_gateway_serves_on(broker, gateway):
    app = gateway.pusher_app("likes")
    gateway.reload({"pusher": {"app_id": "2"}})
    gateway.expect_log("not reloaded.* has the app '1' on record.* mosquitto_pub .* -m 2$")
    broker.publish("live/lobby/like/van12")
    app.expect("like")


@pytest.mark.parametrize("number", [SIGTERM, SIGKILL], ids=lambda number: number.name)
def test_a_broker_that_comes_back_empty_does_not_give_the_root_away(broker, gateway, number):
    on_record(broker)
    other = waiting(broker, OTHER_APP)

    broker.stop(number)
    broker.start()

    assert on_record(broker) == "1"
    let_absence_tell()
    leader_of(gateway)
    assert other.metric("mqtt_connects_total") == 0

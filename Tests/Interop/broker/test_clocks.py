"""What a wrong clock hides is said, with the remedy."""

from datetime import UTC, datetime, timedelta

import pytest

from harness.faults import leader_of, run_of


def shifted(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat(timespec="milliseconds").replace("+00:00", "Z")


@pytest.mark.parametrize(("skew", "words"), [(120, "ahead of"), (-120, "behind")])
def test_a_gateway_whose_clock_differs_is_named_once(gateway, watcher, skew, words):
    run = run_of(gateway)
    heartbeat = watcher.expect("live/#", run=run, online=True)
    other = run[:-3] + "000"
    for _ in range(3):
        payload = heartbeat.json | {"run": other, "ready": False, "time": shifted(skew)}
        watcher.publish(heartbeat.topic.replace(run, other), payload, properties={"run": other})
    gateway.settle()

    (line,) = gateway.log_lines("clock")
    assert other in line and words in line and "NTP" in line


@pytest.mark.parametrize(("signal", "payload"), [("location", {"lat": 1, "lon": 2}), ("presence", {"online": True})])
def test_a_device_whose_clock_is_slow_is_told(gateway, watcher, signal, payload):
    topic = f"live/lobby/{signal}/van12"
    watcher.publish(topic, payload | {"ttl": 600, "time": shifted(-3600)}, retain=True)
    assert "NTP" in watcher.expect("live/_errors", topic=topic).json["reason"]

    watcher.publish(topic, payload | {"ttl": 600, "time": shifted(-5)}, retain=True)
    gateway.settle()
    assert watcher.rest("live/_errors") == []


def test_a_slow_clock_behind_an_input_is_said_too(start_gateway, watcher):
    config = {"inputs": [{"format": "owntracks", "room": "lobby"}], "location": {"ttl": "10m"}}
    gateway = leader_of(start_gateway(config))
    gateway.settle()
    seconds = int(datetime.now(UTC).timestamp()) - 3600
    watcher.publish("owntracks/mirela/pixel", {"_type": "location", "lat": 1, "lon": 2, "tst": seconds})
    gateway.expect_log("NTP")


def test_what_has_merely_grown_old_on_the_broker_is_not_blamed_on_a_clock(start_gateway, watcher):
    watcher.publish("live/lobby/location/van12", {"lat": 1, "lon": 2, "ttl": 600, "time": shifted(-3600)}, retain=True)
    gateway = start_gateway()
    gateway.settle()
    assert gateway.log_lines("NTP") == []


def test_a_fix_from_a_fast_clock_ends_by_its_ttl(gateway, watcher):
    app = gateway.socketio_app()
    watcher.publish("live/lobby/location/van12", {"lat": 1, "lon": 2, "ttl": 1, "time": shifted(3600)})
    app.expect("update", "van12:1,2")
    app.expect("disappear", "van12")

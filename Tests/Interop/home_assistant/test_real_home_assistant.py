"""Our entities, in Home Assistant itself. `make test-home-assistant` runs this with only loopback."""

import json
import socket
from pathlib import Path

import pytest

from harness import Process, wait_until
from harness.faults import leader_of

HERE = Path(__file__).parent
PYTHON = HERE.parents[2] / ".build/home-assistant/bin/python"
SETTINGS = {"homeassistant": {"rooms": ["lobby"]}}
STARTING = 150

pytestmark = pytest.mark.timeout(STARTING + 60)


class HomeAssistant(Process):
    def __init__(self, broker):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this through make test-home-assistant"
        directory = broker.scope.path("hass")
        directory.mkdir()
        (directory / "configuration.yaml").touch()
        super().__init__(broker.scope, [PYTHON, HERE / "hass_driver.py", directory, broker.port, broker.scope.port()])
        self.spawn()
        wait_until(lambda: not self.running or self.log_lines("^started"), "Home Assistant to start", STARTING)
        assert self.running

    def states(self):
        # The last line may be half written.
        lines = self.log.split("\n")[:-1]
        return [json.loads(line.removeprefix("state ")) for line in lines if line.startswith("state {")]

    def history(self, domain):
        """Of the only entity in that domain."""
        states = [each for each in self.states() if each["entity"].startswith(domain + ".")]
        assert len({each["entity"] for each in states}) <= 1
        return [each["attributes"] | {"state": each["state"]} for each in states]

    def expect(self, domain, **wanted):
        __tracebackhide__ = True

        def holds():
            return any({key: last.get(key) for key in wanted} == wanted for last in self.history(domain)[-1:])

        wait_until(holds, f"the {domain} to have {wanted}", 30)


def arrive(broker):
    broker.publish("live/lobby/presence/vän%2F12", {"online": True, "name": "Van 12"}, retain=True)
    broker.publish("live/lobby/location/vän%2F12", {"lat": 52.3731, "lon": 4.8922, "accuracy": 8}, retain=True)


def test_entities_follow_a_room_from_its_first_like(broker, start_gateway):
    status = broker.watch("homeassistant/status")
    hass = HomeAssistant(broker)
    status.expect("homeassistant/status", "online", timeout=30)
    gateway = leader_of(start_gateway({"homeassistant": {}}))

    broker.publish("live/lobby/like/ana")
    hass.expect("event", event_type="like", user="ana")
    broker.publish("live/lobby/reaction/ben", "🎉")
    hass.expect("event", event_type="reaction", user="ben", emoji="🎉")

    arrive(broker)
    hass.expect("binary_sensor", state="on")
    hass.expect("device_tracker", state="not_home", latitude=52.3731, longitude=4.8922, gps_accuracy=8)
    hass.expect("sensor", state="1")
    broker.publish("live/lobby/location/vän%2F12", "52,5", retain=True)
    hass.expect("device_tracker", state="home", latitude=52, longitude=5)
    assert hass.log_lines("(WARNING|ERROR):homeassistant.components.mqtt") == []

    broker.publish("live/lobby/presence/vän%2F12", "offline", retain=True)
    hass.expect("binary_sensor", state="off")
    hass.expect("device_tracker", state="unknown", latitude=None)
    hass.expect("sensor", state="0")

    gateway.stop()
    for domain in ("binary_sensor", "device_tracker", "sensor", "event"):
        hass.expect(domain, state="unavailable")
    assert hass.log_lines("ERROR") == []


def test_it_finds_what_was_there_before_it_and_follows_a_restart(broker, start_gateway):
    gateway = start_gateway(SETTINGS)
    arrive(broker)
    hass = HomeAssistant(broker)
    hass.expect("binary_sensor", state="on")
    hass.expect("device_tracker", latitude=52.3731, longitude=4.8922)
    hass.expect("sensor", state="1")

    gateway.kill()
    hass.expect("binary_sensor", state="unavailable")
    gateway.start()
    hass.expect("binary_sensor", state="on")
    hass.expect("device_tracker", latitude=52.3731, longitude=4.8922)
    assert "off" not in [each["state"] for each in hass.history("binary_sensor")]
    assert hass.log_lines("ERROR") == []


def test_it_shows_a_rooms_totals(broker, start_gateway):
    start_gateway(SETTINGS | {"rooms": {"lobby": {"totals": True}}})
    for signal, payload in [("like", ""), ("reaction", "🎉"), ("reaction", "🔥")]:
        broker.publish(f"live/lobby/{signal}/ana", payload)
    hass = HomeAssistant(broker)

    def totals():
        latest = {each["entity"]: each["state"] for each in hass.states()}
        return latest.get("sensor.lobby_total_likes"), latest.get("sensor.lobby_total_reactions")

    wait_until(lambda: totals() == ("1", "2"), "the totals", 30)
    broker.publish("live/lobby/totals", "", retain=True)
    wait_until(lambda: totals() == ("0", "0"), "them to start again")
    assert hass.log_lines("ERROR") == []

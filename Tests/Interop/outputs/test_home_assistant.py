"""MQTT discovery, followed as Home Assistant would: from each config to the topics that it names."""

import re

import pytest

from harness.waiting import wait_until

SETTINGS = {"homeassistant": {"rooms": ["lobby"]}}
# Home Assistant's own pattern for a discovery topic.
DISCOVERY = re.compile(r"homeassistant/(\w+)/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config")


def entities(broker):
    configs = broker.retained("homeassistant/+/+/+/config")
    return {
        (DISCOVERY.fullmatch(topic)[1], config.json["device"]["name"]): config.json for topic, config in configs.items()
    }


def state(broker, entity):
    topic = entity.get("state_topic") or entity["json_attributes_topic"]
    return broker.retained(topic)[topic]


@pytest.fixture
def van(broker, start_gateway):
    gateway = start_gateway(SETTINGS)
    broker.publish("live/lobby/presence/vän%2F12", {"online": True, "name": "Van 12"}, retain=True)
    broker.publish("live/lobby/location/vän%2F12", {"lat": "52.3731", "lon": "4.8922", "accuracy": 8}, retain=True)
    broker.publish("live/elsewhere/presence/ana", "online", retain=True)
    gateway.settle()
    return gateway


def test_a_user_and_a_room_appear_with_their_states(broker, van):
    found = entities(broker)
    assert set(found) == {
        ("binary_sensor", "Van 12 (lobby)"),
        ("device_tracker", "Van 12 (lobby)"),
        ("event", "lobby"),
        ("sensor", "lobby"),
    }
    assert len({entity["unique_id"] for entity in found.values()}) == 4
    assert {entity["availability_topic"] for entity in found.values()} == {"live/_status"}
    presence, tracker = found["binary_sensor", "Van 12 (lobby)"], found["device_tracker", "Van 12 (lobby)"]
    assert state(broker, presence).text == "ON"
    assert state(broker, tracker).json == {"latitude": 52.3731, "longitude": 4.8922, "gps_accuracy": 8}
    assert state(broker, found["sensor", "lobby"]).text == "1"

    broker.publish("live/lobby/presence/vän%2F12", "offline", retain=True)
    wait_until(lambda: state(broker, found["sensor", "lobby"]).text == "0", "the count to fall")
    assert (state(broker, presence).text, state(broker, tracker).json) == ("OFF", {"latitude": None, "longitude": None})


def test_likes_and_reactions_are_events_of_a_declared_type(broker, van):
    entity = entities(broker)["event", "lobby"]
    watcher = broker.watch(entity["state_topic"])
    broker.publish("live/lobby/like/ana")
    broker.publish("live/lobby/reaction/ana", "🎉")
    events = [watcher.inbox.next().json for _ in range(2)]
    assert events == [{"event_type": "like", "user": "ana"}, {"event_type": "reaction", "user": "ana", "emoji": "🎉"}]
    assert entity["event_types"] == ["like", "reaction"]


def test_discovery_is_sent_again_when_home_assistant_starts(broker, van):
    watcher = broker.watch("homeassistant/+/+/+/config")
    before = watcher.rest()
    broker.publish("homeassistant/status", "online")
    van.settle()
    assert {message.topic: message.payload for message in watcher.rest()} == {m.topic: m.payload for m in before} != {}


def test_a_visitor_is_removed_after_their_time_away_even_by_a_later_leader(broker, van, start_gateway):
    van.pusher_app().join("visitor")
    wait_until(lambda: len(entities(broker)) == 5, "the visitor to appear")
    van.kill()

    start_gateway({"homeassistant": {"remove_after": "1s", "rooms": ["lobby"]}})

    wait_until(lambda: len(entities(broker)) == 4, "the visitor to be removed")
    assert not [topic for topic in broker.retained("homeassistant/#") if "visitor" in topic]


def test_guests_get_no_entities_and_a_tracker_comes_with_the_first_position(broker, van):
    before = set(entities(broker))
    van.socketio_app().call("location", "1,2")
    broker.publish("live/lobby/presence/button", "online")
    van.settle()
    assert set(entities(broker)) - before == {("binary_sensor", "button (lobby)")}

    broker.publish("live/lobby/location/button", "1,2")
    van.settle()
    assert state(broker, entities(broker)["device_tracker", "button (lobby)"]).json["latitude"] == 1


def test_a_rooms_first_like_waits_until_its_entity_can_be_listening(broker, start_gateway, watcher):
    start_gateway(SETTINGS).settle()
    broker.publish("live/lobby/like/ana")
    config = watcher.expect("homeassistant/event/+/+/config").json
    assert broker.watch(config["state_topic"]).inbox.next().json["user"] == "ana"


def test_two_names_for_one_user_do_not_take_turns(broker, van):
    watcher = broker.watch("homeassistant/+/+/+/config")
    watcher.rest()
    for step in range(3):
        broker.publish("live/lobby/location/vän%2F12", {"lat": 1, "lon": step, "name": "Tracker"})
        broker.publish("live/lobby/presence/vän%2F12", {"online": step != 1, "name": "Van 12"}, retain=True)
    van.settle()
    assert watcher.rest() == []


def announce_again(broker, gateway):
    """The names of the devices that the gateway keeps."""
    gateway.settle()
    watcher = broker.watch("homeassistant/binary_sensor/+/+/config")
    watcher.rest()
    broker.publish("homeassistant/status", "online")
    gateway.settle()
    return [message.json["device"]["name"] for message in watcher.rest()]


def test_adopted_devices_keep_their_names_and_obey_the_limit(broker, start_gateway):
    for number in range(5):
        config = {"device": {"name": "Van (old) (lobby)", "model": "lobby", "serial_number": f"van{number}"}}
        broker.publish(f"homeassistant/device_tracker/gangway_live/van{number}/config", config, retain=True)
    gateway = start_gateway({**SETTINGS, "limits": {"members": 3}})
    wait_until(lambda: broker.retained("homeassistant/binary_sensor/+/+/state"), "the adoption")
    assert announce_again(broker, gateway) == ["Van (old) (lobby)"] * 3

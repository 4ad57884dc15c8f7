"""What a map shows stays true across a restart and a change of leader."""

import hashlib
import time

import pytest

from harness import Gateway, wait_until
from harness.faults import leader_of
from harness.newcomer import lobby_of

OWNTRACKS = {"format": "owntracks", "room": "lobby"}
GPS = {"topic": "vans/{user}/gps", "signal": "location", "room": "lobby"}
STATE = {"topic": "vans/{user}/state", "signal": "presence", "room": "lobby"}


def fix(lat, age=0):
    return {"_type": "location", "lat": lat, "lon": 5, "tst": int(time.time()) - age}


@pytest.fixture(params=["a restart", "a change of leader"])
def interrupted(request, start_gateway):
    """Starts a leader with some rules, and gives it with a function that gives the next leader."""

    def start(*rules, backlog="1h"):
        config = {"inputs": list(rules), "outputs": None, "mqtt": {"backlog": backlog}}
        first = leader_of(start_gateway(config))
        second = start_gateway(config) if request.param != "a restart" else None

        def interrupt():
            first.settle()
            if second is None:
                first.restart()
                return leader_of(first)
            first.stop()
            return leader_of(second)

        return first, interrupt

    return start


def test_an_older_retained_fix_on_our_own_topic_is_replaced_by_the_newer(broker, gateway, start_gateway):
    app, topic = gateway.socketio_app(), "live/lobby/location/van"
    for lat, age in [(3, 0), (1, 60), (2, 30)]:
        broker.publish(topic, {"lat": lat, "lon": 5, "time": time.time() - age}, retain=True)

    wait_until(lambda: broker.retained(topic)[topic].json["lat"] == 3, "the newer to be retained again")
    gateway.settle()
    assert [event.data for event in app.rest()] == ["van:3,5"]
    assert lobby_of(start_gateway()).positions["van"]["lat"] == 3


def test_an_older_fix_through_an_input_changes_nothing(broker, interrupted):
    _, interrupt = interrupted(OWNTRACKS)
    broker.publish("owntracks/noor/phone", fix(3), retain=True)
    broker.publish("owntracks/noor/phone", fix(1, age=60), retain=True)
    leader = interrupt()
    broker.publish("owntracks/noor/phone", fix(2, age=30))
    assert lobby_of(leader).positions["noor"]["lat"] == 3


@pytest.mark.parametrize("first", ["presence", "position"])
def test_the_pin_of_a_device_that_left_stays_ended(broker, interrupted, first):
    _, interrupt = interrupted(GPS, STATE | {"name": "vans"}, GPS | {"name": "vans", "topic": "trucks/{user}"})
    messages = [("vans/a/state", "online"), ("trucks/a", "1,2")]
    for topic, payload in messages if first == "presence" else messages[::-1]:
        broker.publish(topic, payload, retain=True)
    broker.publish("vans/a/state", "offline", retain=True)
    broker.publish("vans/b/gps", "3,4")

    assert set(lobby_of(interrupt()).positions) == {"b"}


def test_the_pin_ends_too_where_another_input_had_the_presence(broker, interrupted):
    gateway, interrupt = interrupted(GPS, STATE)
    for topic, payload in [("state", "online"), ("gps", "1,2"), ("state", "offline")]:
        broker.publish(f"vans/a/{topic}", payload, retain=True)
        gateway.settle()
    assert lobby_of(interrupt()).positions == {}


def test_a_position_that_was_restated_as_its_device_deleted_it_stays_deleted(broker, gateway):
    device, topic = broker.watch(), "live/lobby/location/van"
    device.publish(topic, "1,2", retain=True)
    device.publish(topic, "", retain=True)
    device.publish(topic, "1,2", retain=True, properties={"restated": "true", "needs": "member"})
    assert lobby_of(gateway).positions == {}
    assert broker.retained(topic) == {}


def test_a_claim_with_its_own_ttl_ends(broker, interrupted):
    _, interrupt = interrupted(STATE)
    broker.publish("vans/a/state", {"online": True, "ttl": 3})
    leader = interrupt()
    wait_until(lambda: not leader.metric("members"), "the claim to end")
    assert lobby_of(leader).members == set()


def test_an_adopted_claim_is_renewed_when_no_will_can_have_been_missed(broker, interrupted):
    gateway, interrupt = interrupted(OWNTRACKS)
    broker.publish("owntracks/parked/phone", fix(1))
    gateway.settle()
    watcher = broker.watch("live/lobby/presence/#")
    watcher.rest()
    interrupt()
    watcher.expect("live/lobby/presence/parked/+", online=True)


def test_otherwise_it_is_renewed_only_once_its_device_is_heard_of(broker, interrupted):
    gateway, interrupt = interrupted(OWNTRACKS, backlog=0)
    for user in ("quiet", "talker"):
        broker.publish(f"owntracks/{user}/phone", fix(1))
    gateway.settle()
    watcher = broker.watch("live/lobby/presence/#")
    assert [message.expiry <= 600 for message in watcher.rest()] == [True, True]
    leader = interrupt()
    leader.settle()

    broker.publish("owntracks/talker/phone", {"_type": "transition"})
    leader.settle()
    assert [message.json["user"] for message in watcher.rest()] == ["talker"]


def test_a_user_stays_while_another_of_their_devices_is_online(broker, interrupted):
    _, interrupt = interrupted(STATE | {"topic": "phones/{user}/+/state"})
    for device in ("tablet", "phone"):
        broker.publish(f"phones/noor/{device}/state", "online")
    leader = interrupt()

    broker.publish("phones/noor/tablet/state", "offline")
    assert lobby_of(leader).members == {"noor"}
    broker.publish("phones/noor/phone/state", "offline")
    assert lobby_of(leader).members == set()


def test_a_press_with_its_devices_last_counter_never_counts_again(broker, interrupted):
    _, interrupt = interrupted({"format": "shelly", "room": "lobby"})
    for button, count in [(0, 41), (1, 7)]:
        broker.publish(f"shellies/desk/input_event/{button}", {"event": "S", "event_cnt": count})
    leader = interrupt()
    watcher = broker.watch("live/lobby/like/#")

    for button, count in [(0, 41), (1, 7), (1, 41)]:
        broker.publish(f"shellies/desk/input_event/{button}", {"event": "S", "event_cnt": count})
    leader.settle()
    assert [message.json["event_id"] for message in watcher.rest()] == ["1/41"]


def test_after_a_start_a_device_has_one_timeout_in_which_to_talk(broker):
    gateway = Gateway(broker, {"inputs": [GPS | {"timeout": "2s"}], "homeassistant": {}}).start()
    for van in ("talker", "quiet"):
        broker.publish(f"vans/{van}/gps", "1,2")
    gateway.settle()
    gateway.stop()
    time.sleep(3.5)
    watcher = broker.watch("homeassistant/binary_sensor/+/+/state")
    watcher.rest()

    gateway.start()
    assert lobby_of(gateway).members == {"talker", "quiet"}

    def talk_until_the_other_has_left():
        broker.publish("vans/talker/gps", "1,2")
        return lobby_of(gateway).members == {"talker"}

    wait_until(talk_until_the_other_has_left, "the quiet van to leave")
    assert not [message for message in watcher.rest() if "talker" in message.topic and message.text == "OFF"]


def test_a_reload_that_changes_a_timeout_takes_no_van_offline(broker, start_gateway):
    gateway = leader_of(start_gateway({"inputs": [GPS | {"timeout": "1h"}]}))
    app = gateway.socketio_app("ana")
    broker.publish("vans/a/gps", "1,2")
    app.expect("update", "a:1,2")

    gateway.reload({"inputs": [GPS | {"timeout": "2h"}]})
    assert set(lobby_of(gateway).positions) == {"a"}
    assert ("disappear", "a") not in [(event.name, event.data) for event in app.rest()]


def released_name(prefix, signal, topic, mapping=";;;"):
    """What 0.2.0 called an unnamed rule for the lobby with a timeout of 1h. It made the name from all the settings."""
    settings = [signal, "3600.0", "lobby", "", "", mapping, topic]
    return prefix + "-" + hashlib.md5("\0".join(settings).encode()).hexdigest()[:8]


def test_a_press_that_0_2_0_noted_under_its_made_up_name_does_not_count_again(broker, start_gateway):
    name = released_name("input", "like", "buttons/{user}", mapping=';["event_id","n"];;')
    broker.publish(f"live/_gateways/_notes/{name}:press:lobby:a:", '"41"', retain=True)
    rule = {"topic": "buttons/{user}", "signal": "like", "room": "lobby", "fields": {"event_id": "n"}, "timeout": "1h"}
    gateway = leader_of(start_gateway({"inputs": [rule]}))
    gateway.settle()
    watcher = broker.watch("live/lobby/like/#")

    for count in (41, 42):
        broker.publish("buttons/a", {"n": count})
    gateway.settle()
    assert [message.json["event_id"] for message in watcher.rest()] == ["42"]


def test_a_claim_under_the_name_that_0_2_0_made_up_is_taken_over(broker, start_gateway):
    old = "live/lobby/presence/a/~" + released_name("input", "presence", STATE["topic"])
    broker.publish(old, {"online": True, "ttl": 4561, "time": time.time()}, retain=True)
    gateway = leader_of(start_gateway({"inputs": [STATE | {"timeout": "1h"}]}))

    assert lobby_of(gateway).members == {"a"}
    (claim,) = broker.retained("live/lobby/presence/a/+")
    assert claim != old
    broker.publish("vans/a/state", "offline")
    assert lobby_of(gateway).members == set()

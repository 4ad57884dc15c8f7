"""Outputs of stats and zones, and the recipes of docs/devices/outputs.md."""

import json
import re
from pathlib import Path

import pytest
import yaml

from harness import wait_until
from harness.backend import Backend
from harness.faults import leader_of
from harness.flood import flood

PAGE = (Path(__file__).parents[3] / "docs/devices/outputs.md").read_text()
VISITS = {"signals": "zone", "topic": "at/{zone}/{user}", "payload": "{event}", "retain": True}
LIGHT = {"signals": "stats", "topic": "light", "payload": "{likes}"}
DEPOT, TOWN = "52.3731,4.8922", "52.38,4.9"


def recipe(title):
    """Its one line of bridge.yml, and the messages that it shows."""
    rules, shown = re.search(rf"(?s)## {title}.*?```yaml\n(.*?)```\n```json\n(.*?)```", PAGE).groups()
    assert len(rules.splitlines()) == 2
    return yaml.safe_load(rules), [json.loads(line) for line in shown.splitlines()]


def move(broker, user, place, room="lobby"):
    broker.publish(f"live/{room}/location/{user}", place, retain=True)


def with_zones(*outputs, room="lobby"):
    centre = {"lat": 52.3731, "lon": 4.8922}
    zones = {"depot": centre | {"radius": 80}, "town": centre | {"radius": 5000}}
    return {"rooms": {room: {"zones": zones}}, "outputs": list(outputs)}


def test_the_recipe_that_tells_a_backend_of_vans(scope, broker, start_gateway):
    backend = Backend(scope)
    config, shown = recipe("Tell my backend")
    start_gateway(with_zones(config["outputs"][0] | {"url": backend.url}, room="vans"), env={"HOOK_SECRET": "s3cret"})

    broker.publish("live/vans/presence/van12", "online", retain=True)
    crossings = broker.watch("live/vans/zone/#")
    for place in (TOWN, DEPOT, TOWN):
        move(broker, "van12", place, "vans")
        crossings.inbox.next()
    broker.publish("live/vans/like/van12")
    broker.publish("live/vans/presence/van12", "offline", retain=True)

    for wanted in shown:
        post = backend.posts.next()
        assert wanted.items() <= post.json.items() and post.is_signed_with(b"s3cret")


def test_the_recipe_that_dims_a_light(broker, start_gateway):
    config, shown = recipe("Dim the stage light")
    gateway = start_gateway(config | {"inputs": [{"format": "zigbee2mqtt", "room": "stage"}]})
    light, stats = broker.watch("zigbee2mqtt/light/set"), broker.watch("live/stage/stats")
    gateway.settle()
    flood(broker.port, [("live/stage/like", "")] * 3)

    # The likes may fall on both sides of a second's end.
    seen = list(iter(lambda: light.inbox.next().json, shown[1]))
    assert {"brightness": sum(message["brightness"] for message in seen)} == shown[0]
    assert [message["brightness"] for message in seen] == [stats.inbox.next().json["likes"] for _ in seen]

    flood(broker.port, [("live/stage/like", "")] * 1000)
    assert max(message["brightness"] for message in iter(lambda: light.inbox.next().json, shown[1])) == 254


@pytest.mark.slow
def test_stats_have_viewers_and_totals_only_where_totals_are_kept(broker, start_gateway, watcher):
    rule = {"signals": "stats", "topic": "counts/{room}"}
    gateway = start_gateway({"rooms": {"lobby": {"totals": True}}, "outputs": [rule]})
    for room in ("lobby", "other"):
        broker.publish(f"live/{room}/reaction/ana", "🎉")

    def next_in(room, matches):
        return watcher.inbox.take(lambda m: m.topic == f"counts/{room}" and matches(m.json), "the stats").json

    counts = {"signal": "stats", "room": "other", "members": 0, "likes": 0, "reactions": {"🎉": 1}}
    first = next_in("other", lambda stats: True)
    assert first.pop("event_id") and first.pop("time")
    assert first == counts
    assert next_in("lobby", lambda stats: stats["totals"]["reactions"])["totals"]["reactions"] == {"🎉": 1}
    gateway.socketio_app("ana")
    next_in("lobby", lambda stats: stats["members"] == 1)
    gateway.pusher_app("likes")
    assert next_in("lobby", lambda stats: stats["viewers"] == 2)["members"] == 1


def test_a_gateway_that_stops_dims_the_light(broker, start_gateway):
    gateway = start_gateway({"outputs": [LIGHT]})
    light = broker.watch("light")
    broker.publish("live/lobby/like/ana")
    gateway.settle()
    assert gateway.stop() == 0
    assert [message.text for message in light.rest()] == ["1", "0"]


def test_stats_and_zones_are_never_sent_unasked(broker, start_gateway, watcher):
    gateway = start_gateway(with_zones({"topic": "all/{signal}"}, LIGHT))
    move(broker, "van12", DEPOT)
    broker.publish("live/lobby/like/ana")
    watcher.inbox.take(lambda message: message.topic == "light", "a second")
    gateway.settle()
    assert [message.topic for message in watcher.rest("all/#")] == ["all/location", "all/like"]


@pytest.mark.parametrize("named_by", ["presence", "location"])
def test_whoever_leaves_a_zone_by_going_is_still_named(broker, start_gateway, watcher, named_by):
    rule = {"signals": "zone", "zones": "depot", "topic": "alerts", "payload": "{name} {event}"}
    start_gateway(with_zones(rule))
    if named_by == "presence":
        broker.publish("live/lobby/presence/van12", {"online": True, "name": "Bond"}, retain=True)
        move(broker, "van12", DEPOT)
    else:
        move(broker, "van12", {"lat": 52.3731, "lon": 4.8922, "name": "Bond"})
    watcher.expect("alerts", "Bond enter")
    broker.publish("live/lobby/presence/van12", "", retain=True)
    broker.publish("live/lobby/location/van12", "", retain=True)
    watcher.expect("alerts", "Bond leave")


def test_a_visit_is_retained_for_as_long_as_it_lasts_and_has_a_rule(broker, start_gateway):
    def expect_retained(*topics):
        wait_until(lambda: set(broker.retained("at/#")) == set(topics), f"only {topics} to be retained")

    gateway = start_gateway(with_zones())
    crossings = broker.watch("live/lobby/zone/depot/#")
    move(broker, "van12", DEPOT)
    crossings.inbox.next()
    gateway.reload({"outputs": [VISITS, VISITS | {"signals": "enter", "zones": "depot", "topic": "at/home/{user}"}]})
    expect_retained("at/depot/van12", "at/town/van12", "at/home/van12")

    visits = broker.watch("at/depot/van12")
    move(broker, "van12", TOWN)
    move(broker, "van%2F7", DEPOT)
    expect_retained("at/town/van12", "at/depot/van%2F7", "at/town/van%2F7", "at/home/van%2F7")
    assert [message.text for message in visits.rest()][-2:] == ["", "leave"]
    gateway.reload({"outputs": [VISITS | {"zones": "depot"}]})
    expect_retained("at/depot/van%2F7")

    assert gateway.stop() == 0
    move(broker, "van%2F7", TOWN)
    gateway.start()
    expect_retained()


def test_half_of_presence_is_not_retained_once_it_is_untrue(broker, start_gateway):
    rules = [{"signals": word, "topic": f"is/{word}/{{user}}", "retain": True} for word in ("online", "offline")]
    gateway = start_gateway({"outputs": rules})
    for state in ("online", "offline", "online"):
        broker.publish("live/lobby/presence/van12", state, retain=True)
        gateway.settle()
        assert list(broker.retained("is/#")) == [f"is/{state}/van12"]


@pytest.mark.slow
def test_the_next_leader_mends_what_a_dead_one_has_left(broker, start_gateway):
    first, second = (start_gateway(with_zones(VISITS | {"zones": "depot"}, LIGHT)) for _ in range(2))
    assert leader_of(first, second) is first
    light = broker.watch("light")
    move(broker, "van12", DEPOT)
    wait_until(lambda: broker.retained("at/#"), "the visit")
    broker.publish("live/lobby/like/ana")
    assert light.inbox.next().text == "1"
    first.pause()
    # As a leader does that dies before it hears the echo.
    move(broker, "van12", TOWN)
    broker.publish("live/lobby/zone/depot/van12", "", retain=True)
    first.kill()
    wait_until(lambda: not broker.retained("at/#"), "the visit to be cleared")
    assert light.inbox.next().text == "0"

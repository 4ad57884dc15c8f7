"""After an erasure, nothing that the broker retains has the user's name or coordinates."""

import time

import pytest

from harness import wait_until
from harness.streams import Service, traces
from harness.web import WebClient, token, vans

PLACE = "52.123456"
OWN_TOPIC = "tracker/courier7"


@pytest.fixture
def config(scope):
    room = {
        "zones": {"depot": {"lat": 52.1234, "lon": 4, "radius": 100}},
        "presence": {"remember": "1d", "grace": "1m"},
        "pusher": {"presence": "presence-vans"},
    }
    return vans(**room) | {
        "inputs": [{"topic": "tracker/{user}", "room": "vans", "signal": "location", "timeout": "10m"}],
        "outputs": [
            {"signals": ["presence", "location", "late", "zone", "like"], "url": f"http://127.0.0.1:{scope.port()}/"},
            {"signals": ["presence", "location", "like"], "topic": "mirror/{signal}/{user}", "retain": True},
            {"signals": ["zone"], "topic": "visits/{zone}/{user}", "retain": True},
        ],
        "homeassistant": {},
    }


def leave_traces(broker, gateway):
    backend = WebClient(gateway)
    assert backend.request("PUT", "/zones/order", json={"lat": 1, "lon": 1, "radius": 9, "users": ["courier7"]}).ok
    broker.publish(OWN_TOPIC, f"{PLACE},4", retain=True)
    broker.publish("live/vans/presence/courier7/phone", {"online": True, "name": "Ada Courier"}, retain=True)
    broker.publish("live/vans/like/courier7", "1", retain=True)
    broker.publish("live/vans/location/other", "10,10", retain=True)
    wait_until(lambda: backend.find("courier7").get("zones") == ["depot"], "the visit")
    assert backend.post("/location/courier7", f'{{"lat":{PLACE},"lon":4,"time":"{recent(5)}"}}').ok
    assert backend.post("/location/courier7", f'{{"lat":{PLACE},"lon":4.1,"time":"{recent(500)}"}}').ok
    wait_until(lambda: any("_tables/late/" in topic for topic in traces(broker, PLACE)), "the late fix to wait")
    assert any("posts" in topic for topic in traces(broker, "courier7"))


def recent(age):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))


def all_traces(broker):
    return {topic for text in ("courier7", "Ada", PLACE) for topic in traces(broker, text)}


def test_only_the_devices_own_topic_is_left_and_no_replay_brings_them_back(broker, start_gateway, config):
    leader, follower = start_gateway(config), start_gateway(config)
    leave_traces(broker, leader)
    stream = WebClient(follower, token("courier7")).listen("?present=1")
    stream.expect("snapshot")

    assert Service(follower).call("DELETE", "/rooms/vans/users/courier7") == {"ok": True, "retained": [OWN_TOPIC]}

    stream.expect("end")
    assert all_traces(broker) == {OWN_TOPIC}
    assert any("posts" in topic for topic in traces(broker, '"other"') + traces(broker, "vans/other"))
    follower.stop()
    leader.restart()
    leader.settle("vans")
    assert WebClient(leader).find("courier7") == {}
    assert all_traces(broker) == {OWN_TOPIC}

    broker.publish(OWN_TOPIC, "53,4")
    wait_until(lambda: WebClient(leader).find("courier7").get("position"), "them to be back")
    leader.restart()
    leader.settle("vans")
    assert traces(broker, PLACE) == [OWN_TOPIC]


def test_those_who_shared_a_topic_with_them_keep_their_positions(broker, start_gateway):
    gateway = start_gateway(vans())
    batch = [{"user": user, "lat": 52, "lon": 4, "note": "nobody"} for user in ("courier7", "other")]
    broker.publish("live/vans/location", batch, retain=True)
    for user in ("nobody", "courier7"):
        Service(gateway).call("DELETE", f"/rooms/vans/users/{user}")
    gateway.restart()
    assert [position["user"] for position in WebClient(gateway).get()["positions"]] == ["other"]


def test_one_asked_for_while_no_gateway_runs_covers_the_backlog(broker, start_gateway, config):
    gateway = start_gateway(config)
    leave_traces(broker, gateway)
    gateway.stop()
    broker.publish("live/vans/location/courier7", f"{PLACE},4.2", retain=True)
    broker.publish(OWN_TOPIC, f"{PLACE},4.3", retain=True)
    broker.publish("live/vans/erase/courier7", "1", retain=True)
    gateway.start()
    wait_until(lambda: broker.retained("live/vans/erase/#") == {}, "the erasure")
    assert all_traces(broker) == {OWN_TOPIC}
    assert WebClient(gateway).find("other")["position"]["lat"] == 10


def test_only_the_api_key_erases(start_gateway):
    assert WebClient(start_gateway(vans()), token("ana")).request("DELETE", "/users/ana").status_code == 403

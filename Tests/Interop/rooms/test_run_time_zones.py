"""Zones that a backend makes for one delivery."""

import time

import pytest

from harness import wait_until
from harness.web import WebClient, token, vans

DOOR = {"lat": 52, "lon": 4, "radius": 80}
ORDER = DOOR | {"users": ["van"], "data": {"address": "Dam 1"}}
BOW = {"type": "Polygon", "coordinates": [[[0, 0], [2, 2], [2, 0], [0, 2], [0, 0]]]}


@pytest.fixture
def gateway(start_gateway):
    output = {"signals": ["zone"], "zones": ["order-*"], "topic": "out/{zone}"}
    return start_gateway(vans(zones={"depot": {"lat": 50, "lon": 4, "radius": 80}}) | {"outputs": [output]})


def put(gateway, name, zone):
    return WebClient(gateway).request("PUT", f"/zones/{name}", json=zone)


def test_only_its_van_arrives_and_only_the_backend_hears_its_data(broker, gateway):
    watcher = broker.watch("out/#")
    assert put(gateway, "order-1", ORDER).ok
    assert put(gateway, "order-2", ORDER | {"users": ["other"]}).ok
    customer = WebClient(gateway, token(follow="van", zones=["order-*"]))
    page = customer.listen()
    page.expect("snapshot")
    for user, lat in (("van", 50), ("passer", 52), ("van", 52)):
        broker.publish(f"live/vans/location/{user}", f"{lat},4")

    watcher.expect("out/order-1", user="van", inside=True, data=ORDER["data"])
    assert "data" not in page.expect("zone", zone="order-1").data
    assert customer.get("/zones") == {"zones": [{"zone": "order-1", **DOOR}]}
    assert WebClient(gateway, token("ana")).request("GET", "/zones").status_code == 403
    assert WebClient(gateway).get("/zones?limit=2")["zones"] == [
        {"zone": "depot", "lat": 50, "lon": 4, "radius": 80, "fixed": True},
        {"zone": "order-1", **ORDER},
    ]

    assert WebClient(gateway).request("DELETE", "/zones/order-1").ok
    watcher.expect("out/order-1", inside=False, reason="edited", data=ORDER["data"])
    assert watcher.rest() == []


def test_one_made_by_mqtt_round_a_parked_van_is_entered_and_ends_by_itself(broker, gateway):
    watcher = broker.watch("out/#")
    broker.publish("live/vans/location/van", "52,4", retain=True)
    square = {"type": "Polygon", "coordinates": [[[3, 51], [5, 51], [5, 53], [3, 53], [3, 51]]]}
    broker.publish("live/vans/zones/order-3", {"geometry": square, "until": time.time() + 3}, retain=True)
    watcher.expect("out/order-3", inside=True, reason="edited")
    watcher.expect("out/order-3", inside=False, reason="edited")
    wait_until(lambda: broker.retained("live/vans/zones/#") == {}, "the zone to be deleted")


@pytest.mark.parametrize(
    ("name", "zone", "cause"),
    [
        ("order-1", {"geometry": BOW}, "Self-intersection"),
        ("order-1", {"lat": 52, "lon": 4}, "'radius' is missing"),
        ("order-1", {"lat": 120, "lon": 4, "radius": 9}, "swapped"),
        ("order-1", DOOR | {"user": ["van"]}, "Did you mean 'users'"),
        ("order-1", DOOR | {"users": []}, "'users' names 1 to"),
        ("order-1", DOOR | {"until": "2020-01-01T00:00:00Z"}, "is over"),
        ("depot", DOOR, "bridge.yml"),
    ],
)
def test_a_bad_one_is_refused_with_the_cause_and_changes_nothing(broker, gateway, name, zone, cause):
    watcher = broker.watch("live/_errors")
    assert put(gateway, "order-1", ORDER).ok
    refused = put(gateway, name, zone)
    assert (refused.status_code, cause in refused.json()["error"]) == (400, True), refused.text

    broker.publish(f"live/vans/zones/{name}", zone, retain=True)
    assert cause in watcher.expect("live/_errors").json["reason"]
    wait_until(lambda: [zone.json for zone in broker.retained("live/vans/zones/#").values()] == [ORDER], "the good one")

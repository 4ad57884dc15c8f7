"""Apps and devices that make a gateway retain one of everything. `opening.py` says what must come of it."""

from typing import Any

import requests

from harness import PATIENCE, Gateway, wait_until
from harness.edge_node import EdgeNode
from harness.faults import leader_of
from harness.videosdk_app import ProtooApp
from harness.web import WebClient

ANA_INFO = {"name": "Ana", "age": 31, "tags": ["é", None], "seat": {"row": 1.5}}
DEE_INFO = {"name": "Dee", "admin": True}
VAN = "vän/12"
CACHED = ("App\\Events/100%", ' {"é": 1.50}\n')
MEMBERS = ["ana", "ben", "cy", "mirela", "tern", VAN]
DEPOT, AWAY = {"lat": 52.3731, "lon": 4.8922}, {"lat": 52.1, "lon": 5.1}
CRANE = "yard/crane"
LAT_ALIAS, LON_ALIAS = 1, 2


def log_in(gateway: Gateway, name: str) -> Any:
    return requests.post(f"{gateway.url}/users", data={"name": name}, timeout=PATIENCE).json()


def populate(gateway: Gateway) -> None:
    """Returns once the broker has it all. The apps stay connected."""
    leader_of(gateway)
    gateway.settle()
    _bring_apps(gateway)
    _bring_devices(gateway)
    broker = gateway.broker
    wait_until(lambda: gateway.metric("positions") == len(MEMBERS), "every position")
    watcher = broker.watch("live/lobby/stats", "live/_doors/pusher/+/subscribers/+", "homeassistant/sensor/+/+/state")
    watcher.expect("live/lobby/stats", members=len(MEMBERS))
    watcher.expect("live/_doors/pusher/news/subscribers/+", "2")
    watcher.expect("homeassistant/sensor/+/+/state", str(len(MEMBERS)))
    if "vans" in gateway.config["rooms"]:
        _bring_fleet(gateway)
    gateway.settle()


def send_events(gateway: Gateway) -> None:
    """What leaves nothing on the broker."""
    eve = ProtooApp(gateway, "eve").join()
    for topic, message in [("REACTION", "❤️"), ("REACTION", "🎉"), ("CHAT", "hello")]:
        assert eve.publish(topic, message)["ok"]
    gateway.pusher_server().trigger("news", "headline", {})
    gateway.settle()


def _bring_apps(gateway: Gateway) -> None:
    ana = gateway.pusher_app("news")
    ana.subscribe("presence-chat", {"user_id": "ana", "user_info": ANA_INFO})
    ana.send("client-location", {"lat": 52.3731, "lon": 4.8922, "floor": 3}, "presence-chat")

    dee = gateway.pusher_app("news")
    dee.sign_in("dee")
    dee.subscribe("presence-staff", {"user_id": "dee", "user_info": DEE_INFO})

    ben = gateway.socketio_app(auth={"token": gateway.socketio_token("ben", name="Ben")})
    assert ben.call("location", "48.8566,2.3522") == {"ok": True}

    cy = ProtooApp(gateway, "cy").join(displayName="Cy", metaData={"seat": 7})
    assert cy.publish("LOCATION", "41.9028,12.4964")["ok"]
    assert cy.publish("CHAT/é", "for all", {"mood": [1, "🎉"]}, persist=True)["ok"]
    assert cy.publish("CHAT/é", "for ana", persist=True, sendOnly=["ana"])["ok"]

    for name in ("zoë b", "yan"):
        log_in(gateway, name)
    gateway.pusher_server().trigger("cache-prices", *CACHED)


def _bring_devices(gateway: Gateway) -> None:
    publish = gateway.broker.publish
    publish("live/lobby/presence/vän%2F12", {"online": True, "name": "Van 12", "info": {"axles": 2}}, retain=True)
    publish("live/lobby/location/vän%2F12", {"lat": 51.9225, "lon": 4.4792, "load": "fish"}, retain=True)

    publish("live/lobby/presence/gone", {"online": True, "name": "Gone"}, retain=True)
    publish("live/lobby/location/gone", "1,2", retain=True)
    publish("live/lobby/presence/gone", "offline", retain=True)

    publish("owntracks/mirela/pixel/info", {"_type": "card", "name": "Mirela Vos"})
    publish("owntracks/mirela/pixel", {"_type": "location", "lat": 59.3293, "lon": 18.0686, "vel": 18})
    publish("boats/tern/gps", "53.1,5.2")


def _bring_fleet(gateway: Gateway) -> None:
    broker, backend = gateway.broker, WebClient(gateway)
    watcher = broker.watch("live/#")
    backend.listen()

    for van, position in [("van1", DEPOT), ("van2", AWAY)]:
        broker.publish(f"live/vans/presence/{van}", {"online": True, "name": van.title()}, retain=True)
        broker.publish(f"live/vans/location/{van}", position, retain=True)
    watcher.expect("live/vans/zone/depot/van1", inside=True)
    broker.publish("live/vans/presence/van2", "offline", retain=True)
    watcher.expect("live/vans/seen/van2", user="van2")

    for emoji in ("🎉", "🎉", "🔥"):
        assert backend.post("/reaction/fan", emoji).ok
    broker.publish("buttons/gate", {"press": "41"})
    watcher.expect("live/vans/totals", likes=1, reactions={"🎉": 2, "🔥": 1})

    assert backend.request("PUT", "/bans/troll").ok
    mute = {"state": "mute", "until": "2099-01-01T00:00:00Z", "reason": "spam"}
    assert backend.request("PUT", "/bans/loud", json=mute).ok

    fix = [("GPS/Lat", LAT_ALIAS, 51.0), ("GPS/Lon", LON_ALIAS, 4.0)]
    metrics = [{"name": name, "alias": alias, "datatype": "DOUBLE", "value": value} for name, alias, value in fix]
    EdgeNode(broker).connect(*metrics)
    watcher.expect("live/vans/location/yard%2Fcrane", lat=51)

    broker.publish("live/stage/presence/flaky", {"online": True, "name": "Flaky"}, retain=True)
    broker.publish("live/stage/presence/flaky", "offline", retain=True)
    watcher.expect("live/stage/presence/flaky/~~grace", online=True)

    watcher.expect("live/_doors/viewers/vans/subscribers/+", "1")
    wait_until(lambda: len(broker.retained("live/_gateways/_notes/+")) >= 2, "the notes on the button and the crane")

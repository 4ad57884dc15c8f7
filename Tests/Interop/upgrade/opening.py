"""What a gateway must make of the messages that `scene.py` had another one retain. Each check covers one kind."""

import struct
from collections.abc import Callable
from json import loads
from secrets import token_hex
from typing import Any

import requests

from harness import PATIENCE, Gateway, wait_until
from harness.videosdk_app import ProtooApp
from harness.web import WebClient, token

from .recording import Retained
from .scene import AWAY, CACHED, CRANE, DEPOT, LAT_ALIAS, LON_ALIAS, MEMBERS, VAN, log_in

Check = Callable[[Gateway, list[Retained]], None]

DEVICES = {
    "mirela": {"name": "Mirela Vos", "id": "mirela"},
    "tern": {"name": "tern", "id": "tern"},
    VAN: {"name": "Van 12", "id": VAN, "axles": "2"},
}
DEVICE_POSITIONS = {
    "mirela": {"lat": 59.3293, "lon": 18.0686, "speed": 5},
    "tern": {"lat": 53.1, "lon": 5.2},
    VAN: {"lat": 51.9225, "lon": 4.4792, "load": "fish"},
}


def payloads(stored: list[Retained], part_of_topic: str) -> dict[str, Any]:
    found = {message.topic: loads(message.payload) for message in stored if part_of_topic in message.topic}
    assert found, f"nothing was stored under {part_of_topic}"
    return found


def newcomer_sees(gateway: Gateway) -> tuple[dict[str, Any], dict[str | None, Any]]:
    """The other members of the lobby, and its positions."""
    app = gateway.pusher_app()
    roster = app.join("olga")
    del roster["olga"]
    return roster, {event.user_id: event.data for event in app.rest() if event.name == "client-location"}


def guests(gateway: Gateway, stored: list[Retained]) -> None:
    known = {guest["id"]: guest for guest in payloads(stored, "/guests/").values()}
    answer = log_in(gateway, "yan")
    assert answer["users"] == known
    assert {guest["name"] for guest in known.values()} == {"yan", "zoë b"}


def cache_channels(gateway: Gateway, _: list[Retained]) -> None:
    name, data = CACHED
    assert gateway.pusher_app("cache-prices").expect(name).frame["data"] == data


def history(gateway: Gateway, stored: list[Retained]) -> None:
    posts = list(payloads(stored, "/history/").values())
    fields = ("id", "topic", "message", "senderId", "senderName", "timestamp", "payload")
    assert [post["message"] for post in posts] == ["for all", "for ana"]
    for user, wanted in [("ana", posts), ("olga", posts[:1])]:
        given = ProtooApp(gateway, user).join().request("pubsubSubscribe", topic="CHAT/é")["data"]["messages"]
        assert [[post[key] for key in fields] for post in given] == [[post[key] for key in fields] for post in wanted]


def input_claims(gateway: Gateway, _: list[Retained]) -> None:
    """The leader finds them under the names that it gives its own inputs, or it could not withdraw them."""
    broker = gateway.broker
    watcher = broker.watch("live/lobby/presence/+/+", "live/lobby/location/tern")
    gateway.settle()
    broker.publish("boats/tern/gps", "53.2,5.3")
    broker.publish("owntracks/mirela/pixel", {"_type": "lwt"})
    watcher.expect("live/lobby/location/tern", lat=53.2)
    watcher.expect("live/lobby/presence/mirela/+", "")
    gateway.settle()
    assert broker.retained("live/lobby/presence/mirela/#") == {}
    assert len(broker.retained("live/lobby/presence/tern/#")) == 1


def home_assistant(gateway: Gateway, stored: list[Retained]) -> None:
    """The leader announces the same entities, that of a user who has left included, and no others."""
    broker, configs = gateway.broker, payloads(stored, "/config")
    watcher = broker.watch("homeassistant/+/+/+/config")
    gateway.settle()
    watcher.rest()
    broker.publish("homeassistant/status", "online")
    for topic, config in configs.items():
        if "/device_tracker/" not in topic or config["device"]["serial_number"] in MEMBERS:
            assert watcher.expect(topic).json.items() >= config.items()
    assert broker.retained("homeassistant/+/+/+/config").keys() == configs.keys()


def states(gateway: Gateway, stored: list[Retained]) -> None:
    """The leader goes on writing stats, Home Assistant's states and a retained output where and as they were."""
    broker = gateway.broker
    stats = payloads(stored, "/stats")["live/lobby/stats"]
    tracker = next(topic for topic in payloads(stored, "/device_tracker/") if "_12_" in topic and "/state" in topic)
    pin = payloads(stored, "map/")["map/lobby/vän%2F12"]
    watcher = broker.watch("live/lobby/stats", tracker, "map/#")
    broker.publish("live/lobby/like/olga")
    broker.publish("live/lobby/location/vän%2F12", {"lat": 1, "lon": 2, "load": "fish"}, retain=True)
    members = len(gateway.pusher_server().users_info("presence-chat")["users"])
    watcher.expect("live/lobby/stats", **{**stats, "likes": 1, "members": members})
    watcher.expect(tracker, latitude=1, longitude=2)
    watcher.expect("map/lobby/vän%2F12", **{**pin, "geometry": {"type": "Point", "coordinates": [2, 1]}})


def only_devices_remain(gateway: Gateway, _: list[Retained]) -> None:
    broker = gateway.broker

    def is_swept() -> bool:
        leftovers = [topic for topic in broker.retained("live/#") if "/@" in topic]
        return not leftovers and len(broker.retained("live/lobby/location/+")) == len([*DEVICES, "gone"])

    wait_until(is_swept, "the apps' claims, counts and positions to go")
    assert newcomer_sees(gateway) == (DEVICES, DEVICE_POSITIONS)


def bans(gateway: Gateway, _: list[Retained]) -> None:
    troll, loud, olga = (WebClient(gateway, token(user)) for user in ("troll", "loud", "olga"))
    assert [client.request("GET").status_code for client in (troll, loud, olga)] == [403, 200, 200]
    assert [client.post("/like").status_code for client in (troll, loud, olga)] == [403, 403, 200]


def totals(gateway: Gateway, stored: list[Retained]) -> None:
    """They go on from where they were."""
    watcher = gateway.broker.watch("live/vans/totals")
    gateway.broker.publish("live/vans/reaction/olga", "🔥")
    since = payloads(stored, "/totals")["live/vans/totals"]["since"]
    watcher.expect("live/vans/totals", likes=1, reactions={"🎉": 2, "🔥": 2}, since=since)


def last_seen(gateway: Gateway, stored: list[Retained]) -> None:
    van = WebClient(gateway).find("van2")
    assert (van["name"], van["online"]) == ("Van2", False)
    assert van["last_seen"] == payloads(stored, "/seen/")["live/vans/seen/van2"]["last_seen"]
    assert van["position"].items() >= AWAY.items()


def visits(gateway: Gateway, stored: list[Retained]) -> None:
    """A visit keeps the time at which it began."""
    gateway.broker.publish("live/vans/location/van1", DEPOT | {"speed": 1}, retain=True)
    gateway.settle()
    assert WebClient(gateway).find("van1")["zones"] == ["depot"]
    retained = gateway.broker.retained("live/vans/zone/#")
    assert {topic: message.json for topic, message in retained.items()} == payloads(stored, "/zone/")


def graces(gateway: Gateway, _: list[Retained]) -> None:
    headers = WebClient(gateway).headers
    members = requests.get(f"{gateway.url}/rooms/stage", headers=headers, timeout=PATIENCE).json()["members"]
    assert [(member["user"], member["name"]) for member in members] == [("flaky", "Flaky")]


def note_on_a_press(gateway: Gateway, _: list[Retained]) -> None:
    """The last press before the upgrade does not count again."""
    watcher = gateway.broker.watch("live/vans/like/gate")
    _wait_for_inputs(gateway)
    for press in ("41", "42"):
        gateway.broker.publish("buttons/gate", {"press": press})
    assert watcher.expect("live/vans/like/gate").json["event_id"] == "42"


def note_on_aliases(gateway: Gateway, _: list[Retained]) -> None:
    """Only the birth before the upgrade said what a Sparkplug node's aliases stand for."""

    def metric(alias: int, value: float) -> bytes:
        fields = bytes([0x10, alias, 0x69]) + struct.pack("<d", value)
        return bytes([0x12, len(fields)]) + fields

    watcher = gateway.broker.watch("live/vans/location/+")
    _wait_for_inputs(gateway)
    gateway.broker.publish("spBv1.0/yard/NDATA/crane", metric(LAT_ALIAS, 51.5) + metric(LON_ALIAS, 4.5))
    watcher.expect("live/vans/location/+", user=CRANE, lat=51.5, lon=4.5)


def _wait_for_inputs(gateway: Gateway) -> None:
    watcher = gateway.broker.watch("live/vans/like/probe")

    def is_read() -> bool:
        watcher.publish("buttons/probe", {"press": token_hex(4)})
        gateway.settle()
        return bool(watcher.rest())

    wait_until(is_read, "the leader to read its inputs")


OF_THE_LOBBY: list[Check] = [guests, cache_channels, history, input_claims, home_assistant, states, only_devices_remain]

OF_THE_FLEET: list[Check] = [bans, totals, last_seen, visits, graces, note_on_a_press, note_on_aliases]
"""For the releases since 0.2.0."""

"""What a gateway must make of the messages that `scene.py` had another one retain. Each check covers one kind."""

from collections.abc import Callable
from json import loads
from typing import Any
from unittest.mock import ANY

from harness import Gateway, wait_until
from harness.videosdk_app import ProtooApp

from .recording import Retained
from .scene import ANA_INFO, CACHED, DEE_INFO, MEMBERS, VAN, log_in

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


def members_and_positions(gateway: Gateway, _: list[Retained]) -> None:
    roster, positions = newcomer_sees(gateway)
    assert roster == {
        "ana": ANA_INFO,
        "ben": {"name": "Ben", "id": "ben"},
        "cy": {"name": "Cy", "id": "cy", "seat": "7"},
        **DEVICES,
    }
    assert positions == {
        "ana": {"lat": 52.3731, "lon": 4.8922, "floor": 3},
        "ben": {"lat": 48.8566, "lon": 2.3522},
        "cy": {"lat": 41.9028, "lon": 12.4964},
        **DEVICE_POSITIONS,
    }
    assert ProtooApp(gateway, "olga").join().expect("newPeer", id="cy")["metaData"] == {"seat": 7}


def presence_channels(gateway: Gateway, _: list[Retained]) -> None:
    assert gateway.pusher_app().join("olga", "presence-staff") == {"dee": DEE_INFO, "olga": ANY}


def subscriber_counts(gateway: Gateway, _: list[Retained]) -> None:
    assert gateway.pusher_server().channel_info("news", ["subscription_count"])["subscription_count"] == 2
    gateway.pusher_app("news").expect("pusher_internal:subscription_count", {"subscription_count": 3})


def signed_in_users(gateway: Gateway, _: list[Retained]) -> None:
    app = gateway.pusher_app()
    app.sign_in("olga", watchlist=["dee"])
    app.expect("pusher_internal:watchlist_events", {"events": [{"name": "online", "user_ids": ["dee"]}]})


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


OF_A_RUN: list[Check] = [members_and_positions, presence_channels, subscriber_counts, signed_in_users]
"""These hold while the run that made the claims is online."""

LASTING: list[Check] = [guests, cache_channels, history, input_claims, home_assistant, states]
"""These hold whether or not it is, for the leader."""

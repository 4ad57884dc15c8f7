"""A full table refuses the newcomer with the limit's name, and keeps what it has."""

import pytest
import requests
from pusher.errors import PusherBadStatus

from harness import PATIENCE, Bystanders
from harness.engineio_wire import open_websocket


def refusal_on(watcher, topic):
    return watcher.expect("live/_errors", topic=topic).json["reason"]


@pytest.mark.parametrize("limit", ["rooms", "members"])
def test_a_member_beyond_a_limit_is_refused_on_every_way_in(start_gateway, watcher, limit):
    gateway = start_gateway({"limits": {limit: 1}})
    others, ana = Bystanders(gateway), gateway.pusher_app()
    auth = gateway.pusher_server().authenticate("presence-room-attic", ana.socket_id, {"user_id": "ana"})
    ana.send("pusher:subscribe", {"channel": "presence-room-attic", **auth})
    assert f"limits.{limit}" in ana.expect("pusher:error").data["message"]
    ben = open_websocket(gateway, f"&token={gateway.socketio_token('ben', 'attic')}")
    ben.send("40/attic,")
    _opening, answer = ben.recv(), ben.recv()
    assert answer.startswith("44/attic,") and f"limits.{limit}" in answer
    watcher.publish("live/attic/presence/van12", "online")
    assert f"limits.{limit}" in refusal_on(watcher, "live/attic/presence/van12")
    assert (gateway.metric("rooms"), gateway.metric("members")) == (1, 1)
    assert others.are_unaffected()


def test_a_position_beyond_the_limit_is_refused_on_every_way_in_and_the_others_still_move(start_gateway, watcher):
    gateway = start_gateway({"limits": {"positions": 1}})
    ana, ben = gateway.pusher_app(), gateway.socketio_app("ben")
    ana.join("ana")
    watcher.publish("live/lobby/location/van1", "1,1")
    ben.expect("update", "van1:1,1")

    ana.send("client-location", {"lat": 2, "lon": 2}, "presence-chat")
    assert "limits.positions" in ana.expect("pusher:error").data["message"]
    assert "limits.positions" in ben.call("location", "3,3")["error"]
    with pytest.raises(PusherBadStatus, match="503.*limits.positions"):
        gateway.pusher_server().trigger("presence-chat", "client-location", {"user": "cy", "lat": 4, "lon": 4})
    watcher.publish("live/lobby/location/van2", "5,5")
    assert "limits.positions" in refusal_on(watcher, "live/lobby/location/van2")

    watcher.publish("live/lobby/location/van1", "6,6")
    ben.expect("update", "van1:6,6")
    watcher.publish("live/lobby/location/van1", "")
    ben.expect("disappear", "van1")
    assert ben.call("location", "3,3") == {"ok": True}
    ana.expect("client-location", {"lat": 3, "lon": 3}, user_id="ben")


def test_guests_beyond_the_limit_log_in_without_being_listed(start_gateway, broker):
    gateway = start_gateway({"limits": {"guests": 1}})

    def listed_for(name):
        welcome = requests.post(f"{gateway.url}/users", {"name": name}, timeout=PATIENCE).json()
        gateway.settle()
        return {guest["name"] for guest in welcome["users"].values()}

    assert [listed_for(name) for name in ("ana", "ben", "cy")] == [{"ana"}, {"ana", "ben"}, {"ana", "cy"}]
    assert len(broker.retained("live/_doors/pusher/+/guests/+")) == 1


def test_beyond_the_limit_the_oldest_event_id_is_forgotten_and_counted(start_gateway, watcher):
    gateway = start_gateway({"limits": {"event_ids": 2}})
    app = gateway.pusher_app("likes")
    for user in ("a", "b", "c", "c", "b", "a"):
        watcher.publish(f"live/lobby/like/{user}", {"event_id": "1"})
    assert [event.data["uuid"] for event in app.rest()] == ["a", "b", "c", "a"]
    assert gateway.metric("event_ids_evicted_total") == 2


def test_one_device_cannot_use_up_the_room_of_all(broker, start_gateway, watcher):
    gateway = start_gateway({"limits": {"members": 4, "topics_per_user": 3}})
    broker.publish("live/lobby/location/van12", "1,2")
    for connection in range(5):
        broker.publish(f"live/lobby/presence/van12/{connection}", "online", retain=True)

    assert (
        "limits.topics_per_user" in watcher.expect("live/_errors", topic="live/lobby/presence/van12/2").json["reason"]
    )
    assert set(gateway.pusher_app().join("ana")) == {"ana", "van12"}

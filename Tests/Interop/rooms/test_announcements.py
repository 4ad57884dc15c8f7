"""The backend's own events, and the events that apps may send beside them."""

import pytest
import websocket

from harness.streams import Service, streams
from harness.videosdk_app import ProtooApp
from harness.web import EventStream, token


@pytest.fixture
def service(start_gateway):
    service = Service(
        start_gateway(streams({"socketio": {"events": ["chat"]}, "pusher": {"events": ["client-typing"]}}))
    )
    service.make("gig", crowd={"rate": 1})
    return service


@pytest.mark.parametrize(
    ("body", "data"),
    [('{"question":\n"Encore?"}', {"question": "Encore?"}), ("[live] two\nlines", "[live] two\nlines"), ("", {})],
)
@pytest.mark.parametrize("way", ["http", "mqtt"])
def test_it_reaches_the_rooms_apps_on_every_door(broker, service, way, body, data):
    gateway = service.gateway
    liker, member = gateway.pusher_app("private-likes-gig"), gateway.pusher_app()
    member.join("ana", "presence-room-gig")
    socketio, videosdk = gateway.socketio_app("bo", "gig"), ProtooApp(gateway, "cy", "gig").join("poll")
    page, outsider = service.viewer("gig", "di"), gateway.socketio_app()
    follower = EventStream(gateway, "/rooms/gig/events?token=" + token(room="gig", follow="ana"), {})
    follower.expect("snapshot")

    for _ in range(3):
        if way == "http":
            service.call("POST", "/rooms/gig/events/poll", data=body)
        else:
            broker.publish("live/gig/event/poll", body)
    for _ in range(3):
        liker.expect("poll", data, channel="private-likes-gig")
        member.expect("poll", data, channel="presence-room-gig")
        socketio.expect("poll", data)
        assert page.expect("poll").data == data
        message = videosdk.expect("pubsubMessage", topic="poll", senderId="gangway")
        assert message["message" if isinstance(data, str) else "payload"] == data
    assert outsider.rest() == []
    broker.publish("live/gig/location/ana", "1,2")
    follower.expect("location")
    assert [event for event in follower.inbox._items if event.name == "poll"] == []


@pytest.mark.parametrize(
    "name", ["chat", "client-poll", "pusher:error", "like", "end", "disconnect", "STATS", "a b", "x" * 65]
)
def test_a_name_that_an_app_could_forge_or_mistake_is_refused(broker, service, name):
    assert service.request("POST", f"/rooms/gig/events/{name}").status_code == 400
    errors = broker.watch("live/_errors")
    broker.publish(f"live/gig/event/{name}", "{}")
    assert "name" in errors.inbox.next().json["reason"]


def test_no_app_can_send_one(service):
    gateway = service.gateway
    assert "error" in gateway.socketio_app("bo", "gig").call("poll", {})
    with pytest.raises(websocket.WebSocketBadStatusException, match="401"):
        ProtooApp(gateway, "gangway", "gig")
    pusher = gateway.pusher_app("private-likes-gig")
    pusher.send("poll", {}, "private-likes-gig")
    pusher.expect("pusher:error")
    assert service.request("POST", "/rooms/unmade/events/poll").status_code == 404


def test_pusher_passes_only_signals_and_the_client_events_that_the_room_lists(service):
    sender, hearer = (service.gateway.pusher_app("private-likes-gig", "private-other") for _ in range(2))
    for name in ("client-spam", "client-typing", "client-like"):
        sender.send(name, {}, "private-likes-gig")
    sender.send("client-spam", {}, "private-other")
    assert "pusher.events" in sender.expect("pusher:error").data["message"]
    hearer.expect("client-typing")
    hearer.expect("client-like")
    hearer.expect("client-spam", channel="private-other")
    assert [event for event in hearer.rest() if event.name == "client-spam"] == []

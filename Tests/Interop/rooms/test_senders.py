"""A position goes with its socket, a device's `via` decides nothing, and a hidden roster holds the caller."""

import json

import pytest
from websocket import ABNF, create_connection

from harness import PATIENCE, wait_until
from harness.engineio_wire import open_websocket
from harness.faults import ADDED, POSITIONS, leader_of
from harness.gateway import merged
from harness.videosdk_app import VIDEOSDK, ProtooApp
from harness.webhooks import WebhookReceiver

DOORS = ["pusher", "socketio", "videosdk"]
HANG_UP = ABNF.create_frame((1000).to_bytes(2), ABNF.OPCODE_CLOSE)


def write_at_once(socket, *messages):
    """In one segment, so that the gateway reads them all before it can hear from the broker."""
    texts = [message if isinstance(message, str | ABNF) else json.dumps(message) for message in messages]
    frames = [text if isinstance(text, ABNF) else ABNF.create_frame(text, ABNF.OPCODE_TEXT) for text in texts]
    socket.sock.sendall(b"".join(frame.format() for frame in frames))


# Each visit has a reaction after its position, which shows when that has been dealt with.


def visit_by_socketio(gateway, hangs_up):
    socket = open_websocket(gateway)
    socket.recv()
    write_at_once(socket, "40", '42["location","1,2"]', '42["reaction","👋"]', HANG_UP if hangs_up else "41")


def visit_by_pusher(gateway, hangs_up):
    socket = create_connection(f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7", timeout=PATIENCE)
    gateway.scope.callback(socket.shutdown)
    socket_id = json.loads(json.loads(socket.recv())["data"])["socket_id"]
    channel = {"channel": "presence-chat"}
    auth = gateway.pusher_server().authenticate("presence-chat", socket_id, {"user_id": "ana"})
    write_at_once(
        socket,
        {"event": "pusher:subscribe", "data": channel | auth},
        {"event": "client-location", "data": {"lat": 1, "lon": 2}, **channel},
        {"event": "client-reaction", "data": {"emoji": "👋"}, **channel},
        HANG_UP if hangs_up else {"event": "pusher:unsubscribe", "data": channel},
    )


def visit_by_videosdk(gateway, _):
    """A participant may not publish until its join is answered, and leaves only by hanging up."""
    app = ProtooApp(gateway, "ana").join()
    posts = [{"topic": "LOCATION", "message": "1,2"}, {"topic": "REACTION", "message": "👋"}]
    requests = [{"request": True, "id": 9, "method": "pubsubPublish", "data": post} for post in posts]
    write_at_once(app.socket, *requests, HANG_UP)


@pytest.mark.parametrize("send", [None, ["location", "reaction"]], ids=["seen", "unseen"])
@pytest.mark.parametrize(
    ("door", "visit", "hangs_up"),
    [
        ("socketio", visit_by_socketio, False),
        ("socketio", visit_by_socketio, True),
        ("pusher", visit_by_pusher, False),
        ("pusher", visit_by_pusher, True),
        ("videosdk", visit_by_videosdk, True),
    ],
    ids=["socketio leaves", "socketio hangs up", "pusher leaves", "pusher hangs up", "videosdk hangs up"],
)
def test_a_position_goes_with_a_socket_that_leaves_at_once(broker, start_gateway, watcher, door, visit, hangs_up, send):
    gateway = start_gateway(merged(VIDEOSDK, {"rooms": {"lobby": {door: {"send": send}}}}))

    visit(gateway, hangs_up)

    watcher.expect("live/lobby/reaction/+", emoji="👋")
    gateway.settle()
    wait_until(lambda: not broker.retained(POSITIONS), "the position to go")
    gateway.settle()
    assert {event.name for event in gateway.socketio_app("olga").rest()} <= {"disappear"}


@pytest.mark.parametrize("door", DOORS)
def test_a_devices_position_is_not_deleted_whatever_its_via(broker, gateway, door):
    leader_of(gateway)
    app, position = gateway.socketio_app(), {"lat": 1, "lon": 2, "via": door}
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", position, retain=True)
    app.expect("update", "van12:1,2")

    broker.publish("live/lobby/presence/van12", "offline", retain=True)
    app.expect("disappear", "van12")

    # The end of this one shows that the gateway's clock has passed the grace in which it clears up after a user.
    broker.publish("live/lobby/location/clock", {"lat": 1, "lon": 2, "ttl": 3})
    app.expect("disappear", "clock")
    gateway.settle()
    [kept] = broker.retained("live/lobby/location/van12").values()
    assert position.items() <= kept.json.items()


@pytest.mark.parametrize(
    ("topic", "channel"),
    [
        ("live/lobby/presence/van12", "presence-chat"),
        ("live/lobby/presence/van12/modem", "presence-chat"),
        ("live/_doors/pusher/presence-staff/presence/van12", "presence-staff"),
    ],
)
@pytest.mark.parametrize(("info", "strings"), [({"axles": 2}, {"axles": "2"}), (None, {})], ids=["info", "no info"])
def test_a_devices_user_info_is_strings_with_a_name_whatever_its_via(broker, gateway, topic, channel, info, strings):
    app = gateway.pusher_app()
    app.join("ana", channel)
    broker.publish(topic, merged({"online": True, "via": "pusher"}, {"info": info}), retain=True)
    wanted = {"name": "van12", "id": "van12", **strings}
    assert app.expect(ADDED).data == {"user_id": "van12", "user_info": wanted}
    assert gateway.pusher_app().join("ben", channel)["van12"] == wanted


@pytest.mark.parametrize(
    ("topic", "payload"),
    [
        ("live/lobby/reaction/van12", {"emoji": "🎉"}),
        ("live/lobby/location/van12", {"lat": 1, "lon": 2}),
        ("live/_doors/pusher/presence-chat/event/client-typing", {}),
    ],
    ids=["reaction", "location", "other"],
)
def test_a_device_causes_no_client_event_webhook(scope, start_gateway, watcher, topic, payload):
    receiver = WebhookReceiver(scope)
    gateway = leader_of(start_gateway({"pusher": {"webhooks": [{"url": receiver.url, "events": ["client_event"]}]}}))
    app = gateway.pusher_app()
    app.join("ana")

    watcher.publish(topic, {**payload, "via": "pusher"}, properties={"except": "1.2"})

    app.inbox.take(lambda event: event.name.startswith("client-"), "the device's event")
    assert receiver.events.rest(lambda fence: app.send(f"client-{fence}", {}, "presence-chat")) == []


def test_only_a_pusher_apps_like_keeps_its_emoji(broker, gateway):
    app = gateway.pusher_app("likes")
    gateway.pusher_server().trigger("likes", "like", {"uuid": "ana", "emoji": "💙"})
    broker.publish("live/lobby/like/van12", {"emoji": "💙", "via": "pusher"})
    assert [event.data for event in app.rest()] == [{"uuid": "ana", "emoji": "💙"}, {"uuid": "van12"}]


@pytest.mark.parametrize("send", [None, ["like"]], ids=["seen", "unseen"])
def test_members_lists_the_caller_alone_where_presence_is_not_received(broker, start_gateway, send):
    gateway = start_gateway({"rooms": {"lobby": {"socketio": {"receive": ["like"], "send": send}}}})
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    gateway.socketio_app("ben")
    app = gateway.socketio_app(auth={"token": gateway.socketio_token("ana", name="Ana")})
    assert app.call("members") == [{"user": "ana", "name": "Ana"}]

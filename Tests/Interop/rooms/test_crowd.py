"""A room with `crowd: {rate: N}`."""

import json
import socket

import pytest
import websocket

from harness import PATIENCE, wait_until
from harness.engineio_wire import PollingSession
from harness.flood import flood
from harness.videosdk_app import VIDEOSDK, videosdk_token

CROWDED = {"rooms": {"lobby": {"crowd": {"rate": 8}}}}
# Linux's default. A smaller backlog can vanish into the kernel without the app reading a byte.
LARGEST_SEND_BUFFER = 4 << 20


@pytest.mark.timed
def test_apps_get_a_sample_with_the_rare_emoji_while_mqtt_and_stats_stay_exact(broker, start_gateway):
    gateway = start_gateway(CROWDED)
    socketio, pusher = gateway.socketio_app(), gateway.pusher_app("likes")
    stats, mirror = broker.watch("live/lobby/stats"), broker.watch("mirror/socketio")
    likes = [("live/lobby/like/fan", "")] * 150
    flood(broker.port, [*likes, ("live/lobby/reaction/ana", "🦄"), *likes])

    socketio.expect("reaction", {"user": "ana", "emoji": "🦄"})
    counted = 0
    while counted < 300:
        counted += stats.inbox.next().json["likes"]
    assert counted == 300
    for _ in range(300):
        mirror.inbox.take(lambda message: message.json[0] == "like", "a like on MQTT")
    assert [message.json[0] for message in mirror.rest() if message.json[0] == "like"] == []
    assert 0 < len(pusher.rest()) < 30


def test_other_rooms_and_positions_are_not_thinned(broker, start_gateway):
    gateway = start_gateway(CROWDED)
    lobby, yard = gateway.socketio_app(), gateway.socketio_app("ana", "yard")
    flood(broker.port, [("live/yard/like", "")] * 100 + [("live/lobby/location/van", f"1,{n}") for n in range(100)])
    assert len(yard.rest()) == 100
    assert [event.data for event in lobby.rest()] == [f"van:1,{n}" for n in range(100)]


@pytest.mark.parametrize("changed", ["lobby", "yard"])
def test_a_reload_loses_no_like_that_waits_for_its_batch(broker, start_gateway, changed):
    gateway = start_gateway(CROWDED)
    app = gateway.socketio_app()
    flood(broker.port, [(f"live/lobby/like/fan{number}", "") for number in range(8)])
    app.expect("like", {"uuid": "fan0"})
    gateway.reload({"rooms": {changed: {"crowd": {"rate": 50}}}})
    for number in range(1, 8):
        app.expect("like", {"uuid": f"fan{number}"})


def narrow_app(gateway, target, **options):
    small_buffer = [(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)]
    url = f"ws://127.0.0.1:{gateway.port}{target}"
    app = websocket.create_connection(url, timeout=PATIENCE, sockopt=small_buffer, skip_utf8_validation=True, **options)
    gateway.scope.callback(app.shutdown)
    return app


def read_up_to(app, text):
    frames = [app.recv()]
    while text not in frames[-1]:
        frames.append(app.recv())
    return frames


def pusher_reader(gateway):
    app = narrow_app(gateway, "/app/demo-key?protocol=7")
    socket_id = json.loads(json.loads(app.recv())["data"])["socket_id"]
    auth = gateway.pusher_server().authenticate("presence-chat", socket_id, {"user_id": "slow"})
    app.send(json.dumps({"event": "pusher:subscribe", "data": {"channel": "presence-chat", **auth}}))
    read_up_to(app, "subscription_succeeded")
    return app


def socketio_reader(gateway):
    app = narrow_app(gateway, "/socket.io/?EIO=4&transport=websocket")
    app.send("40" + json.dumps({"token": gateway.socketio_token("slow")}))
    read_up_to(app, '40{"sid"')
    return app


def videosdk_reader(gateway):
    app = narrow_app(gateway, f"/?roomId=lobby&peerId=slow&secret={videosdk_token()}", subprotocols=["protoo"])
    requests = [("join", {}), ("pubsubSubscribe", {"topic": "REACTION"}), ("pubsubSubscribe", {"topic": "LOCATION"})]
    for number, (method, data) in enumerate(requests, 1):
        app.send(json.dumps({"request": True, "id": number, "method": method, "data": data}))
        read_up_to(app, '"response"')
    return app


def moves(*vans):
    return [(f"live/lobby/location/{van}", f"1,{step}.25") for step in range(100) for van in vans]


@pytest.fixture
def fall_behind(broker, start_gateway):
    """Gives a gateway with a crowded lobby, and an app in it that has a backlog."""

    def start(reader, **settings):
        rooms = VIDEOSDK["rooms"] | {"lobby": VIDEOSDK["rooms"]["lobby"] | {"crowd": {"rate": 1000}}}
        gateway = start_gateway(VIDEOSDK | {"rooms": rooms, "outputs": []} | settings)
        slow = reader(gateway)
        padding = [("live/lobby/reaction/fan", json.dumps({"emoji": "🎉", "padding": "x" * 60_000}))] * 4
        mark = gateway.socketio_app("mark", "yard")

        def is_behind():
            flood(broker.port, [*padding, ("live/yard/like", "")])
            mark.expect("like")
            return gateway.metric("send_queue_bytes") > LARGEST_SEND_BUFFER

        wait_until(is_behind, "a backlog", 3 * PATIENCE)
        return gateway, slow

    return start


def read_to_control_frame(app):
    """Gives the text that came before a pong or a close frame, and that frame's payload."""
    texts = []
    while (frame := app.recv_frame()).opcode == websocket.ABNF.OPCODE_TEXT:
        texts.append(frame.data.decode())
    return texts, frame.data


def catch_up(app):
    """The first pong ends the backlog, and the second follows whatever was held."""
    texts = []
    for _ in range(2):
        app.ping()
        texts += read_to_control_frame(app)[0]
    return texts


@pytest.mark.parametrize("reader", [pusher_reader, socketio_reader, videosdk_reader])
def test_an_app_that_is_behind_gets_the_newest_position_of_those_who_remain(broker, fall_behind, reader):
    gateway, slow = fall_behind(reader)
    brisk = socketio_reader(gateway)

    flood(broker.port, [("live/lobby/presence/leaver", "online"), *moves("van", "parked", "leaver")])
    flood(broker.port, [("live/lobby/location/parked", ""), ("live/lobby/presence/leaver", "offline")])
    assert sum('"van:1,' in frame for frame in read_up_to(brisk, '"disappear","leaver"')) == 100

    frames = read_up_to(slow, "99.25")
    flood(broker.port, [("live/lobby/location/van", "2,100.25")])
    frames += read_up_to(slow, "100.25")
    positions = [frame for frame in frames if any(word in frame for word in ('"update"', '-location"', "LOCATION"))]
    assert ["van" in frame for frame in positions] == [True, True]
    assert (gateway.metric("slow_readers_total"), gateway.metric("send_queue_bytes")) == (0, 0)


@pytest.mark.parametrize(
    ("reader", "farewell"),
    [
        (pusher_reader, '{"event":"pusher:unsubscribe","data":{"channel":"presence-chat"}}'),
        (socketio_reader, "41"),
        (videosdk_reader, '{"request":true,"id":9,"method":"pubsubUnsubscribe","data":{"topic":"LOCATION"}}'),
    ],
    ids=["pusher", "socketio", "videosdk"],
)
@pytest.mark.parametrize("leaves", [False, True])
def test_a_held_position_is_sent_unless_the_app_unsubscribes(broker, fall_behind, reader, farewell, leaves):
    gateway, slow = fall_behind(reader)
    brisk = socketio_reader(gateway)
    flood(broker.port, moves("van"))
    read_up_to(brisk, "van:1,99.25")
    if leaves:
        slow.send(farewell)
    assert sum("99.25" in text for text in catch_up(slow)) == (0 if leaves else 1)
    assert gateway.metric("send_queue_bytes") == 0


def test_an_app_is_cut_off_when_its_held_positions_pass_the_send_queue(broker, fall_behind):
    gateway, slow = fall_behind(pusher_reader, limits={"send_queue": "5MB"})
    brisk = socketio_reader(gateway)

    def move(vans):
        """In tens, which the brisk app can keep up with."""
        messages = [
            (f"live/lobby/location/{van}", json.dumps({"lat": 1, "lon": lon, "padding": "x" * 50_000}))
            for lon, van in enumerate(vans)
        ]
        for start in range(0, len(vans), 10):
            flood(broker.port, messages[start : start + 10])
            read_up_to(brisk, f':1,{start + 9}"')

    move(["van"] * 110)
    assert gateway.metric("slow_readers_total") == 0
    move([f"van{number}" for number in range(110)])
    assert gateway.metric("slow_readers_total") == 1

    texts, farewell = read_to_control_frame(slow)
    assert int.from_bytes(farewell[:2]) == 4100
    assert not any("-location" in text for text in texts)
    assert gateway.metric("send_queue_bytes") == 0


def test_a_polling_app_gets_the_newest_position_on_each_side_of_a_disappearance(broker, start_gateway):
    gateway = start_gateway(CROWDED)
    slow, brisk = PollingSession(gateway), socketio_reader(gateway)
    slow.post("40" + json.dumps({"token": gateway.socketio_token("poller")}))
    read_up_to(brisk, "poller")
    ending = [("live/lobby/location/van", ""), ("live/lobby/location/van", "2,1"), ("live/lobby/location/van", "2,2")]
    flood(broker.port, moves("van") + ending)
    read_up_to(brisk, "van:2,2")
    assert [packet for packet in slow.poll() if "van" in packet] == [
        '42["update","van:1,99.25"]',
        '42["disappear","van"]',
        '42["update","van:2,2"]',
    ]

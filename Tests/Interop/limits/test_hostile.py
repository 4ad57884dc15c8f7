"""No name or payload, by any way in, traps the process or costs it its MQTT connection."""

import json
from contextlib import suppress
from urllib.parse import quote

import pytest
import requests
import websocket
from pusher.http import Request

from harness import PATIENCE, Bystanders
from harness.engineio_wire import PollingSession, open_websocket

NAMES = [
    *["", " ", "\0", "a\0b", "\x01\x1e\x1f", "\r\nforged", "\x7f\x80\x9f", "\ufdd0", "\ufffe\uffff", "\U0010ffff"],
    *["/" * 200, "/" * 128, "a/" * 60, "+", "#", "$SYS", "%", "%00", "%2F", "@run", "~input", "..", "_doors"],
    *["\u0301", "a/\u0301b", "a:\u0301b", "a,\u0301b", "%\u0301", '"\u0301', "\u202e\ufeff", "é" * 64, "x" * 66_000],
]
NUMBERS = ["1e999", "-1e999", "1e-999", "1e308", "9223372036854775808", "-9223372036854775808", "9" * 400, "-0", "1e18"]
FIELDS = ["lat", "ttl", "time", "accuracy", "heading", "user", "uuid", "user_id", "event_id", "emoji"]
# JSON as text, since Python cannot write all of it.
STRINGS = [*map(json.dumps, NAMES), r'"\ud800"', r'"\udc00\ud800"']
PAYLOADS = [
    *STRINGS,
    *NUMBERS,
    *(f'"{number},{number}"' for number in NUMBERS),
    *(
        "{"
        + ",".join(f'"{key}":{text}' for key, text in {"lat": 1, "lon": 1, "online": "true", field: number}.items())
        + "}"
        for field in FIELDS
        for number in NUMBERS
    ),
    *(f'{{"lat":1,"lon":2,"emoji":"x","user":{text},"uuid":{text},"name":{text},{text}:1}}' for text in STRINGS),
    "[" * 500,
]


@pytest.fixture
def gateway(start_gateway):
    """Checks afterwards that no harm was done."""
    mirror = {"topic": "mirror/{room}/{user}/{signal}", "format": "videosdk"}
    gateway = start_gateway(
        {"limits": {"messages_per_second": 100_000}, "outputs": [mirror], "log": {"level": "debug"}}
    )
    others = Bystanders(gateway)
    gateway.pusher_app().join("listener")
    yield gateway
    assert others.are_unaffected()
    assert gateway.log_lines("^forged|\0") == []
    assert gateway.broker.log_lines("(?i)malformed|protocol error") == []


def answers_to(app, frames):
    for frame in frames:
        app.socket.send(frame)
    app.send("pusher:ping", {})
    app.expect("pusher:pong")
    return [event.name for event in app.rest()]


def test_hostile_pusher_frames_do_no_harm(gateway):
    app = gateway.pusher_app()
    app.join("ana")
    event = '{{"event":{},"channel":"presence-chat","data":{}}}'.format
    frames = [event(f'"client-{name}"', data) for name in ("location", "reaction", "other") for data in PAYLOADS]
    frames += [event('"client-' + text[1:], "{}") for text in STRINGS]
    frames += [f'{{"event":"pusher:subscribe","data":{{"channel":{text}}}}}' for text in STRINGS]
    assert "pusher:error" in answers_to(app, frames)


def test_hostile_pusher_members_do_no_harm(gateway):
    app, server, frames = gateway.pusher_app(), gateway.pusher_server(), []
    for number, name in enumerate(NAMES):
        for channel in (f"presence-room-{number}", f"presence-other-{number}"):
            auth = server.authenticate(channel, app.socket_id, {"user_id": name, "user_info": {"name": name}})
            frames.append({"event": "pusher:subscribe", "data": {"channel": channel, **auth}})
            frames.append({"event": "client-location", "channel": channel, "data": {"lat": 1, "lon": 2}})
    assert "pusher:error" in answers_to(app, map(json.dumps, frames))
    app.close()


def test_hostile_http_requests_do_no_harm(gateway):
    statuses, client = set(), gateway.pusher_server()._pusher_client
    with requests.Session() as session:
        session.trust_env = False

        def trigger(channel, name, data):
            request = Request(client, "POST", "/apps/1/events", {"channels": [channel], "name": name, "data": data})
            statuses.add(session.post(request.url, request.body, headers=request.headers, timeout=PATIENCE).status_code)

        for name in NAMES:
            trigger("orders", name, "{}")
            trigger(name, "shipped", "{}")
            for path in ("/like", "/users", "/pusher/auth/presence"):
                form = dict.fromkeys(["uuid", "name", "socket_id", "channel_name"], name)
                statuses.add(session.post(gateway.url + path, form, timeout=PATIENCE).status_code)
            for path in ("/app/", "/apps/1/channels/", "/socket.io/?EIO=4&transport=polling&sid="):
                statuses.add(session.get(gateway.url + path + quote(name[:200]), timeout=PATIENCE).status_code)
        for data in PAYLOADS:
            trigger("likes", "like", data)
            trigger("presence-chat", "client-location", data)
    assert {200, 400} <= statuses
    assert max(statuses) < 500


def test_hostile_socketio_packets_do_no_harm(gateway):
    def converse(*packets):
        """Whether the session outlived them."""
        socket = open_websocket(gateway)
        with suppress(OSError, websocket.WebSocketException):
            for packet in (*packets, '427["members"]'):
                socket.send(packet)
            while packet := socket.recv():
                if packet.startswith("437["):
                    socket.shutdown()
                    return True
        return False

    def events(data):
        return [f'42["{name}",{data}]' for name in ("like", "reaction", "location")]

    assert converse("40", *(packet for data in PAYLOADS if "\\ud" not in data for packet in events(data)))
    for name in NAMES:
        converse("40" + json.dumps({"token": gateway.socketio_token(name, name=name)}), *events('"1,2"'))
        converse("40", f"42[{json.dumps(name)}]", f"40/{name},")
        session = PollingSession(gateway)
        assert session.post("40", f'42["reaction","{name}"]', "1").status_code in (200, 400)
    for text in NUMBERS:
        converse("40", f'42{text}["like"]', f"45{text}-[]")
    for text in STRINGS[-2:]:
        converse("40", *events(text))


def test_hostile_mqtt_messages_do_no_harm(gateway, broker):
    device = broker.watch()
    signals = ("like", "reaction", "location", "presence")
    door = "live/_doors/pusher/likes/event"
    messages = [
        (f"live/lobby/{signal}{user}", data) for signal in signals for user in ("", "/van") for data in PAYLOADS
    ]
    messages += [(f"live/lobby/{signal}/van", data) for signal in signals for data in (*NAMES, b"\xff\xc0\x80")]
    messages += [(f"{door}/other", data) for data in (*NAMES, b"\xff\xc0\x80")]
    # A device can spell in a topic only what MQTT allows: the rest goes percent-encoded.
    levels = [quote(name[:300], safe="") for name in NAMES] + ["\u0301", "%\u0301", "/" * 150, "x" * 65_000]
    for level in levels:
        messages += [(f"live/lobby/presence/{level}", "online"), (f"live/lobby/presence/van/@{level}", "online")]
        messages += [(f"live/lobby/location/{level}", "1,2"), (f"live/{level}/like", ""), (f"{door}/{level}", "{}")]
        messages += [(f"live/_gateways/{level}", "{}")]
    for topic, payload in messages:
        device.client.publish(topic, payload, qos=0)
    device.publish(
        "live/lobby/location/van", "1,2", expiry=2**32 - 1, properties=dict.fromkeys(["run", "user"], "\u0301")
    )
    gateway.pusher_app().rest()
    assert gateway.metric("payloads_refused_total") > 100

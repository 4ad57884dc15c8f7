"""Every signal crosses between MQTT and Socket.IO in both directions, on every transport."""

import pytest

from harness import SocketIOEvent

TRANSPORTS = {"polling": ["polling"], "websocket": ["websocket"], "upgrade": ["polling", "websocket"]}


@pytest.fixture(params=TRANSPORTS)
def connect(request, gateway):
    def connect(user=None):
        app = gateway.socketio_app(user, transports=TRANSPORTS[request.param])
        assert app.client.transport() == TRANSPORTS[request.param][-1]
        return app

    return connect


def test_an_app_hears_each_signal_of_a_device_once(broker, connect):
    app = connect()
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/like/van12")
    broker.publish("live/lobby/reaction/van12", "🎉")
    broker.publish("live/lobby/location/van12", "52.3731,4.8920", retain=True)
    broker.publish("live/lobby/presence/van12", "offline", retain=True)
    assert app.rest() == [
        SocketIOEvent("join", "van12"),
        SocketIOEvent("like", {"uuid": "van12"}),
        SocketIOEvent("reaction", {"user": "van12", "emoji": "🎉"}),
        SocketIOEvent("update", "van12:52.3731,4.8920"),
        SocketIOEvent("disappear", "van12"),
    ]


def test_mqtt_and_other_apps_hear_each_signal_of_an_app_and_it_does_not(watcher, connect):
    ben = connect("ben")
    ana = connect("ana")
    claim = watcher.expect("live/lobby/presence/ana/+", online=True, via="socketio")

    ana.emit("like")
    ana.emit("reaction", "🎉")
    ana.emit("location", "52.3731,4.8922")
    watcher.expect("live/lobby/like/ana", signal="like", user="ana", via="socketio")
    watcher.expect("live/lobby/reaction/ana", emoji="🎉", via="socketio")
    watcher.expect("live/lobby/location/ana", lat=52.3731, lon=4.8922, via="socketio")
    assert ana.rest() == []
    assert ben.rest() == [
        SocketIOEvent("join", "ana"),
        SocketIOEvent("like", {"uuid": "ana"}),
        SocketIOEvent("reaction", {"user": "ana", "emoji": "🎉"}),
        SocketIOEvent("update", "ana:52.3731,4.8922"),
    ]

    ana.close()
    watcher.expect(claim.topic, "")
    watcher.expect("live/lobby/location/ana", "")
    assert ben.rest() == [SocketIOEvent("disappear", "ana")]


def test_a_newcomer_is_sent_every_position(watcher, gateway, connect):
    # More than python-socketio reads from one poll.
    for number in range(40):
        watcher.publish(f"live/lobby/location/van{number}", f"{number},4.5", retain=True)
    gateway.settle()
    assert sorted(event.data for event in connect().rest()) == sorted(f"van{n}:{n},4.5" for n in range(40))


def test_a_cleared_position_disappears(broker, gateway):
    app = gateway.socketio_app()
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    broker.publish("live/lobby/location/van12", "", retain=True)
    assert app.rest() == [SocketIOEvent("update", "van12:1,2"), SocketIOEvent("disappear", "van12")]


def test_a_colon_in_a_user_id_is_escaped(broker, gateway):
    app = gateway.socketio_app()
    broker.publish("live/lobby/location/a4:cf", "1,2")
    app.expect("update", "a4%3Acf:1,2")


def test_socketio_and_pusher_apps_hear_each_other(gateway):
    ben = gateway.pusher_app("likes")
    ben.join("ben")
    ana = gateway.socketio_app("ana")
    assert ben.expect("pusher_internal:member_added").data["user_id"] == "ana"

    ana.emit("like")
    ana.emit("reaction", "🎉")
    ana.emit("location", "1,2")
    ben.expect("like", {"uuid": "ana"})
    ben.expect("client-reaction", {"emoji": "🎉"}, user_id="ana")
    ben.expect("client-location", {"lat": 1, "lon": 2}, user_id="ana")

    gateway.pusher_server().trigger("likes", "like", {"uuid": "ben"})
    ben.send("client-reaction", {"emoji": "👏"}, "presence-chat")
    ben.send("client-location", {"lat": 3, "lon": 4}, "presence-chat")
    ana.expect("like", {"uuid": "ben"})
    ana.expect("reaction", {"user": "ben", "emoji": "👏"})
    ana.expect("update", "ben:3,4")
    ben.close()
    ana.expect("disappear", "ben")


def test_an_app_cannot_speak_for_another_user(watcher, gateway):
    gateway.socketio_app("ana").emit("reaction", {"user": "ben", "emoji": "🎉"})
    watcher.expect("live/lobby/reaction/ana", user="ana")


@pytest.mark.parametrize(
    ("event", "data", "cause"),
    [
        ("location", "91,0", "latitude"),
        ("location", "", "no coordinates"),
        ("reaction", "", "no emoji"),
        ("join", "ben", "one of the gateway's own events"),
        pytest.param("reaction", "x" * 70_000, "larger than 65536 bytes", id="too large"),
    ],
)
def test_a_refused_event_is_answered_and_reported_and_the_app_stays(watcher, gateway, event, data, cause):
    app = gateway.socketio_app()
    assert cause in app.call(event, data)["error"]
    assert cause in watcher.expect("live/_errors").json["reason"]
    assert app.call("like") == {"ok": True}

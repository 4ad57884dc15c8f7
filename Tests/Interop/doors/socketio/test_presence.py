"""Connecting is presence, and however a client or a device goes, the others see it."""

import json

from harness import SocketIOEvent
from harness.engineio_wire import PollingSession, open_websocket


def test_a_killed_device_disappears_by_its_will(broker, gateway):
    app = gateway.socketio_app()
    device = broker.subscribe("live/lobby/like/#", will=("live/lobby/presence/van12", "offline"))
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    app.expect("join", "van12")
    device.kill()
    app.expect("disappear", "van12")


def test_a_newcomer_asks_for_the_roster(broker, gateway):
    broker.publish("live/lobby/presence/a4:cf", {"online": True, "name": "Van 12"}, retain=True)
    gateway.settle()
    ana = gateway.socketio_app("ana")
    assert ana.call("members") == [{"user": "a4%3Acf", "name": "Van 12"}, {"user": "ana"}]
    assert ana.rest() == []


def test_a_user_with_two_sockets_is_one_member(gateway):
    ben = gateway.socketio_app("ben")
    phone, tablet = gateway.socketio_app("ana"), gateway.socketio_app("ana", transports=["polling"])
    phone.emit("like")
    tablet.expect("like", {"uuid": "ana"})
    assert phone.rest() == tablet.rest() == []

    phone.close()
    gateway.settle()
    assert ben.rest() == [SocketIOEvent("join", "ana"), SocketIOEvent("like", {"uuid": "ana"})]
    tablet.close()
    ben.expect("disappear", "ana")


def test_a_hang_up_during_a_long_poll_is_noticed_at_once(gateway):
    app = gateway.socketio_app()
    session = PollingSession(gateway)
    user = session.enter()
    app.expect("join", user)
    session.hold().close()
    app.expect("disappear", user)


def test_the_session_id_is_never_published(watcher, gateway):
    session = PollingSession(gateway)
    user = session.enter()
    session.post('42["like"]')
    watcher.expect(f"live/lobby/like/{user}")
    assert session.handshake["sid"] not in repr(watcher.rest()) + gateway.log + user


def test_events_are_taken_before_the_connect_is_answered(watcher, gateway):
    session = PollingSession(gateway)
    session.post("40", '42["location","1,2"]')
    user = json.loads(session.poll()[0].removeprefix("40"))["sid"]
    watcher.expect(f"live/lobby/location/{user}", lat=1, lon=2)


def test_an_app_admitted_while_the_broker_stalls_is_not_told_of_its_own_arrival(broker, watcher, gateway):
    broker.pause()
    ana = gateway.socketio_app("ana")
    broker.resume()
    watcher.expect("live/lobby/presence/ana/+", online=True)
    assert ana.rest() == []


def test_leaving_a_namespace_keeps_the_others(watcher, gateway):
    socket = open_websocket(gateway)
    socket.send("40" + json.dumps({"token": gateway.socketio_token("ana")}))
    socket.send("40/ops," + json.dumps({"token": gateway.socketio_token("ana", "ops")}))
    claim = watcher.expect("live/lobby/presence/ana/+", online=True)
    socket.send("41")
    watcher.expect(claim.topic, "")
    socket.send('42/ops,["like"]')
    watcher.expect("live/ops/like/ana")


def test_apps_on_two_gateways_meet(start_gateway):
    ana = start_gateway().socketio_app("ana")
    ben = start_gateway().socketio_app("ben")
    ana.expect("join", "ben")
    ben.emit("reaction", "🎉")
    ana.expect("reaction", {"user": "ben", "emoji": "🎉"})

"""A user is a member while at least one claim counts, and no way of leaving leaves a ghost."""

from signal import SIGINT, SIGTERM

import pytest

from harness import wait_until

ADDED, REMOVED = "pusher_internal:member_added", "pusher_internal:member_removed"


def test_killing_a_mosquitto_sub_that_holds_a_will_removes_its_device_from_both_kinds_of_app(broker, gateway):
    pusher_app, socketio_app = gateway.pusher_app(), gateway.socketio_app("ben")
    pusher_app.join("ana")
    device = broker.subscribe("live/lobby/like/#", will=("live/lobby/presence/van12", "offline"))
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    pusher_app.expect(ADDED, {"user_id": "van12", "user_info": {"name": "van12", "id": "van12"}})
    socketio_app.expect("join", "van12")

    device.kill()

    pusher_app.expect(REMOVED, {"user_id": "van12"})
    socketio_app.expect("disappear", "van12")


def test_a_user_with_several_sockets_is_one_member_with_one_claim(broker, gateway, watcher):
    observer = gateway.pusher_app()
    observer.join("olga")
    phone, laptop = gateway.pusher_app(), gateway.pusher_app()
    phone.join("ana")
    laptop.join("ana")
    tablet = gateway.socketio_app("ana")
    claim = watcher.expect("live/lobby/presence/ana/+", online=True).topic
    assert [event.name for event in observer.rest()] == [ADDED]
    assert list(broker.retained("live/lobby/presence/ana/#")) == [claim]

    phone.close()
    tablet.close()
    gateway.settle()
    assert observer.rest() == []

    laptop.close()
    observer.expect(REMOVED, {"user_id": "ana"})
    watcher.expect(claim, "")
    assert broker.retained("live/lobby/presence/ana/#") == {}


def test_leaving_one_gateway_does_not_remove_a_user_who_is_on_a_device(broker, gateway, watcher):
    observer, app = gateway.pusher_app(), gateway.pusher_app()
    observer.join("olga")
    app.join("ana")
    claim = watcher.expect("live/lobby/presence/ana/+", online=True).topic
    broker.publish("live/lobby/presence/ana/watch", "online", retain=True)

    app.close()
    watcher.expect(claim, "")
    assert [event.name for event in observer.rest()] == [ADDED]

    broker.publish("live/lobby/presence/ana/watch", "offline", retain=True)
    observer.expect(REMOVED, {"user_id": "ana"})


@pytest.mark.parametrize("number", [SIGTERM, SIGINT], ids=lambda number: number.name)
@pytest.mark.parametrize("wills", [100, 0])
def test_a_clean_stop_withdraws_everything(broker, start_gateway, watcher, number, wills):
    gateway = start_gateway({"presence": {"wills": wills}})
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    pusher_app = gateway.pusher_app()
    pusher_app.join("ana")
    gateway.socketio_app("ben").emit("location", "52.3731,4.8922")
    for topic in ["presence/ana/+", "presence/ben/+", "location/ben"]:
        watcher.expect(f"live/lobby/{topic}")
    watcher.expect("live/_status", "online")

    assert gateway.stop(number) == 0

    assert pusher_app.expect_close() == 4100
    watcher.expect("live/_status", "offline")
    left = {topic: message.text for topic, message in broker.retained("#").items() if not topic.endswith("/stats")}
    tables = ("app_id", "history", "outputs/", "sessions/", "cursors/")
    lasting = tuple(f"live/_gateways/_tables/{table}" for table in tables)
    left = {topic: text for topic, text in left.items() if not topic.startswith(lasting)}
    assert left == {"live/_status": "offline", "live/lobby/location/van12": "1,2"}


def test_it_stops_cleanly_without_a_broker(broker, gateway):
    gateway.pusher_app().join("ana")
    broker.kill()

    assert gateway.stop() == 0


def test_killing_the_only_gateway_leaves_no_ghost(broker, gateway, watcher):
    gateway.pusher_app().join("ana")
    claim = watcher.expect("live/lobby/presence/ana/+", online=True).topic
    watcher.expect("live/_status", "online")

    gateway.kill()

    watcher.expect(claim, "")
    watcher.expect("live/_status", "offline")
    assert broker.retained("live/lobby/presence/#") == {}


def test_the_members_of_a_killed_gateway_are_swept_by_another(broker, start_gateway):
    doomed, survivor = start_gateway({"presence": {"wills": 0}}), start_gateway()
    observer = survivor.pusher_app()
    observer.join("olga")
    doomed.pusher_app().join("ana")
    observer.expect(ADDED)

    doomed.kill()

    observer.expect(REMOVED, {"user_id": "ana"})
    wait_until(lambda: not broker.retained("live/lobby/presence/ana/#"), "the claim to be swept")


def test_a_gateway_repairs_a_claim_that_someone_deleted(broker, gateway, watcher):
    gateway.pusher_app().join("ana")
    claim = watcher.expect("live/lobby/presence/ana/+", online=True).topic
    watcher.rest()

    broker.publish(claim, "", retain=True)

    watcher.expect(claim, online=True)
    assert claim in broker.retained("live/lobby/presence/#")


def test_an_unretained_offline_that_the_leader_cannot_restate_earns_a_warning(broker, gateway, watcher):
    broker.publish("live/lobby/presence", {"user": "van12", "online": True}, retain=True)
    broker.publish("live/lobby/presence", {"user": "van12", "online": False})

    assert "retain" in watcher.expect("live/_errors", topic="live/lobby/presence").json["reason"]
    watcher.expect("mirror/socketio", ["disappear", "van12"])


def test_a_devices_position_is_never_deleted_whatever_it_came_by(broker, gateway):
    app = gateway.socketio_app()
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", {"lat": 1, "lon": 2, "via": "gps"}, retain=True)
    broker.publish("live/lobby/presence/van12", "offline", retain=True)
    # This ends a second later than the deletion of an app's position would come.
    broker.publish("live/lobby/presence/clock", {"online": True, "ttl": 2})

    app.expect("disappear", "clock")
    assert list(broker.retained("live/lobby/location/#")) == ["live/lobby/location/van12"]

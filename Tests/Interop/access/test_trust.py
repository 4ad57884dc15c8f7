"""A device that copies a gateway's properties gains nothing by them."""

import pytest

from harness import wait_until
from harness.faults import leader_of, run_of
from harness.webhooks import WebhookReceiver

OVERSIZED = {"lat": 1, "lon": 2, "data": {"note": "x" * 1200}}
SMALL_PAYLOADS = {"limits": {"payload_size": "1KiB"}}


def copied_properties(gateway, watcher):
    """Those of an app's claim, which the shipped ACL lets every device read."""
    gateway.pusher_app().join("ana")
    return watcher.expect("live/lobby/presence/ana/+").properties


def test_the_key_is_on_the_heartbeat_alone(broker, gateway, watcher):
    assert "proof" in copied_properties(gateway, watcher)
    gateway.socketio_app("ben").call("like")
    keyed = [topic for topic, message in broker.retained("live/#").items() if "key" in message.properties]
    assert len(keyed) == 1 and keyed[0].startswith("live/_") and run_of(gateway) in keyed[0]
    key = broker.retained(keyed[0])[keyed[0]].properties["key"]
    assert {message.topic for message in watcher.rest() if key in repr(message)} <= set(keyed)


@pytest.mark.parametrize("kept", [("run",), ("run", "proof")], ids=" and ".join)
def test_a_copied_run_does_not_lift_the_payload_limit(start_gateway, watcher, kept):
    gateway = start_gateway(SMALL_PAYLOADS)
    copied = {name: value for name, value in copied_properties(gateway, watcher).items() if name in kept}
    for signal in ("like", "location"):
        watcher.publish(f"live/lobby/{signal}/van12", OVERSIZED, properties=copied)
        assert "larger than 1024" in watcher.expect("live/_errors", topic=f"live/lobby/{signal}/van12").json["reason"]


@pytest.mark.parametrize("victim", [0, 1], ids=["leader", "follower"])
def test_a_copied_run_makes_no_rooms_beyond_a_devices_quota(start_gateway, watcher, victim):
    gateways = [start_gateway({"limits": {"topics_per_user": 3}}) for _ in range(2)]
    leader_of(*gateways)
    copied = copied_properties(gateways[victim], watcher)
    for number in range(20):
        topic = f"live/room{number}/presence/van12/@{copied['run']}"
        watcher.publish(topic, {"online": True}, properties=copied, retain=True, expiry=60)

    for gateway in gateways:
        gateway.settle()
        assert gateway.metric("rooms") == 1
    # A third gateway would load no room at all.
    assert gateways[1 - victim].stop() == 0
    leader_of(gateways[victim])
    newcomer = start_gateway({"limits": {"topics_per_user": 3}})
    assert (newcomer.metric("hears_everything"), newcomer.metric("rooms")) == (1, 1)


@pytest.mark.parametrize("run", ["copied", "made up"])
def test_what_a_device_stored_under_a_run_gains_nothing_from_a_restart(broker, start_gateway, watcher, run):
    gateway = start_gateway({"limits": {"payload_size": "1KiB", "topics_per_user": 3}})
    copied = copied_properties(gateway, watcher)
    if run == "made up":
        copied["run"] = copied["run"][:-3] + "000"
    assert gateway.stop() == 0
    watcher.publish("live/lobby/location/van12", OVERSIZED, properties=copied, retain=True)
    for number in range(20):
        watcher.publish(f"live/room{number}/location/van13", "1,2", properties=copied, retain=True)
        watcher.publish(f"live/hall{number}/presence/van14", "online", properties=copied, retain=True)

    gateway.start()

    assert gateway.metric("positions") <= 3 and gateway.metric("members") <= 3
    assert "van12:1,2" not in [event.data for event in gateway.socketio_app().rest()]


@pytest.mark.parametrize("restarts", [False, True], ids=["running", "after a restart"])
@pytest.mark.parametrize("signal", ["presence", "location"])
def test_what_a_device_stores_under_a_made_up_run_does_not_use_up_a_limit(start_gateway, watcher, signal, restarts):
    gateway = start_gateway({"limits": {"members": 5, "positions": 5, "topics_per_user": 2}})
    run = run_of(gateway)[:-3] + "000"
    path, payload = (f"presence/van12/@{run}", {"online": True}) if signal == "presence" else ("location/van12", "1,2")
    for number in range(8):
        watcher.publish(f"live/room{number}/{path}", payload, properties={"run": run}, retain=True)
    gateway.restart() if restarts else gateway.pusher_app().rest()

    assert "ben" in gateway.pusher_app().join("ben")
    assert gateway.socketio_app("ana").call("location", "3,4") == {"ok": True}


def test_a_copied_socket_id_neither_hides_a_signal_nor_causes_a_webhook(scope, start_gateway, watcher):
    receiver = WebhookReceiver(scope)
    gateway = leader_of(start_gateway({"pusher": {"webhooks": [{"url": receiver.url, "events": ["client_event"]}]}}))
    app = gateway.pusher_app()
    app.join("ana")
    app.send("client-reaction", {"emoji": "👋"}, "presence-chat")
    genuine = watcher.expect("live/lobby/reaction/ana")
    assert receiver.events.next()["socket_id"] == app.socket_id

    watcher.publish("live/lobby/reaction/van12", {"emoji": "🎉", "via": "pusher"}, properties=genuine.properties)

    app.expect("client-reaction", user_id="van12")
    assert receiver.events.rest(lambda fence: app.send(f"client-{fence}", {}, "presence-chat")) == []


def test_a_copied_run_does_not_take_a_member_out_on_another_gateway(start_gateway, watcher):
    first, second = start_gateway(), start_gateway()
    leader_of(first, second)
    copied = copied_properties(first, watcher)
    watcher.publish(f"live/lobby/presence/ana/@{copied['run']}", "", properties=copied, retain=True)
    second.settle()
    wait_until(lambda: second.metric("members") == 1, "the claim to stand")

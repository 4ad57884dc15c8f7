"""Two Mosquittos joined by their own bridge, with a gateway on each, make one room."""

import pytest

from harness import Broker, Gateway, wait_until
from harness.faults import ADDED, CLAIMS, POSITIONS, REMOVED, leader_of, within


@pytest.fixture(params=["", "bridge_protocol_version mqttv50"], ids=["default protocol", "MQTT 5"])
def gateways(request, scope, broker):
    """The leader, and a gateway on the broker that has the bridge."""
    bridge = f"connection hub\naddress 127.0.0.1:{broker.port}\ntopic live/# both 1\n{request.param}"
    edge = Broker(scope, bridge).start()
    broker.publish("live/_errors", "probe", retain=True)
    edge.watch("live/_errors").expect("live/_errors", "probe")
    broker.publish("live/_errors", "", retain=True)
    gateways = [Gateway(each, {"presence": {"wills": 0}}).start() for each in (broker, edge)]
    assert leader_of(*gateways) is gateways[0]
    return gateways


def test_apps_on_both_sides_share_a_room_and_hear_each_like_once(gateways):
    apps = [gateway.pusher_app("likes") for gateway in gateways]
    apps[0].join("ana")
    wait_until(lambda: gateways[1].metric("members") == 1, "ana's claim to cross")
    assert sorted(apps[1].join("ben")) == ["ana", "ben"]
    apps[0].expect(ADDED)

    for side, gateway in enumerate(gateways):
        gateway.pusher_server().trigger("likes", "like", {"uuid": f"app{side}"})
        gateway.broker.publish(f"live/lobby/like/van{side}")

    for app in apps:
        for user in ("app0", "app1", "van0", "van1"):
            app.expect("like", {"uuid": user})
    # An echo would cross the bridge before this does.
    for gateway in gateways:
        gateway.broker.publish("live/lobby/like/last")
        for app in apps:
            app.expect("like", {"uuid": "last"})
    assert [app.rest() for app in apps] == [[], []]

    apps[1].close()
    apps[0].expect(REMOVED, {"user_id": "ben"})


@pytest.mark.parametrize("side", [0, 1], ids=["leader", "follower"])
def test_a_killed_gateway_leaves_nothing_on_either_broker(gateways, side):
    doomed, survivor = gateways[side], gateways[1 - side]
    observer = survivor.socketio_app()
    doomed.socketio_app("ana").emit("location", "1,2")
    observer.expect("update", "ana:1,2")

    with within(2, "ana has left"):
        doomed.kill()
        observer.expect("disappear", "ana")

    for broker in (gateway.broker for gateway in gateways):
        wait_until(lambda b=broker: not [topic for topic in b.retained(CLAIMS) if "/ana/" in topic], "the sweep")
        wait_until(lambda b=broker: b.retained("live/_status")["live/_status"].text == "online", "the status")
        wait_until(lambda b=broker: not b.retained(POSITIONS), "the position to be swept")


@pytest.mark.slow
def test_a_member_and_their_position_return_with_a_frozen_gateway(gateways):
    frozen, survivor = gateways
    observer = survivor.socketio_app()
    frozen.socketio_app("ana").emit("location", "1,2")
    observer.expect("update", "ana:1,2")
    observer.rest()

    with within(20, "ana has left"):
        frozen.pause()
        observer.expect("disappear", "ana", timeout=25)
    wait_until(lambda: not frozen.broker.retained(POSITIONS), "the position to be swept")
    frozen.resume()

    observer.expect("join", "ana")
    observer.expect("update", "ana:1,2")
    assert leader_of(*gateways) is survivor

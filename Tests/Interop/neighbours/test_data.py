"""What members and positions carry is bounded in bytes, and what is accepted arrives whole."""

import json

import pytest

from harness import Gateway, wait_until
from harness.flood import flood

NESTED = {"points": [[0]] * 2000, "text": 'a "b" \\ \u2028 🚐', "number": 1.5, "nothing": None}


def refusal_on(watcher, topic):
    return watcher.expect("live/_errors", topic=topic).json["reason"]


def resident_bytes(gateway):
    with open(f"/proc/{gateway.pid}/statm") as statm:
        return int(statm.read().split()[1]) * 4096


def test_large_data_reaches_a_newcomer_whole_even_after_a_restart(gateway, watcher):
    watcher.publish("live/lobby/presence/van12", {"online": True, "info": NESTED}, retain=True)
    watcher.publish("live/lobby/location/van12", {"lat": 1, "lon": 2, "data": NESTED}, retain=True)
    for start in (gateway.settle, gateway.restart):
        start()
        app = gateway.pusher_app()
        assert app.join("ana")["van12"]["text"] == NESTED["text"]
        members = gateway.socketio_app("ben").call("members")
        assert [member["info"] for member in members if member["user"] == "van12"] == [NESTED]
        assert app.expect("client-location", user_id="van12").data == {"lat": 1, "lon": 2, **NESTED}


def test_nested_data_takes_memory_near_its_size(broker, start_gateway):
    gateway = start_gateway({"outputs": None})
    fix = json.dumps({"lat": 1, "lon": 2, "data": {"points": [[0]] * 4000}}, separators=(",", ":"))
    before = resident_bytes(gateway)
    flood(broker.port, [(f"live/lobby/location/van{number}", fix) for number in range(60)])
    wait_until(lambda: gateway.metric("positions") == 60, "the positions")
    assert resident_bytes(gateway) - before < 8 << 20


@pytest.mark.parametrize(
    ("limit", "signal", "small", "field"),
    [
        ("position_data", "location", {"lat": 1, "lon": 2}, "data"),
        ("member_data", "presence", {"online": True}, "info"),
    ],
)
def test_data_beyond_the_total_is_refused_until_some_is_freed(start_gateway, watcher, limit, signal, small, field):
    gateway = start_gateway({"limits": {limit: "50KiB"}})
    count = "positions" if signal == "location" else "members"
    large = small | {field: {"note": "x" * 20_000}}

    def publish(user, payload):
        watcher.publish(f"live/lobby/{signal}/{user}", payload, retain=True)
        gateway.settle()

    for user in ("a", "b", "a", "b", "c"):
        publish(user, large)
    assert f"limits.{limit}" in refusal_on(watcher, f"live/lobby/{signal}/c")
    publish("d", small)
    assert gateway.metric(count) == 3

    publish("a", small)
    publish("b", "")
    publish("c", large)
    publish("e", large)
    assert gateway.metric(count) == 4
    assert watcher.rest("live/_errors") == []


def test_an_app_is_told_of_the_limits_on_data(start_gateway):
    gateway = start_gateway({"limits": {"position_data": "4KiB", "member_data": "4KiB"}})
    app, note = gateway.pusher_app(), {"note": "x" * 8000}
    auth = gateway.pusher_server().authenticate("presence-chat", app.socket_id, {"user_id": "ana", "user_info": note})
    app.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    assert "limits.member_data" in app.expect("pusher:error").data["message"]

    app.join("ana")
    app.send("client-location", {"lat": 1, "lon": 2, **note}, "presence-chat")
    assert "limits.position_data" in app.expect("pusher:error").data["message"]


def test_positions_that_have_expired_leave_room_for_others(broker, start_gateway):
    gateway = start_gateway({"limits": {"positions": 2, "position_data": "50KiB"}})
    app = gateway.socketio_app()
    for users in ("ab", "cd"):
        for user in users:
            fix = {"lat": 1, "lon": 2, "ttl": 1, "data": {"note": "x" * 20_000}}
            broker.publish(f"live/lobby/location/{user}", fix)
            app.expect("update", f"{user}:1,2")
        for user in users:
            app.expect("disappear", user)


def test_the_newest_cached_events_of_a_flood_are_kept(broker):
    gateway = Gateway(broker, {"pusher": {"cached_channels": 200}}).start()
    flood(broker.port, [(f"live/_doors/pusher/cache-{number}/event/price", "1") for number in range(800)])
    newest = {f"live/_doors/pusher/cache-{number}/cache" for number in range(600, 800)}
    wait_until(lambda: set(broker.retained("live/_doors/pusher/+/cache")) == newest, "the newest alone to be stored")
    assert gateway.metric("pusher_cached_events") == 200

"""A room's totals, and the stats that its apps are sent."""

import json
import time
from signal import SIGTERM

from harness import wait_until
from harness.faults import leader_of
from harness.flood import flood
from harness.stream import lobby, totals_reach
from harness.videosdk_app import ProtooApp

TOTALS = lobby(totals=True)


def like(broker, count):
    flood(broker.port, [(f"live/lobby/like/fan{n}", "") for n in range(count)])


def stats_with(app, **wanted):
    def matches(event):
        return event.name == "stats" and wanted.items() <= event.data.items()

    return app.inbox.take(matches, f"stats with {wanted}").data


def test_every_door_on_every_gateway_is_sent_the_same_stats(broker, start_gateway):
    first, second, third = (start_gateway(lobby(totals=True, crowd={"rate": 4})) for _ in range(3))
    pusher, socketio = first.pusher_app("likes"), third.socketio_app("ben")
    pusher.join("ana")
    videosdk = ProtooApp(second, "cy").join("STATS")

    like(broker, 300)
    broker.publish("live/lobby/reaction/van", "🎉")

    totals = {"likes": 300, "reactions": {"🎉": 1}}
    for app in (pusher, socketio):
        stats_with(app, members=3, viewers=3, likes=0, totals=totals)
    wanted = {"members": 3, "viewers": 3, "likes": 0, "reactions": {}, "totals": totals}
    assert json.loads(videosdk.expect("pubsubMessage", topic="STATS", payload=wanted)["message"]) == wanted
    assert third.pusher_app("likes").expect("stats").data == wanted | {"viewers": 4}


def test_stats_come_at_most_once_a_second_and_add_up(broker, start_gateway):
    app = start_gateway(TOTALS).socketio_app()
    app.expect("stats")
    start = time.monotonic()
    for _ in range(20):
        like(broker, 5)
        time.sleep(0.1)
    seconds = []
    while sum(seconds) < 100:
        seconds.append(app.expect("stats").data["likes"])
    assert sum(seconds) == 100 and len(seconds) <= time.monotonic() - start + 1


def test_a_room_without_totals_has_none_until_a_reload_gives_it_some(broker, gateway):
    app = gateway.socketio_app()
    like(broker, 2)
    assert [event.name for event in app.rest()] == ["like", "like"]
    gateway.reload({"rooms": {"lobby": {"totals": True}}})
    like(broker, 3)
    stats_with(app, viewers=1, totals={"likes": 3, "reactions": {}})


def test_totals_outlast_a_restart_to_the_last_like(broker, start_gateway):
    gateway = start_gateway(TOTALS)
    app = gateway.socketio_app()
    for _ in range(20):
        assert app.call("like") == {"ok": True}
    gateway.restart()
    since = totals_reach(gateway, 20)["since"]
    like(broker, 1)
    assert totals_reach(gateway, 21) == {"likes": 21, "reactions": {}, "since": since}


def test_totals_that_the_broker_loses_are_written_again(broker, start_gateway):
    gateway = start_gateway(TOTALS)
    like(broker, 7)
    totals = totals_reach(gateway, 7)
    broker.restart()
    assert totals_reach(gateway, 7) == totals


def test_likes_that_waited_for_the_broker_are_counted(broker, start_gateway):
    gateway = start_gateway(TOTALS)
    app = gateway.socketio_app()
    like(broker, 3)
    totals_reach(gateway, 3)
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to notice")
    for _ in range(10):
        app.emit("like")
    assert app.call("members")
    broker.start()
    assert totals_reach(gateway, 13)["likes"] == 13


def test_a_leader_goes_on_counting_while_it_drains(broker, start_gateway):
    first = leader_of(start_gateway(TOTALS | {"shutdown": {"drain": "1m"}}))
    first.signal(SIGTERM)
    first.expect_log("stopping: not ready")
    like(broker, 5)
    assert totals_reach(first, 5)["likes"] == 5


def test_no_app_can_send_stats(start_gateway):
    gateway = start_gateway(lobby(totals=True, socketio={"events": ["stats"]}))
    assert "only the gateway" in gateway.socketio_app().call("stats", {"viewers": -1})["error"]
    assert not ProtooApp(gateway, "ana").join().publish("STATS", "{}")["ok"]


def test_totals_are_never_over_after_the_leader_is_killed(broker, start_gateway):
    gateways = [start_gateway(TOTALS) for _ in range(2)]
    leader_of(*gateways)
    like(broker, 100)
    totals_reach(gateways[0], 100)
    like(broker, 10)
    gateways[0].kill()
    leader_of(gateways[1])
    like(broker, 1000)
    assert totals_reach(gateways[1], 1100)["likes"] <= 1110


def test_an_empty_message_starts_again_and_a_number_is_counted_on_from(broker, start_gateway, watcher):
    gateway = start_gateway(TOTALS)
    like(broker, 5)
    since = totals_reach(gateway, 5)["since"]
    broker.publish("live/lobby/totals", "", retain=True)
    gateway.restart()
    gateway.settle()
    assert broker.retained("live/lobby/totals") == {}
    like(broker, 1)
    assert (fresh := totals_reach(gateway, 1))["likes"] == 1 and fresh["since"] > since

    broker.publish("live/lobby/totals", {"likes": 9000}, retain=True)
    like(broker, 1)
    assert totals_reach(gateway, 9001)["likes"] == 9001
    broker.publish("live/lobby/totals", {"likes": -1})
    assert "totals are" in watcher.expect("live/_errors").json["reason"]
    assert totals_reach(gateway, 0)["likes"] == 9001


def test_totals_stay_small(broker, start_gateway):
    gateway = start_gateway({"rooms": {"lobby": {"totals": True}, "{room}": {"totals": True}}, "limits": {"rooms": 3}})
    flood(broker.port, [(f"live/made-up{n}/like/troll", "") for n in range(50)])
    gateway.expect_log("/totals: not kept, because there are 3 rooms with totals already .limits.rooms.")
    assert gateway.log_lines("refused a payload") == []
    flood(broker.port, [("live/lobby/reaction/troll", f"e{n}") for n in range(300)] + [("live/lobby/like/ana", "")])
    reactions = totals_reach(gateway, 1)["reactions"]
    assert len(reactions) <= 101 and sum(reactions.values()) == 300
    assert len(broker.retained("live/+/totals")) == 4


def test_home_assistant_is_given_sensors_for_them(broker, start_gateway):
    start_gateway(TOTALS | {"homeassistant": {}})
    like(broker, 1)
    configs = wait_until(
        lambda: len(found := broker.retained("homeassistant/sensor/+/+/config")) == 3 and found, "them"
    )
    reading = {config.json["name"] for config in configs.values() if config.json["state_topic"] == "live/lobby/totals"}
    assert reading == {"Total likes", "Total reactions"}

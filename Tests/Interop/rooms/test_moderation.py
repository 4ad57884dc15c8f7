"""Mutes and bans, and which reactions may pass how often."""

import time

import pytest
import socketio

from harness import wait_until
from harness.faults import ADDED, REMOVED, within
from harness.flood import flood
from harness.newcomer import lobby_of
from harness.stream import lobby, totals_reach
from harness.videosdk_app import ProtooApp

BAN = "live/lobby/ban/troll"


def cheers(app):
    return [(event.name, event.data) for event in app.rest() if event.name in ("like", "reaction")]


def test_a_muted_user_reaches_no_app_output_or_total_from_anywhere(broker, start_gateway):
    first, second = (start_gateway(lobby(totals=True)) for _ in range(2))
    viewer, mirror = first.socketio_app(), broker.watch("mirror/socketio")
    by_socketio, by_pusher = second.socketio_app("troll"), second.pusher_app()
    by_pusher.join("troll")
    by_videosdk = ProtooApp(second, "troll").join()
    broker.publish(BAN, "mute", retain=True)
    by_socketio.rest()

    assert by_socketio.call("like") == {"error": "this user is muted in the room lobby"}
    by_pusher.send("client-anything", {}, "presence-chat")
    assert "muted" in by_pusher.expect("pusher:error").data["message"]
    assert not by_videosdk.publish("CHAT", "boo")["ok"]
    broker.publish("live/lobby/reaction/troll", "💩")
    broker.publish("live/lobby/location/troll", "1,2", retain=True)
    broker.publish("live/lobby/like/ana")

    assert totals_reach(first, 1)["reactions"] == {}
    assert [event.data for event in viewer.rest() if "troll" in repr(event)] == ["troll"]
    assert [message.json for message in mirror.rest() if "troll" in message.text] == [["join", "troll"]]
    assert second.metric("signals_dropped_total", reason="muted") == 4

    broker.publish(BAN, "", retain=True)
    viewer.expect("update", "troll:1,2")
    wait_until(lambda: by_socketio.call("like") == {"ok": True}, "the mute to be lifted")


def test_a_ban_puts_every_socket_out_with_a_reason_and_outlasts_a_restart(broker, start_gateway):
    gateways = [start_gateway(lobby()) for _ in range(3)]
    gateway, observer = gateways[2], gateways[0].pusher_app()
    observer.join("observer")
    member, signed_in = gateway.pusher_app("likes", "news"), gateway.pusher_app("likes")
    member.join("troll")
    signed_in.sign_in("troll")
    by_socketio, by_videosdk = gateway.socketio_app("troll"), ProtooApp(gateway, "troll").join()
    broker.publish("live/lobby/presence/troll", "online", retain=True)

    with within(1, "the ban held"):
        broker.publish(BAN, "ban", retain=True)
        observer.expect(REMOVED, {"user_id": "troll"})
        for app, channel in [(member, "presence-chat"), (member, "likes"), (signed_in, "likes")]:
            assert "banned" in app.expect("pusher:subscription_error", channel=channel).data["error"]
        by_socketio.expect("banned", {"reason": "this user is banned from the room lobby"})
        by_socketio.expect("disconnect")
        assert by_videosdk.closes.next() == 1008
    gateway.pusher_server().trigger("news", "still", "here")
    member.expect("still")

    gateway.restart()
    observer.rest()
    with pytest.raises(socketio.exceptions.ConnectionError):
        gateway.socketio_app("troll")
    assert "banned" in ProtooApp(gateway, "troll").request("join")["errorReason"]
    assert lobby_of(gateway).members == {"observer"}
    assert [event for event in observer.rest() if "troll" in repr(event)] == []

    broker.publish(BAN, "", retain=True)
    assert observer.expect(ADDED).data["user_id"] == "troll"


def test_a_muted_user_costs_a_batch_nothing_and_cannot_shed_their_id(broker, gateway, watcher):
    troll = gateway.pusher_app()
    gateway.reload({"rooms": {"lobby": {"pusher": {"likes": "private-likes"}}}})
    troll.subscribe("private-likes")
    troll.join("troll")
    troll.unsubscribe("presence-chat")
    broker.publish(BAN, "mute", retain=True)
    gateway.settle()

    troll.send("client-rude", {}, "private-likes")
    assert "muted" in troll.expect("pusher:error").data["message"]
    batch = [{"channel": "private-likes", "name": "like", "data": {"uuid": user}} for user in ("a", "troll", "b")]
    gateway.pusher_server().trigger_batch(batch)
    assert [message.json["user"] for message in watcher.rest("live/lobby/like/+")] == ["a", "b"]


@pytest.mark.timed
def test_a_ban_ends_on_time_and_is_cleared_from_the_broker(broker, gateway):
    viewer, end = gateway.socketio_app(), time.time() + 2
    broker.publish(BAN, {"state": "ban", "until": end}, retain=True)
    broker.publish("live/lobby/presence/troll", "online")
    viewer.expect("join", "troll")
    assert 0 <= time.time() - end < 1
    wait_until(lambda: not broker.retained(BAN), "the ban to be cleared")


@pytest.mark.parametrize(
    ("payload", "retain", "cause"),
    [
        ("banned", True, "write ban, mute or"),
        ({"state": "ban", "until": "soon"}, True, "'until' is neither"),
        ({"state": "ban", "untill": 5e9}, True, "'untill' is none of"),
        ({"state": "ban", "until": "2020-01-01T00:00:00Z"}, True, "is over"),
        ("Ban\n", False, "Add -r"),
    ],
)
def test_a_mistaken_ban_is_named(broker, gateway, watcher, payload, retain, cause):
    broker.publish(BAN, payload, retain=retain)
    assert cause in watcher.expect("live/_errors").json["reason"]


def test_an_empty_message_that_is_not_retained_lifts_no_ban(broker, gateway, watcher):
    troll = gateway.socketio_app("troll")
    broker.publish(BAN, "mute", retain=True)
    broker.publish(BAN, "")
    assert "lifts nothing" in watcher.expect("live/_errors", topic=BAN).json["reason"]
    assert troll.call("like") == {"error": "this user is muted in the room lobby"}


def test_a_ban_that_is_not_retained_holds_and_is_not_called_refused(broker, gateway):
    troll = gateway.socketio_app("troll")
    broker.publish(BAN, "mute")
    gateway.expect_log(f"{BAN}: it holds for now")
    assert troll.call("like") == {"error": "this user is muted in the room lobby"}
    assert gateway.log_lines(f"refused a payload on {BAN}") == []


def test_only_listed_reactions_pass_and_count_as_they_are_listed(broker, start_gateway):
    gateway = start_gateway(lobby(totals=True, reactions={"allow": ["❤️", "👍"]}))
    viewer, sender, member = gateway.socketio_app(), gateway.socketio_app("ana"), gateway.pusher_app()
    member.join("ben")
    assert "not among the reactions" in sender.call("reaction", "💩")["error"]
    member.send("client-reaction", {"unreadable": "💩"}, "presence-chat")
    member.expect("pusher:error")
    broker.publish("live/_doors/pusher/presence-chat/event/client-reaction", {"emoji": "💩"})
    for emoji in ["❤", "💩", "👍🏽", "👍", "👍👍"]:
        broker.publish("live/lobby/reaction/van", emoji)
    broker.publish("live/lobby/like/van")

    assert totals_reach(gateway, 1)["reactions"] == {"❤️": 1, "👍": 2}
    assert [data.get("emoji") for _, data in cheers(viewer)] == ["❤", "👍🏽", "👍", None]
    assert [event for event in member.rest() if "💩" in repr(event)] == []
    assert gateway.metric("signals_dropped_total", reason="not_allowed") == 5


def test_a_user_has_one_rate_wherever_they_send_from(broker, start_gateway):
    first, second = (start_gateway(lobby(totals=True, reactions={"per_user": 5})) for _ in range(2))
    viewer, apps = first.socketio_app(), [gateway.socketio_app("troll") for gateway in (first, second)]
    start = time.monotonic()
    answers = [app.call("like") for _ in range(10) for app in apps]
    flood(broker.port, [("live/lobby/like/troll", "")] * 50 + [("live/lobby/like/ana", "")])
    passed = len(cheers(viewer))

    assert 6 <= passed <= 7 + 5 * (time.monotonic() - start)
    assert {"error": "a user may send 5 likes and reactions a second"} in answers
    # The viewer's fence was a like too.
    assert totals_reach(first, passed + 1)["likes"] == passed + 1

"""Bans that hold in every room, and the lists of bans."""

import time

from harness import wait_until
from harness.streams import Service, streams
from harness.web import token


def test_a_ban_holds_in_every_room_on_every_gateway_and_in_rooms_to_come(broker, start_gateway):
    first, _, third = (Service(start_gateway(streams())) for _ in range(3))
    first.make("s1")
    page, lobby = third.viewer("s1", "troll"), third.gateway.socketio_app("troll")
    member, watcher = first.gateway.pusher_app(), first.gateway.socketio_app()
    member.join("troll", "presence-room-s1")
    broker.publish("live/lobby/presence/troll/phone", "online", retain=True)

    first.call("PUT", "/bans/troll", json={"reason": "spam"})
    page.expect("end", code="banned")
    lobby.expect("banned")
    member.expect("pusher:subscription_error", channel="presence-room-s1")
    watcher.expect("disappear", "troll")
    first.make("s2")
    third.gateway.restart()
    assert third.request("GET", "/rooms/s2", token("troll", room="s2")).json()["code"] == "banned"

    broker.publish("live/_bans/troll", "", retain=True)
    watcher.expect("join")
    wait_until(lambda: third.request("GET", "/rooms/s2", token("troll", room="s2")).ok, "the ban to be lifted")


def test_the_stronger_of_two_holds_and_the_other_is_left_when_it_is_lifted(broker, start_gateway):
    service = Service(start_gateway(streams()))
    service.make("s1")

    def code():
        return service.request("POST", "/rooms/s1/like", token("troll", room="s1")).json().get("code")

    service.call("PUT", "/rooms/s1/bans/troll", json={"state": "mute"})
    broker.publish("live/_bans/troll", {"state": "ban", "until": time.time() + 2}, retain=True)
    for expected in ("banned", "muted"):
        wait_until(lambda expected=expected: code() == expected, expected)
    wait_until(lambda: not broker.retained("live/_bans/+"), "the ban to be deleted")
    service.call("DELETE", "/rooms/s1/bans/troll")
    wait_until(lambda: code() is None, "the mute to be lifted")


def test_bans_are_listed_in_pages_with_their_reasons(broker, start_gateway):
    *_, service = (Service(start_gateway(streams())) for _ in range(3))
    service.make("s1")
    until = "2099-01-01T00:00:00.000Z"
    for path in ("/bans", "/rooms/s1/bans", "/rooms/lobby/bans"):
        assert service.call("GET", path) == {"bans": []}
        service.call("PUT", f"{path}/b%2Fc", json={"state": "mute", "until": until, "reason": path})
        service.call("PUT", f"{path}/a")
        page = wait_until(lambda path=path: "next" in (page := service.call("GET", path + "?limit=1")) and page, "both")
        assert page["bans"] == [{"user": "a", "state": "ban"}]
        assert service.call("GET", page["next"]) == {
            "bans": [{"user": "b/c", "state": "mute", "until": until, "reason": path}]
        }

"""Large rosters are right, and are paid for by whoever asks."""

import json

import pytest

from harness import Bystanders, Crowd, wait_until
from harness.engineio_wire import open_websocket
from harness.faults import ADDED, REMOVED
from harness.flood import flood

SUBSCRIBED = "pusher_internal:subscription_succeeded"
# Enough that a roster is kept as text.
LARGE = 100


def announce(gateway, names):
    """Makes devices members of the lobby under those names, or takes them out of it with `None`."""
    claims = {user: "offline" if name is None else json.dumps({"online": True, "name": name}) for user, name in names}
    flood(gateway.broker.port, [(f"live/lobby/presence/{user}", claim) for user, claim in claims.items()], retain=True)
    gateway.settle()


def vans(count):
    return [(f"van{number}", f"Van {number}") for number in range(count)]


def pusher_roster(gateway, user):
    app = gateway.pusher_app()
    presence = app.subscribe("presence-chat", {"user_id": user, "user_info": {"name": user}})["presence"]
    assert sorted(presence["ids"]) == sorted(presence["hash"]) and presence["count"] == len(presence["ids"])
    app.close()
    gateway.settle()
    return {member: info["name"] for member, info in presence["hash"].items()}


def socketio_roster(app):
    members = app.call("members")
    assert len({member["user"] for member in members}) == len(members)
    return {member["user"]: member.get("name") for member in members}


@pytest.mark.timed
def test_a_roster_counts_as_one_message_for_each_hundred_members(start_gateway):
    gateway = start_gateway({"limits": {"messages_per_second": 50}})
    announce(gateway, vans(2000))
    others, guest = Bystanders(gateway), open_websocket(gateway)
    guest.send("40")
    while not guest.recv().startswith("40"):
        pass

    for number in range(40):
        guest.send(f'42{number}["members"]')

    answers = []
    while len(answers) < 40:
        if (packet := guest.recv()).startswith("43"):
            answers.append(json.loads(packet[packet.index("[") :])[0])
    refusals = [answer for answer in answers if isinstance(answer, dict)]
    assert 30 <= len(refusals) < 40
    assert all("second" in refusal["error"] for refusal in refusals)
    assert {len(answer) for answer in answers if isinstance(answer, list)} == {2002}
    assert others.are_unaffected()


@pytest.mark.parametrize("size", [LARGE, 1200], ids=["one step", "several steps"])
def test_a_large_roster_follows_joins_leaves_and_renames_on_both_doors(gateway, size):
    asker, stayer = gateway.socketio_app("asker"), gateway.pusher_app()
    stayer.join("stayer")
    expected = {"stayer": "stayer"}
    for changes in [
        vans(size),
        [("van0", None), ("van50", None), ("aaa", "First"), ("zzz", "Last")],
        [("van7", 'Renamed "7" \\ \u2028 🚐'), ("vän", "Ä")],
        [("van0", "Back"), ("aaa", None), ("zzz", None)],
        [(user, None) for user, _ in vans(size)[10:]],
        [(user, name + " again") for user, name in vans(size)],
    ]:
        announce(gateway, changes)
        expected = {user: name for user, name in (expected | dict(changes)).items() if name is not None}
        by_socketio, by_pusher = socketio_roster(asker), pusher_roster(gateway, "visitor")
        del by_socketio["asker"], by_pusher["asker"], by_pusher["visitor"]
        assert by_socketio == by_pusher == expected


def test_a_large_roster_is_right_after_the_broker_restarts_empty(broker, gateway):
    asker, stayer = gateway.socketio_app("asker"), gateway.pusher_app()
    announce(gateway, vans(LARGE))
    stayer.join("stayer")
    assert len(socketio_roster(asker)) == LARGE + 2

    broker.restart()
    wait_until(lambda: gateway.metric("mqtt_connects_total") == 2 and gateway.ready, "the gateway to reconnect")
    announce(gateway, [(f"bus{number}", "Bus") for number in range(LARGE)])

    by_pusher = pusher_roster(gateway, "visitor")
    assert set(socketio_roster(asker)) == set(by_pusher) - {"visitor"}
    assert sum(user.startswith("bus") for user in by_pusher) == LARGE


def test_a_large_roster_follows_a_reload_that_hides_presence_and_shows_it_again(gateway):
    announce(gateway, vans(LARGE))
    asker, stayer = gateway.socketio_app("asker"), gateway.pusher_app()
    stayer.join("stayer")
    assert len(socketio_roster(asker)) == LARGE + 2

    def receive(*signals):
        gateway.reload({"rooms": {"lobby": {door: {"receive": list(signals)} for door in ("pusher", "socketio")}}})

    receive("like")
    announce(gateway, [("van0", None), ("van1", "Renamed")])
    assert list(socketio_roster(asker)) == ["asker"]
    assert list(pusher_roster(gateway, "visitor")) == ["visitor"]
    receive("like", "presence")
    for roster in (socketio_roster(asker), pusher_roster(gateway, "visitor")):
        assert "van0" not in roster and roster["van1"] == "Renamed"


def roster_as_heard(app):
    """What pusher-js would hold, or `None` before it is in."""
    members = None
    for event in list(app.events):
        if event.name == SUBSCRIBED:
            members = set(event.data["presence"]["ids"])
        elif event.name == ADDED:
            assert event.data["user_id"] not in members
            members.add(event.data["user_id"])
        elif event.name == REMOVED:
            members.remove(event.data["user_id"])
    return members


def test_a_herd_gets_in_and_agrees_on_the_roster_while_some_of_it_leaves(broker, gateway):
    quiet, crowd = gateway.pusher_app("likes-attic"), Crowd(gateway)
    herd = crowd.connect(300)

    for number, app in enumerate(herd):
        app.join(f"user{number}", "lobby")
        if number % 10 == 9:
            herd[number - 9].drop()
        if number % 50 == 0:
            broker.publish(f"live/attic/like/fan{number}")

    stayers = [app for number, app in enumerate(herd) if number % 10]
    users = {app.user for app in stayers}
    for app in stayers:
        wait_until(lambda app=app: roster_as_heard(app) == users, f"{app.user} to know the room")
    assert len(quiet.rest()) == 6

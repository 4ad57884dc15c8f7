"""Two gateways on one broker act as one, also when either fails."""

from signal import SIGKILL, SIGTERM

import pytest

from harness import wait_until
from harness.faults import ADDED, REMOVED, leader_of, let_absence_tell, within


@pytest.fixture(params=["leader", "follower"])
def pair(request, start_gateway):
    """The gateway that is to fail, and the one that stays. No member has a will, so the protocol does it all."""
    gateways = [start_gateway({"presence": {"wills": 0}}) for _ in range(2)]
    assert leader_of(*gateways) is gateways[0]
    return gateways if request.param == "leader" else gateways[::-1]


def populate(doomed, survivor):
    """Puts ana on the doomed gateway and bo on both, each with a position. Returns an observer and ana's app."""
    observer, ana, bo = survivor.pusher_app(), doomed.pusher_app(), doomed.pusher_app()
    observer.join("olga")
    survivor.pusher_app().join("bo")
    for app, user in [(bo, "bo"), (ana, "ana")]:
        app.join(user)
        app.send("client-location", {"lat": 1, "lon": 2}, "presence-chat")
        observer.expect("client-location", user_id=user)
    observer.rest()
    return observer, ana


def users(broker, signal):
    return sorted(topic.split("/")[3] for topic in broker.retained(f"live/lobby/{signal}/#"))


def test_the_members_of_a_killed_gateway_leave_within_two_seconds(broker, pair):
    doomed, survivor = pair
    observer, _ = populate(doomed, survivor)

    with within(2, "ana has left"):
        doomed.kill()
        observer.expect(REMOVED, {"user_id": "ana"})

    wait_until(lambda: users(broker, "presence") == ["bo", "olga"], "the claims to be swept")
    wait_until(lambda: users(broker, "location") == ["bo"], "ana's position to be swept")
    assert observer.rest() == []


@pytest.mark.slow
def test_the_members_of_a_frozen_gateway_leave_within_20_seconds_and_return_with_it(broker, pair):
    frozen, survivor = pair
    observer, ana = populate(frozen, survivor)
    ana.rest()

    with within(20, "ana has left"):
        frozen.pause()
        observer.expect(REMOVED, {"user_id": "ana"}, timeout=25)
    wait_until(lambda: users(broker, "presence") == ["bo", "olga"], "the claims to be swept")
    assert leader_of(survivor)

    with within(5, "ana is back"):
        frozen.resume()
        assert observer.expect(ADDED).data["user_id"] == "ana"

    let_absence_tell()
    assert leader_of(frozen, survivor) is survivor
    assert users(broker, "presence") == ["ana", "bo", "bo", "olga"]
    assert users(broker, "location") == ["ana", "bo"]
    assert broker.retained("live/_status")["live/_status"].text == "online"
    assert [event for event in observer.rest() + ana.rest() if event.name in (ADDED, REMOVED)] == []


@pytest.mark.parametrize("number", [SIGKILL, SIGTERM], ids=lambda number: number.name)
def test_the_status_is_online_again_after_a_handover(broker, start_gateway, number):
    first, second = start_gateway(), start_gateway()
    assert leader_of(first, second) is first
    watcher = broker.watch("live/_status")
    watcher.expect("live/_status", "online")

    with within(2, "the status is online again"):
        first.stop(number)
        if number == SIGKILL:
            watcher.expect("live/_status", "offline")
        watcher.expect("live/_status", "online")

    assert leader_of(second)
    assert broker.retained("live/_status")["live/_status"].text == "online"
    second.stop(number)
    wait_until(lambda: broker.retained("live/_status")["live/_status"].text == "offline", "the last will")


def test_the_status_does_not_change_when_a_follower_comes_and_goes(broker, gateway, start_gateway):
    watcher = broker.watch("live/_status")
    watcher.expect("live/_status", "online")

    follower = start_gateway()
    assert leader_of(gateway, follower) is gateway
    follower.kill()
    leader_of(gateway)

    assert [message for message in watcher.rest() if message.text != "online"] == []


def test_outputs_run_once_before_and_after_a_handover(broker, start_gateway):
    first, second = start_gateway(), start_gateway()
    leader_of(first, second)
    watcher = broker.watch("mirror/socketio")

    def mirrored(*gateways):
        for gateway in gateways:
            # Its own app hears the fence only once this gateway has handled all before it.
            gateway.pusher_app().rest()
        wait_until(lambda: all(gateway.metric("outbox_bytes") == 0 for gateway in gateways), "the outputs")
        return [message.json for message in watcher.rest()]

    broker.publish("live/lobby/like/van12")
    for gateway, user in [(first, "ana"), (second, "ben")]:
        gateway.pusher_server().trigger("likes", "like", {"uuid": user})
    assert mirrored(first, second) == [["like", {"uuid": user}] for user in ("van12", "ana", "ben")]

    first.kill()
    leader_of(second)
    broker.publish("live/lobby/like/van13")
    assert mirrored(second) == [["like", {"uuid": "van13"}]]


def test_a_like_that_comes_round_again_counts_once(broker, start_gateway):
    gateways = [start_gateway(), start_gateway()]
    apps = [gateway.pusher_app("likes") for gateway in gateways]
    watcher = broker.watch("live/lobby/like/#")
    gateways[0].pusher_server().trigger("likes", "like", {"uuid": "ana"})
    like = watcher.expect("live/lobby/like/ana")

    broker.publish(like.topic, like.payload)

    assert [[event.name for event in app.rest()] for app in apps] == [["like"], ["like"]]
    assert len(watcher.rest()) == 1, "only the repeat itself: no gateway publishes what it heard"


def test_a_claim_that_is_being_withdrawn_does_not_let_its_user_back_in(broker, gateway):
    """She might then leave another gateway before her new claim lands, and would flicker."""
    app = gateway.pusher_app()
    app.join("ana")
    auth = gateway.pusher_server().authenticate("presence-chat", app.socket_id, {"user_id": "ana"})
    broker.pause()
    app.unsubscribe("presence-chat")
    app.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    for _ in range(2):
        app.send("pusher:ping", {})
        assert app.inbox.next().name == "pusher:pong"
    broker.resume()
    app.expect("pusher_internal:subscription_succeeded", channel="presence-chat")


def test_a_user_who_moves_between_gateways_never_flickers(start_gateway):
    gateways = [start_gateway(), start_gateway()]
    observer, app = gateways[0].pusher_app(), gateways[0].pusher_app()
    app.join("ana")
    observer.join("ben")

    for move in range(1, 41):
        previous, app = app, gateways[move % 2].pusher_app()
        app.join("ana")
        previous.close()

    assert observer.rest() == []

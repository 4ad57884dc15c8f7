"""The leader joins a hosted VideoSDK room, here a mock on loopback, and signals cross once each way."""

import jwt
import pytest

from harness import Gateway, wait_until
from harness.hosted_room import HostedRoom
from harness.videosdk_app import VIDEOSDK, ProtooApp


def message(topic, data):
    return {"event": "message", "topic": topic, "data": data}


def test_signals_cross_both_ways_and_nothing_echoes(scope, broker, start_gateway, watcher):
    hosted = HostedRoom(scope)
    gateway = start_gateway(hosted.config())
    ingest = hosted.next_ingest()
    call = hosted.calls.next()
    assert (call.path, call.token, call.body["roomId"]) == ("/v2/ingest/sessions", "the-token", "abcd-efgh")

    ingest.send({"event": "media", "payload": "AAAA" * 500})
    ingest.send("not JSON")
    for topic, text in [("REACTION", "🎉"), ("REACTION", "❤️"), ("LOCATION", "51.5,-0.12")]:
        ingest.say("ana", topic, text)
    watcher.expect("live/lobby/presence/ana/+", online=True, name="Ana")
    watcher.expect("live/lobby/reaction/ana", emoji="🎉", via="videosdk")
    watcher.expect("live/lobby/like/ana")
    watcher.expect("live/lobby/location/ana", lat=51.5, lon=-0.12)

    watcher.publish("live/other/like/van12")
    watcher.publish("live/lobby/like/van12")
    watcher.publish("live/lobby/reaction/ben", {"emoji": "👏", "via": "videosdk"})
    watcher.publish("live/lobby/location/van12", "1.5,2.5")
    sent = [ingest.frames.next() for _ in range(3)]
    assert sent == [message("REACTION", "❤️"), message("REACTION", "👏"), message("LOCATION", "1.5,2.5")]

    ingest.announce("left", "ana")
    wait_until(lambda: not broker.retained("live/lobby/presence/#"), "the room to empty")
    assert {heard.topic.split("/")[3] for heard in watcher.rest("live/lobby/+/+/#")} == {"ana", "ben", "van12"}
    assert (gateway.metric("relays_connected"), gateway.metric("relay_refused_total")) == (1, 1)
    assert gateway.stop() == 0
    assert ingest.frames.next() == {"event": "stop"}


def test_a_room_has_both_the_door_and_a_relay(scope, start_gateway):
    hosted = HostedRoom(scope)
    config = {**hosted.config(), "videosdk": VIDEOSDK["videosdk"]}
    config["rooms"]["lobby"]["videosdk"]["room"] = "lobby"
    gateway = start_gateway(config)
    ingest, app = hosted.next_ingest(), ProtooApp(gateway, "ana").join("REACTION", "LOCATION")

    ingest.say("bo", "REACTION", "👏")
    first, second = (app.inbox.take(lambda frame: "'bo'" in repr(frame), "news of bo") for _ in range(2))
    assert (first["method"], second["data"]["message"]) == ("newPeer", "👏")

    ingest.say("ana", "LOCATION", "3,4")
    app.expect("pubsubMessage", message="3,4")
    app.publish("LOCATION", "5,6")
    app.publish("REACTION", "🎉")
    assert [ingest.frames.next() for _ in range(2)] == [message("LOCATION", "5,6"), message("REACTION", "🎉")]


def test_a_banned_participant_gives_up_their_claim_and_can_return(scope, broker, start_gateway, watcher):
    hosted = HostedRoom(scope)
    gateway = start_gateway(hosted.config())
    ingest = hosted.next_ingest()
    ingest.say("ana", "REACTION", "🎉")
    watcher.expect("live/lobby/reaction/ana", emoji="🎉")

    broker.publish("live/lobby/ban/ana", "ban", retain=True)
    wait_until(lambda: not broker.retained("live/lobby/presence/#"), "the claim to go")
    broker.publish("live/lobby/ban/ana", "", retain=True)
    gateway.settle()
    ingest.say("ana", "REACTION", "👏")

    watcher.expect("live/lobby/reaction/ana", emoji="👏")
    assert len(broker.retained("live/lobby/presence/ana/+")) == 1


@pytest.mark.timed
def test_the_last_position_of_a_burst_crosses(scope, start_gateway, watcher):
    hosted = HostedRoom(scope)
    start_gateway(hosted.config(rate=2))
    ingest = hosted.next_ingest()
    for lat in range(30):
        watcher.client.publish("live/lobby/location/van12", f"{lat},1", qos=1)
    assert len(list(iter(ingest.frames.next, message("LOCATION", "29,1")))) <= 4


def test_sockets_that_close_at_once_are_logged_once(scope, start_gateway):
    hosted = HostedRoom(scope)
    gateway = start_gateway(hosted.config())
    for _ in range(2):
        hosted.next_ingest().drop()
    hosted.next_ingest()
    assert gateway.stop() == 0
    assert [len(gateway.log_lines(f"relay of room lobby is {state}")) for state in ("connected", "down")] == [1, 1]


@pytest.mark.parametrize("fault", ["dropped", "silent", "meeting ended"])
def test_a_lost_socket_takes_its_members_along_and_is_replaced(scope, start_gateway, fault):
    hosted = HostedRoom(scope)
    gateway = start_gateway(hosted.config(ping_interval="300ms" if fault == "silent" else None))
    app, ingest = gateway.socketio_app("ben"), hosted.next_ingest()
    ingest.announce("joined", "ana")
    app.expect("join", "ana")

    if fault == "dropped":
        ingest.drop()
    elif fault == "silent":
        wait_until(lambda: ingest.pings >= 3, "answered pings to keep the socket")
        ingest.answers_pings = False
    else:
        ingest.send({"event": "meeting-left", "message": "closed"})

    app.expect("disappear", "ana")
    hosted.next_ingest().say("ana", "REACTION", "🎉")
    app.expect("join", "ana")


def test_an_error_and_an_expired_url_are_followed_by_a_new_url(scope, start_gateway):
    hosted = HostedRoom(scope, (503, "try later"), expired=1)
    gateway = start_gateway(hosted.config())
    hosted.next_ingest()
    gateway.expect_log(r"status 503 \(try later\)")
    gateway.expect_log("refused the WebSocket with status 410")
    assert "ticket" not in gateway.log


def test_an_expired_token_is_reported_once_and_never_quoted(scope, start_gateway):
    token = jwt.encode({"exp": 1_000_000_000}, "s" * 32)
    hosted = HostedRoom(scope, (401, f"bad token {token}"), (403, "still bad"))
    gateway = start_gateway(hosted.config(token=token))
    hosted.next_ingest()
    (line,) = gateway.log_lines("relay of room lobby is down")
    assert "the token expired at 2001-09-09" in line
    assert not any(part in gateway.log for part in token.split("."))


def test_a_key_and_secret_mint_a_token_that_is_sent_over_tls(scope, start_gateway, authority, watcher):
    hosted = HostedRoom(scope, identity=authority.server())
    start_gateway(hosted.config(token=None, api_key="key", secret="s" * 32, ca=authority.cert))
    hosted.next_ingest().say("ana", "REACTION", "🎉")
    watcher.expect("live/lobby/reaction/ana", emoji="🎉")
    claims = jwt.decode(hosted.calls.next().token, "s" * 32, ["HS256"])
    assert (claims["apikey"], claims["permissions"], claims["roomId"]) == ("key", ["allow_join"], "abcd-efgh")


@pytest.mark.parametrize(("host", "complaint"), [(None, "without TLS"), ("other.test", "open the socket: .*mismatch")])
def test_a_socket_that_cannot_be_verified_is_refused(scope, start_gateway, authority, host, complaint):
    hosted = HostedRoom(scope, identity=authority.server())
    hosted.socket_url = HostedRoom(scope, identity=host and authority.server(host)).socket_url
    start_gateway(hosted.config(ca=authority.cert)).expect_log(complaint)


@pytest.mark.timed
def test_a_storm_of_likes_is_cut_to_the_rate_and_a_reaction_still_crosses(scope, start_gateway, watcher):
    hosted = HostedRoom(scope)
    gateway = start_gateway(hosted.config(rate=2))
    ingest = hosted.next_ingest()
    for _ in range(50):
        watcher.client.publish("live/lobby/like/van12", qos=1)
    watcher.publish("live/lobby/reaction/van12", "🎉")
    likes = list(iter(ingest.frames.next, message("REACTION", "🎉")))
    assert 2 <= len(likes) == 50 - gateway.metric("relay_shed_total") <= 6


def test_only_the_leader_relays_and_the_next_takes_over(scope, start_gateway, watcher):
    hosted = HostedRoom(scope)
    leader = start_gateway(hosted.config())
    first = hosted.next_ingest()
    follower = start_gateway(hosted.config())
    app = follower.socketio_app("ben")
    first.announce("joined", "ana")
    app.expect("join", "ana")
    assert (leader.metric("relays_connected"), follower.metric("relays_connected")) == (1, 0)

    leader.kill()

    app.expect("disappear", "ana")
    second = hosted.next_ingest()
    watcher.publish("live/lobby/like/van12")
    assert second.frames.next() == message("REACTION", "❤️")


@pytest.mark.parametrize(
    ("room", "credentials", "complaint"),
    [
        ("{room}", {"token": "t"}, "relay' is in the template"),
        ("lobby", {}, "token' is missing"),
        ("lobby", {"api_key": "k"}, "secret' is missing"),
        ("lobby", {"token": "t", "secret": "s"}, "token' is given beside"),
        ("lobby", {"token": "Bearer t"}, "token' holds a space"),
    ],
)
def test_a_faulty_relay_stops_the_start(scope, broker, room, credentials, complaint):
    relay = {"room": "abcd-efgh", "api_url": HostedRoom(scope).url, **credentials}
    gateway = Gateway(broker, {"rooms": {room: {"videosdk": {"relay": relay}}}})
    gateway.spawn()
    assert gateway.wait() != 0
    assert complaint in gateway.log

"""A guest is one person, and can harm nobody else."""

import json
import time

import pytest

from harness import wait_until
from harness.web import SECRET, WebClient, token, vans

OPEN = {"open": True}


def stream_room(**room):
    return vans(OPEN, socketio=OPEN | {"events": ["chat"]}, totals=True, **room) | {"socketio": {"secret": SECRET}}


def totals(gateway):
    return WebClient(gateway).get()["stats"]["totals"]


def test_a_guest_has_one_id_on_every_gateway_with_no_secret(broker, start_gateway):
    first, second = (start_gateway({"http": {}, "rooms": {"vans": {"http": OPEN}}}) for _ in range(2))
    stream = WebClient(first, None).listen()
    own, other = stream.expect("snapshot").data, WebClient(first, None).listen().expect("snapshot").data
    assert own["user"] != other["user"] and own["guest"] != other["guest"]
    assert WebClient(second, own["guest"]).post("/like").ok
    assert own["guest"] not in json.dumps(stream.expect("like", user=own["user"]).data)
    assert WebClient(second, own["user"]).post("/like").status_code == 401

    broker.publish(f"live/vans/ban/{own['user']}", "ban", retain=True)
    stream.expect("end", code="banned")
    second.restart()
    assert WebClient(second, own["guest"]).post("/like").json()["code"] == "banned"
    assert WebClient(second, other["guest"]).post("/like").ok


def test_a_guests_token_opens_no_closed_room(start_gateway):
    gateway = start_gateway(vans(OPEN))
    guest = WebClient(gateway, WebClient(gateway, None).listen().expect("snapshot").data["guest"])
    gateway.reload({"rooms": {"vans": {"http": {"open": False}}}})
    assert guest.request("GET").status_code == 401


def test_300_pages_that_send_no_token_all_count(start_gateway):
    gateway = start_gateway(stream_room(reactions={"per_user": 5}))
    assert {WebClient(gateway, None).post("/like").status_code for _ in range(300)} == {200}
    wait_until(lambda: totals(gateway)["likes"] == 300, "the totals")


def test_one_address_is_bounded_on_both_doors(start_gateway):
    gateway = start_gateway(stream_room(reactions={"per_user": 1000, "per_address": 2}))
    page, socket = WebClient(gateway, None), gateway.socketio_app(room="vans")
    refusal = next(answer for _ in range(100) if not (answer := page.post("/like")).ok)
    assert (refusal.status_code, refusal.json()["code"], refusal.headers["Retry-After"]) == (429, "rate_limited", "1")
    assert any("per_address" in socket.call("like").get("error", "") for _ in range(100))
    assert all(WebClient(gateway).post(f"/like/user{number}").ok for number in range(20))


def test_a_guest_sends_a_kilobyte_at_most(start_gateway):
    gateway = start_gateway(stream_room())
    guest, user, large = gateway.socketio_app(room="vans"), gateway.socketio_app("ana", "vans"), {"x": "y" * 1100}
    for event, data in (("like", large), ("location", large | {"lat": 1, "lon": 2}), ("chat", b"\xff" * 1100)):
        assert "guest_payload_size" in guest.call(event, data)["error"]
        assert user.call(event, data) == {"ok": True}
    assert WebClient(gateway, None).post("/like", json.dumps(large)).json()["code"] == "too_large"
    gateway.reload({"limits": {"guest_payload_size": "2KiB"}})
    assert guest.call("like", large) == {"ok": True}


def test_no_guest_decides_what_the_totals_name(broker, start_gateway):
    gateway = start_gateway(stream_room() | {"limits": {"messages_per_second": 1000}})
    socket = gateway.socketio_app(room="vans")
    for number in range(110):
        socket.emit("reaction", f"word{number}")
        socket.emit("reaction", chr(0x1F400 + number))
    assert socket.call("like") == {"ok": True}
    assert WebClient(gateway, None).post("/reaction", "🔥").ok
    broker.publish("live/vans/reaction/van12", "honk")
    named = wait_until(lambda: sum((found := totals(gateway)["reactions"]).values()) == 222 and found, "the totals")
    assert (named["🔥"], named["honk"]) == (1, 1) and not any(name.startswith("word") for name in named)


def test_a_guest_gets_no_remembered_position(broker, start_gateway):
    gateway = start_gateway(vans(OPEN, presence={"remember": "1h"}))
    for topic, payload in (("presence", "online"), ("location", "1,2"), ("presence", "offline")):
        broker.publish(f"live/vans/{topic}/ana", payload)
    gateway.settle()
    assert WebClient(gateway, token("ben")).find("ana")["position"]["lat"] == 1
    found = WebClient(gateway, None).find("ana")
    assert found["last_seen"] and found["position"] is None


@pytest.mark.parametrize("ending", ["link", "stop", "kill"])
def test_there_is_no_grace_for_an_id_that_cannot_return(broker, start_gateway, ending):
    staying, gateway = (start_gateway(stream_room(presence={"grace": "1m"})) for _ in range(2))
    known = WebClient(gateway, None).listen().expect("snapshot").data
    streams = [WebClient(gateway, credential).listen("?present") for credential in (None, known["guest"])]
    socket = gateway.socketio_app(room="vans")

    def members():
        return {member["user"] for member in WebClient(staying).get()["members"]}

    wait_until(lambda: len(members()) == 3, "all three to be there")
    if ending == "link":
        socket.client.eio.ws.sock.shutdown(2)
        for stream in streams:
            stream.close()
    else:
        getattr(gateway, ending)()
    wait_until(lambda: members() == {known["user"]}, "only the guest with a token to be left")


def test_the_list_of_reactions_covers_a_likes_emoji(broker, start_gateway):
    gateway = start_gateway(stream_room(reactions={"allow": ["🔥"]}))
    stream, watcher = WebClient(gateway, None).listen(), broker.watch("live/vans/like/+")
    stream.expect("snapshot")
    assert WebClient(gateway, None).post("/like", '{"emoji":"spam"}').ok
    assert "spam" not in watcher.expect("live/vans/like/+").text
    assert WebClient(gateway, None).post("/like", '{"data":{"Emoji":"spam"}}').ok
    assert "spam" not in watcher.expect("live/vans/like/+").text
    for emoji in ("spam", "🔥"):
        broker.publish("live/vans/like/van12", {"emoji": emoji})
    assert [event.data.get("emoji") for event in stream.rest() if event.name == "like"] == [None, None, None, "🔥"]


def test_a_mute_covers_names_and_the_remembered_position(broker, start_gateway):
    gateway = start_gateway(vans(presence={"remember": "1h"}))
    backend, viewer = WebClient(gateway), WebClient(gateway, token("ben"))
    for topic, payload in (("presence", "online"), ("location", "1,2"), ("presence", "offline")):
        broker.publish(f"live/vans/{topic}/troll", payload)
    broker.publish("live/vans/presence/troll", {"online": True, "name": "Tom"})
    assert backend.request("PUT", "/bans/troll", json={"state": "mute", "reason": "spam"}).ok
    assert broker.retained("live/vans/ban/+")["live/vans/ban/troll"].json == {"state": "mute", "reason": "spam"}
    stream = viewer.listen()
    stream.expect("snapshot")
    for number in range(3):
        broker.publish("live/vans/presence/troll", "offline")
        gateway.settle()
        assert viewer.find("troll")["position"] is None
        broker.publish("live/vans/presence/troll", {"online": True, "name": f"buy {number}", "text": "buy"})
    assert {event.data["name"] for event in stream.rest()} == {"Tom"}
    assert "buy" not in json.dumps(viewer.get())

    assert backend.request("DELETE", "/bans/troll").ok
    wait_until(lambda: viewer.find("troll")["name"] == "buy 2", "the latest name")


def test_ok_means_that_the_broker_has_it(broker, start_gateway):
    gateway = start_gateway(stream_room())
    socket = gateway.socketio_app(room="vans")
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss its broker")
    assert "broker" in socket.call("like")["error"]


def test_a_senders_own_time_decides_no_rate(start_gateway):
    gateway = start_gateway(stream_room(reactions={"per_user": 2}))
    backend = WebClient(gateway)
    ages = [0, 3] + [age / 10 for age in range(140, 0, -5)]
    answers = [backend.post("/like/ana", json.dumps({"time": time.time() - age})).status_code for age in ages]
    assert answers[:2] == [200, 200] and 429 in answers
    wait_until(lambda: totals(gateway)["likes"] == answers.count(200), "every accepted like to count")

"""What a token's claims let its holder see and send."""

import json
import subprocess
import time

import jwt

from harness import GANGWAY, wait_until
from harness.web import SECRET, WebClient, token, vans

BOTH_DOORS = {"socketio": {"secret": SECRET}}
ZONES = {name: {"lat": 1, "lon": 2, "radius": 500} for name in ("order-881", "order-882", "depot")}
PRIVATE = ("0612345678", "Canal 7", "order-882", "depot", "secret-plate")


def made(gateway, *flags):
    command = [GANGWAY, "token", "-c", gateway.config_path, "--room", "vans", *flags]
    return subprocess.check_output(command, text=True).strip()


def all_shown_to(client, broker):
    """By every route, while a courier comes, moves and goes."""
    stream = client.listen()
    stream.expect("snapshot")
    info = {"phone": "0612345678", "photo": "ana.png"}
    broker.publish("live/vans/presence/ana", {"online": True, "name": "Ana", "info": info, "plate": "secret-plate"})
    broker.publish("live/vans/location/ana", {"lat": 1, "lon": 2, "speed": 3, "eta": 7, "next": "Canal 7"})
    backend = WebClient(client.gateway)
    wait_until(lambda: len(backend.find("ana").get("zones", [])) == 3, "the zones")
    shown = [client.get(path) for path in ("", "/positions", "/users/ana")] + [client.listen().expect("snapshot").data]
    broker.publish("live/vans/presence/ana", "offline")
    events = [stream.inbox.next()]
    while events[-1].data.get("online") is not False:
        events.append(stream.inbox.next())
    return json.dumps(shown + [event.data for event in events] + [client.get("/users/ana")])


def test_a_follower_sees_a_name_and_a_position_and_no_more(broker, start_gateway):
    gateway = start_gateway(vans(zones=ZONES, presence={"remember": "1h"}))
    shown = all_shown_to(WebClient(gateway, made(gateway, "--follow", "ana")), broker)
    assert '"speed": 3' in shown and '"name": "Ana"' in shown
    assert [text for text in (*PRIVATE, "order-881", "eta", "photo") if text in shown] == []


def test_show_and_zones_add_just_what_they_name(broker, start_gateway):
    gateway = start_gateway(vans(zones=ZONES, presence={"remember": "1h"}))
    plain = WebClient(gateway, token(follow="ana")).listen()
    link = made(gateway, "--follow", "ana", "--show", "eta", "--show", "photo", "--zone", "*-881")
    shown = all_shown_to(WebClient(gateway, link), broker)
    assert all(text in shown for text in ('"eta": 7', '"photo": "ana.png"', '"zone": "order-881"', '["order-881"]'))
    assert [text for text in PRIVATE if text in shown] == []
    assert "data" not in plain.expect("location", lat=1).data


def test_a_trackers_token_reports_and_reads_nothing(broker, start_gateway):
    gateway = start_gateway(vans({"timeout": "1m"}, socketio={"events": ["chat"]}, totals=True) | BOTH_DOORS)
    credential = made(gateway, "--track", "--user", "van12")
    phone = WebClient(gateway, credential)
    assert phone.request("GET", "/track?lat=1&lon=2").ok
    assert phone.post("/location", "1,3").ok and phone.post("/presence", "online").ok
    wait_until(lambda: WebClient(gateway).find("van12").get("online"), "the van")
    for path in ("", "/positions", "/users/van12", "/events"):
        assert phone.request("GET", path).status_code == 403
    assert [phone.post(path, "1,2").status_code for path in ("/like", "/location/van13")] == [403, 403]

    socket = gateway.socketio_app(room="vans", auth={"token": credential})
    other = gateway.socketio_app("ana", "vans")
    assert other.call("chat", "hello") == other.call("location", "5,6") == {"ok": True}
    assert "error" in socket.call("chat", "hello") and "error" in socket.call("like")
    assert socket.call("members") == [{"user": "van12"}]
    reader = gateway.socketio_app(room="vans", auth={"token": token("cy", send=[])})
    assert "error" in reader.call("chat", "hello")
    socket.inbox.put("nothing before this")
    assert socket.inbox.next() == "nothing before this"


def test_send_and_receive_narrow_the_rooms_lists_and_never_widen_them(broker, start_gateway):
    lists = {"send": ["like", "reaction"], "receive": ["like", "location"]}
    gateway = start_gateway(vans(lists, socketio=lists) | BOTH_DOORS)
    credential = token("ana", send=["like", "location"], receive=["like", "reaction"])
    ana, socket = WebClient(gateway, credential), gateway.socketio_app(room="vans", auth={"token": credential})
    stream, wider = ana.listen(), gateway.socketio_app("ben", "vans")
    stream.expect("snapshot")
    for signal, payload in (("reaction", "🔥"), ("location", "1,2")):
        assert ana.post(f"/{signal}", payload).status_code == 403 and "error" in socket.call(signal, payload)
        broker.publish(f"live/vans/{signal}/van12", payload)
    assert ana.post("/like").ok
    assert [event.name for event in stream.rest()] == [event.name for event in socket.rest()] == ["like"]
    assert [event.name for event in wider.rest()] == ["update", "like"]
    assert ana.get()["positions"] == []


def test_signed_in_admits_a_token_that_names_no_room(start_gateway):
    gateway = start_gateway(vans({"signed_in": True}, socketio={"signed_in": True}) | BOTH_DOORS)
    credential = jwt.encode({"sub": "ana", "exp": time.time() + 600}, SECRET, "HS256")
    stream, socket = (
        WebClient(gateway, credential).listen(),
        gateway.socketio_app(room="vans", auth={"token": credential}),
    )
    stream.expect("snapshot")
    assert WebClient(gateway, token("ana", room="other")).request("GET").status_code == 403
    assert WebClient(gateway, None).request("GET").status_code == 401

    gateway.reload({"rooms": {"vans": {"http": {"signed_in": False}, "socketio": {"signed_in": False}}}})
    stream.expect("end")
    socket.expect("disconnect")
    assert "signed_in" in WebClient(gateway, credential).request("GET").json()["error"]


def test_a_name_and_info_come_only_from_the_token(broker, start_gateway):
    gateway = start_gateway(vans({"open": True}, socketio={"open": True}) | BOTH_DOORS)
    watcher = broker.watch("live/vans/#")
    host = {"name": "Host", "info": {"role": "host"}, "data": {"Name": "Host", "user_info": "host"}, "guest": True}
    assert WebClient(gateway, token("ana")).post("/presence", json.dumps({"online": True} | host)).ok
    assert watcher.expect("live/vans/presence/ana/http").json.keys() == {
        "signal",
        "room",
        "user",
        "online",
        "time",
        "via",
    }
    for credential in (token("ana"), None):
        assert WebClient(gateway, credential).post("/like", json.dumps(host | {"user_id": "host"})).ok
    assert gateway.socketio_app(room="vans").call("reaction", {"emoji": "🔥", "name": "Host"}) == {"ok": True}
    assert [message for message in watcher.rest() if "host" in message.text.lower()] == []

    vouched = token("ben", name="Ben", info={"role": "viewer"})
    assert WebClient(gateway, vouched).post("/presence", json.dumps({"online": True} | host)).ok
    watcher.expect("live/vans/presence/ben/http", name="Ben", info={"role": "viewer"})
    socket = gateway.socketio_app(room="vans", auth={"token": token("cy", info={"seat": 4})})
    assert {"user": "cy", "info": {"seat": 4}} in socket.call("members")


def test_what_a_token_posted_ends_with_it(broker, start_gateway):
    gateway = start_gateway(vans())
    stream = WebClient(gateway).listen()
    ana, ben = (WebClient(gateway, token(user, seconds=2)) for user in ("ana", "ben"))
    assert ana.post("/presence", '{"online":true,"ttl":900}').ok and ben.post("/location", "1,2").ok
    stream.expect("presence", user="ana", online=False)
    stream.expect("location", user="ben", ended=True)
    wait_until(lambda: not broker.retained("live/vans/+/+/#"), "the broker to forget both")


def test_a_read_refuses_a_parameter_that_it_does_not_know(broker, start_gateway):
    client = WebClient(start_gateway(vans()))
    for path in ("", "/positions", "/users/ana", "/events"):
        answer = client.request("GET", f"{path}?near=1,2")
        assert (answer.status_code, answer.json()["code"]) == (400, "invalid") and "'near'" in answer.json()["error"]
    assert client.request("GET", "?_=1767225600").ok

    place = client.listen().expect("snapshot").id
    broker.publish("live/vans/like/van12")
    client.gateway.settle()
    assert [event.name for event in client.listen(f"?lastEventId={place}").rest()] == ["like"]

"""Who may read and write what on the Pusher door: secrets, guests, followers and sockets' likes."""

import json

import pytest
import requests
from pusher.errors import PusherBadAuth

from harness import PATIENCE, wait_until
from harness.pusher_app import PusherApp
from harness.stream import lobby, totals_reach

PROXIED = {"X-Forwarded-For": "192.0.2.1"}
PRIVATE_LIKES = {"likes": "private-likes"}


def post(gateway, path, browser=requests, headers=None, **form):
    return browser.post(gateway.url + path, data=form, headers=headers, timeout=PATIENCE)


def enter_as_guest(gateway, phone, app):
    signed = post(gateway, "/pusher/auth/presence", phone, socket_id=app.socket_id, channel_name="presence-chat")
    app.send("pusher:subscribe", {"channel": "presence-chat", **signed.json()})


def guest_app(gateway, name):
    with requests.Session() as phone:
        user = post(gateway, "/users", phone, name=name).json()["currentUser"]["id"]
        app = gateway.pusher_app()
        enter_as_guest(gateway, phone, app)
    app.expect("pusher_internal:subscription_succeeded")
    return app, user


def test_adding_a_secret_closes_nothing_and_removing_one_ends_what_it_admitted(start_gateway):
    gateway = start_gateway({"pusher": {"secret": "old"}})
    subscriber, user, public = gateway.pusher_app("private-a"), gateway.pusher_app(), gateway.pusher_app("likes")
    user.sign_in("ana")
    gateway.reload({"pusher": {"secret": ["new", "old"]}})
    newcomer = gateway.pusher_app("private-a")
    for secret in ("new", "old"):
        gateway.pusher_server(secret=secret).trigger("private-a", secret, {})
        subscriber.expect(secret)
    assert user.rest() == []

    gateway.reload({"pusher": {"secret": ["new"]}})
    assert subscriber.expect_close() == user.expect_close() == 4200
    with pytest.raises(PusherBadAuth):
        gateway.pusher_server(secret="old").trigger("private-a", "late", {})
    gateway.pusher_server().trigger(["private-a", "likes"], "after", {})
    newcomer.expect("after")
    public.expect("after")


def test_a_guest_keeps_their_stored_id_cookie_and_ban_through_a_change_of_secret(broker, start_gateway):
    stored = {"id": "0a1b2c3d-0000-0000-000000000000", "name": "troll"}
    broker.publish(f"live/_doors/pusher/presence-chat/guests/{stored['id']}", stored, retain=True)
    gateway = start_gateway({"pusher": {"secret": "old"}})
    with requests.Session() as troll, requests.Session() as phone:
        assert post(gateway, "/users", troll, name="troll").json()["currentUser"] == stored
        ana = post(gateway, "/users", phone, name="ana").json()["currentUser"]
        broker.publish(f"live/lobby/ban/{stored['id']}", "ban", retain=True)
        gateway.configure({"pusher": {"secret": "new"}})
        gateway.restart()

        assert post(gateway, "/users", name="troll").status_code == 403
        app = gateway.pusher_app()
        enter_as_guest(gateway, troll, app)
        assert "banned" in app.expect("pusher:subscription_error").data["error"]
        enter_as_guest(gateway, phone, app)
        assert app.expect("pusher_internal:subscription_succeeded").data["presence"]["ids"] == [ana["id"]]


def test_turning_guests_off_ends_their_sockets_alone(gateway):
    guest, user = guest_app(gateway, "ana")
    member = gateway.pusher_app()
    member.join("ben")
    gateway.reload({"pusher": {"guests": False}})
    assert guest.expect_close() == 4200
    member.expect("pusher_internal:member_removed", {"user_id": user})


def test_the_public_secret_proves_nothing_through_a_proxy(gateway, scope):
    server = gateway.pusher_server()
    app = PusherApp(f"ws://127.0.0.1:{gateway.port}/app/demo-key?protocol=7", server, print, headers=PROXIED)
    scope.callback(app.close)
    app.send("pusher:subscribe", {"channel": "private-a", **server.authenticate("private-a", app.socket_id)})
    assert "public" in app.expect("pusher:error").data["message"]
    app.send("pusher:signin", server.authenticate_user(app.socket_id, {"id": "ana"}))
    assert "public" in app.expect("pusher:error").data["message"]

    url = server._pusher_client.channels_info.make_request().url
    assert requests.get(url, timeout=PATIENCE).status_code == 200
    assert requests.get(url, headers=PROXIED, timeout=PATIENCE).status_code == 401
    with requests.Session() as phone:
        post(gateway, "/users", phone, name="ana")
        form = {"socket_id": "1.2", "channel_name": "presence-chat"}
        assert post(gateway, "/pusher/auth/presence", phone, PROXIED, **form).status_code == 401


@pytest.mark.parametrize(("keys", "added"), [({}, {}), ({"show": "eta", "zones": "*-881"}, {"eta": 7})])
def test_a_follower_gets_the_position_and_what_the_room_shows(broker, start_gateway, keys, added):
    zones = {name: {"lat": 1, "lon": 2, "radius": 80} for name in ("order-881", "order-882")}
    gateway = start_gateway(lobby(zones=zones, pusher={"location": "private-van-{user}"} | keys))
    early, crossings = gateway.pusher_app("private-van-12"), broker.watch("live/lobby/zone/#")
    fix = {"lat": 1, "lon": 2, "speed": 3}
    broker.publish("live/lobby/location/12", fix | {"eta": 7, "phone": "555", "info": {"home": "x"}}, retain=True)
    early.expect("client-location", fix | added)
    gateway.pusher_app("private-van-12").expect("client-location", fix | added)
    crossings.expect("live/lobby/zone/order-882/12")
    assert [event.data["zone"] for event in early.rest()] == (["order-881"] if keys else [])


def test_a_guest_cannot_use_up_a_members_rate(start_gateway):
    gateway = start_gateway(lobby(reactions={"per_user": 1}))
    ana = gateway.socketio_app("ana")
    wait_until(lambda: post(gateway, "/like", uuid="ana").status_code == 429, "the guest's rate to be reached")
    assert ana.call("like") == {"ok": True}


def test_a_guest_sends_little_and_under_their_own_name(gateway, watcher):
    guest, user = guest_app(gateway, "ana")
    member = gateway.pusher_app()
    member.join("ben")
    for event in ("client-reaction", "client-chat"):
        guest.send(event, {"emoji": "🎉", "text": "x" * 1024}, "presence-chat")
        assert "guest_payload_size" in guest.expect("pusher:error").data["message"]
    assert post(gateway, "/like", uuid="a", text="x" * 1024).status_code == 413

    guest.send("client-reaction", {"emoji": "🎉", "Name": "Host", "info": {"role": "host"}, "x": 1}, "presence-chat")
    member.expect("client-reaction", {"emoji": "🎉", "Name": "ana", "x": 1}, user_id=user)
    assert watcher.expect(f"live/lobby/reaction/{user}").properties["guest"] == "true"
    member.send("client-chat", "x" * 2000, "presence-chat")
    guest.expect("client-chat")


def test_many_phones_at_one_address_each_count_up_to_the_rate_of_the_address(start_gateway):
    gateway = start_gateway(lobby(totals=True, reactions={"per_user": 5}))
    assert {post(gateway, "/like", uuid=f"phone{number}").status_code for number in range(300)} == {200}
    assert totals_reach(gateway, 300)["likes"] == 300
    gateway.reload(lobby(reactions={"per_address": 1}))
    answers = [post(gateway, "/like", uuid=f"phone{number}") for number in range(20)]
    assert {(answer.status_code, answer.headers.get("Retry-After")) for answer in answers} == {(200, None), (429, "1")}


def test_a_socket_likes_and_reacts_on_a_private_likes_channel(start_gateway, watcher):
    gateway = start_gateway(lobby(totals=True, reactions={"per_user": 2, "allow": ["🎉"]}, pusher=PRIVATE_LIKES))
    viewer, ana = gateway.pusher_app("private-likes"), gateway.pusher_app("private-likes")
    ana.sign_in("ana")
    ana.send("client-like", {"uuid": "host", "name": "Host"}, "private-likes")
    for event in ("like", "client-like"):
        viewer.expect(event, {"uuid": "ana"}, channel="private-likes")
    ana.send("client-reaction", {"emoji": "🎉"}, "private-likes")
    viewer.expect("client-reaction", {"emoji": "🎉"}, channel="private-likes")
    watcher.expect("live/lobby/reaction/ana", emoji="🎉")
    assert [event for event in ana.rest() if event.name != "stats"] == []
    for data in ({"emoji": "spam"}, {"type": "spam"}):
        ana.send("client-reaction", data, "private-likes")
        assert "not among" in ana.expect("pusher:error").data["message"]

    for _ in range(5):
        gateway.pusher_app("private-likes").send("client-like", json.dumps([1]), "private-likes")
    assert totals_reach(gateway, 6)["likes"] == 6
    for _ in range(20):
        viewer.send("client-like", {}, "private-likes")
    assert "a user may send 2" in viewer.expect("pusher:error").data["message"]


def test_a_batch_says_which_events_were_dropped(broker, gateway):
    broker.publish("live/lobby/ban/troll", "mute", retain=True)
    gateway.settle()
    batch = [{"channel": "likes", "name": "like", "data": {"uuid": user}} for user in ("ana", "troll")]
    assert [item["index"] for item in gateway.pusher_server().trigger_batch(batch)["dropped"]] == [1]


def test_the_presence_channel_is_told_when_a_position_ends_and_no_member_can_say_so(broker, gateway):
    ana = gateway.pusher_app()
    ana.join("ana")
    broker.publish("live/lobby/location/van", {"lat": 1, "lon": 2, "ttl": 1})
    ana.expect("client-location-ended", {"user_id": "van"}, channel="presence-chat", user_id="van")
    ana.send("client-location-ended", {"user_id": "van"}, "presence-chat")
    assert "only the gateway" in ana.expect("pusher:error").data["message"]

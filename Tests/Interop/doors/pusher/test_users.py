"""Signing in, and what it allows: messages to a user, watchlists and termination."""

import hmac

import pytest

WATCHLISTS = {"pusher": {"watchlists": True}}


def expect_watchlist(app, **changes):
    events = [{"name": name, "user_ids": users} for name, users in changes.items()]
    app.expect("pusher_internal:watchlist_events", {"events": events}, channel=None)


def test_a_message_reaches_each_socket_of_its_user_and_mqtt(start_gateway, watcher):
    first, second = start_gateway(), start_gateway()
    phone, laptop, ben = first.pusher_app(), second.pusher_app(), second.pusher_app()
    for app, user in ((phone, "ana"), (laptop, "ana"), (ben, "ben")):
        app.sign_in(user)
    first.pusher_server().send_to_user("ana", "note", "hello")
    watcher.expect("live/_doors/pusher/%23server-to-user-ana/event/note", "hello")
    phone.expect("note", "hello", channel="#server-to-user-ana")
    laptop.expect("note", "hello")
    assert ben.rest() == []


def test_mqtt_reaches_a_user_whose_id_is_no_channel_name(gateway, watcher):
    app = gateway.pusher_app()
    # Python's SDK refuses to sign for this id.
    user_data = '{"id":"auth0|é/1"}'
    digest = hmac.new(b"demo-secret", f"{app.socket_id}::user::{user_data}".encode(), "sha256").hexdigest()
    app.send("pusher:signin", {"auth": f"demo-key:{digest}", "user_data": user_data})
    app.subscribe("#server-to-user-auth0|é/1")
    watcher.publish("live/_doors/pusher/%23server-to-user-auth0|é%2F1/event/note", ' {"n": 1.50} ')
    assert app.expect("note").frame["data"] == ' {"n": 1.50} '


def test_a_users_channel_is_for_that_user_to_hear(gateway):
    app = gateway.pusher_app()
    app.send("pusher:subscribe", {"channel": "#server-to-user-ana", "auth": ""})
    assert "sign in" in app.expect("pusher:error").data["message"]
    app.sign_in("ben")
    app.send("pusher:subscribe", {"channel": "#server-to-user-ana", "auth": ""})
    assert "sign in" in app.expect("pusher:error").data["message"]
    app.send("client-note", {}, "#server-to-user-ben")
    assert "private or presence" in app.expect("pusher:error").data["message"]


def test_a_refused_sign_in_leaves_the_socket_as_it_was(gateway):
    app = gateway.pusher_app()
    app.sign_in("ana")
    for secret, cause in (("another", "HMAC"), ("demo-secret", "another user")):
        app.send("pusher:signin", gateway.pusher_server(secret=secret).authenticate_user(app.socket_id, {"id": "ben"}))
        error = app.expect("pusher:error").data
        assert error["code"] is None and cause in error["message"]
    gateway.pusher_server().send_to_user("ana", "note", "hello")
    app.expect("note")


def test_presence_takes_its_member_from_the_sign_in(gateway):
    app = gateway.pusher_app()
    app.sign_in("ana", user_info={"name": "Ana"})
    assert app.subscribe("presence-chat")["presence"]["hash"] == {"ana": {"name": "Ana"}}
    assert app.join("alias", "presence-other").keys() == {"alias"}


def test_a_watchlist_follows_first_and_last_sockets_on_every_gateway(start_gateway):
    first, second = start_gateway(WATCHLISTS), start_gateway(WATCHLISTS)
    ana, phone, laptop, cy = first.pusher_app(), first.pusher_app(), second.pusher_app(), second.pusher_app()
    phone.sign_in("ben")
    ana.sign_in("ana", watchlist=["ben", "cy"])
    expect_watchlist(ana, online=["ben"], offline=["cy"])
    laptop.sign_in("ben")
    cy.sign_in("cy")
    expect_watchlist(ana, online=["cy"])
    phone.close()
    assert ana.rest() == []
    second.kill()
    expect_watchlist(ana, offline=["ben"])
    expect_watchlist(ana, offline=["cy"])


def test_turning_watchlists_on_counts_those_who_are_signed_in(gateway):
    gateway.pusher_app().sign_in("ben")
    gateway.reload(WATCHLISTS)
    ana = gateway.pusher_app()
    ana.sign_in("ana", watchlist=["ben"])
    expect_watchlist(ana, online=["ben"])


def test_turning_watchlists_off_tells_no_more_and_leaves_nobody_online(start_gateway):
    gateway = start_gateway(WATCHLISTS)
    ana, ben = gateway.pusher_app(), gateway.pusher_app()
    ben.sign_in("ben")
    ana.sign_in("ana", watchlist=["ben"])
    expect_watchlist(ana, online=["ben"])
    gateway.reload({"pusher": {"watchlists": False}})
    ben.close()
    assert ana.rest() == []
    gateway.reload(WATCHLISTS)
    cy = gateway.pusher_app()
    cy.sign_in("cy", watchlist=["ben"])
    expect_watchlist(cy, offline=["ben"])


def test_a_long_watchlist_is_cut_with_4302(start_gateway):
    app = start_gateway(WATCHLISTS).pusher_app()
    users = [f"user{number}" for number in range(101)]
    app.sign_in("ana", watchlist=users)
    assert app.expect("pusher:error").data["code"] == 4302
    expect_watchlist(app, offline=users[:100])


def test_termination_closes_signed_in_sockets_everywhere_and_no_mere_member(start_gateway, watcher):
    first, second = start_gateway(), start_gateway()
    phone, laptop, member = first.pusher_app(), second.pusher_app(), first.pusher_app()
    phone.sign_in("ana")
    laptop.sign_in("ana")
    member.join("ana")
    watcher.publish("live/_doors/pusher/%23user-ana/event/terminat")
    assert "'terminate'" in watcher.expect("live/_errors").json["reason"]
    watcher.publish("live/_doors/pusher/%23user-ana/event/terminate")
    assert (phone.expect_close(), laptop.expect_close()) == (4009, 4009)
    assert member.rest() == []
    first.pusher_app().sign_in("ana")


@pytest.mark.timed
@pytest.mark.parametrize("proof", [lambda app: app.sign_in("ana"), lambda app: app.subscribe("private-a")])
def test_a_socket_that_shows_no_signature_in_time_is_closed(start_gateway, proof):
    gateway = start_gateway({"pusher": {"authorization_timeout": 1}})
    known = gateway.pusher_app()
    proof(known)
    assert gateway.pusher_app("likes").expect_close() == 4009
    assert known.rest() == []

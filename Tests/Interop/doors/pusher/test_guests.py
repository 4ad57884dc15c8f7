"""The routes that stand in for the tutorials' backends."""

import json

import requests

from harness import PATIENCE, wait_until


def log_in(gateway, name, browser=requests):
    return browser.post(f"{gateway.url}/users", data={"name": name}, timeout=PATIENCE).json()


def authorize(gateway, browser=requests, headers=None, **changes):
    form = {"socket_id": "1.2", "channel_name": "presence-chat", **changes}
    return browser.post(f"{gateway.url}/pusher/auth/presence", data=form, headers=headers, timeout=PATIENCE)


def signed_name(response):
    return json.loads(response.json()["channel_data"])["user_info"]["name"]


def test_guests_and_their_cookies_survive_a_restart(gateway):
    with requests.Session() as phone:
        ana = log_in(gateway, "ana", phone)["currentUser"]
        gateway.restart()
        assert log_in(gateway, "ben")["users"][ana["id"]] == ana
        assert signed_name(authorize(gateway, phone)) == "ana"


def test_two_gateways_agree_on_a_guest(start_gateway):
    assert log_in(start_gateway(), "zoë b") == log_in(start_gateway(), "zoë b")


def test_without_a_cookie_the_last_login_from_the_address_counts_but_not_through_a_proxy(gateway):
    assert authorize(gateway).status_code == 403
    log_in(gateway, "ana")
    log_in(gateway, "ben")
    assert signed_name(authorize(gateway)) == "ben"
    assert authorize(gateway, headers={"X-Forwarded-For": "192.0.2.1"}).status_code == 403


def test_only_the_guest_rooms_channel_is_signed_for(gateway):
    log_in(gateway, "ana")
    assert authorize(gateway, channel_name="presence-staff").status_code == 403
    assert authorize(gateway, socket_id="1.2:private-staff").status_code == 400


def test_a_like_may_be_json_and_needs_a_uuid(gateway, watcher):
    assert requests.post(f"{gateway.url}/like", json={"uuid": 7}, timeout=PATIENCE).json() == {"success": 200}
    watcher.expect("live/lobby/like/7", user="7")
    refusal = requests.post(f"{gateway.url}/like", timeout=PATIENCE)
    assert refusal.status_code == 400 and "uuid" in refusal.text


def test_the_routes_are_off_unless_asked_for(start_gateway):
    gateway = start_gateway({"pusher": {"guests": None}})
    for path in ("/like", "/users", "/pusher/auth/presence"):
        assert requests.post(gateway.url + path, data={"uuid": "a", "name": "a"}, timeout=PATIENCE).status_code == 404


def test_a_login_restores_a_guest_whom_the_broker_has_lost(broker, gateway):
    ana = log_in(gateway, "ana")["currentUser"]
    gateway.settle()
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss the broker")
    broker.start()
    gateway.wait_until_ready()
    log_in(gateway, "ana")
    gateway.settle()
    assert [record.json for record in broker.retained("live/_doors/pusher/+/guests/+").values()] == [ana]


def test_a_reload_changes_how_many_are_listed(start_gateway):
    gateway = start_gateway({"limits": {"guests": 1}})
    gateway.reload({"limits": {"guests": 2}})
    for name in ("ana", "ben", "cy"):
        log_in(gateway, name)
        gateway.settle()
    assert {user["name"] for user in log_in(gateway, "ana")["users"].values()} == {"ana", "ben"}

"""Who may use the admin listener."""

import http.client
import json
import subprocess

import pytest
import requests
import websocket

from harness import Gateway
from harness.engineio_wire import close_frame
from harness.gateway import GANGWAY

LONG, OTHER = "a-token-of-some-length", "another-of-some-length"
PROXIED = {"X-Forwarded-For": "203.0.113.9"}


def status(gateway, path, **headers):
    return requests.get(gateway.admin_url + path, headers=headers, timeout=10, allow_redirects=False).status_code


def feed_status(gateway, **options):
    try:
        websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby", 10, **options).close()
    except websocket.WebSocketBadStatusException as refusal:
        return refusal.status_code
    return 101


def test_the_console_answers_only_to_its_own_names_and_page(start_gateway):
    gateway = start_gateway({"admin": {"hosts": ["ops.example"], "token": LONG}})
    bearer = {"Authorization": f"Bearer {LONG}"}
    hosts = ["localhost:1", "[::1]", "OPS.example:8443", "rebound.example", "127.0.0.1.rebound.example"]
    assert [status(gateway, "/", Host=host, **bearer) for host in hosts] == [200, 200, 200, 403, 403]
    origins = [gateway.admin_url, "http://elsewhere.example", "http://127.0.0.1:1", "null"]
    assert [feed_status(gateway, origin=origin, header=bearer) for origin in origins] == [101, 403, 403, 403]
    assert status(gateway, "/readyz", Host="gangway.internal") == 200


def test_a_token_guards_all_but_health(start_gateway):
    gateway = start_gateway({"admin": {"token": "sesame"}})
    assert [status(gateway, path) for path in ("/", "/metrics", "/?token=wrong", "/healthz")] == [401, 401, 401, 200]
    assert (feed_status(gateway), feed_status(gateway, cookie="gangway_admin=sesame")) == (401, 401)
    assert status(gateway, "/metrics", Authorization="Bearer sesame") == 200

    login = requests.get(gateway.admin_url + "/?token=sesame", timeout=10, allow_redirects=False)
    assert "sesame" not in login.headers["Set-Cookie"]
    assert feed_status(gateway, cookie=login.headers["Set-Cookie"].split(";")[0]) == 101


def test_the_watch_token_shows_the_room_and_allows_nothing(scope, start_gateway, broker, watcher):
    gateway = start_gateway({"admin": {"token": "sesame", "watch_token": "peek"}})
    assert [status(gateway, path, Authorization="Bearer peek") for path in ("/", "/metrics")] == [200, 401]
    login = requests.post(gateway.admin_url + "/login.html", {"token": "peek"}, timeout=10, allow_redirects=False)
    cookie = login.headers["Set-Cookie"].split(";")[0]
    assert status(gateway, "/metrics", Cookie=cookie) == 401

    feed = websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby", 10, cookie=cookie)
    scope.callback(feed.shutdown)
    feed.send(json.dumps({"signal": "like", "user": "spy", "payload": ""}))
    feed.send(json.dumps({"signal": "ban", "user": "spy", "payload": "ban"}))
    broker.publish("live/lobby/ban/troll", "mute", retain=True)
    broker.publish("live/lobby/location/misfit", "nan,nan")
    broker.publish("live/lobby/location/van12", "1,2")
    heard = ""
    while heard.count("for watching only") < 2 or '"forms"' not in heard or '"positions":1' not in heard:
        heard += feed.recv()
    assert "van12" in heard
    assert [word for word in (f':{broker.port}"', "troll", "misfit", "presence-chat", "sesame") if word in heard] == []
    gateway.settle()
    assert watcher.rest("live/lobby/+/spy") == []

    gateway.reload({"admin": {"watch_token": None}})
    assert feed_status(gateway, cookie=cookie) == 401


def test_watchers_leave_room_for_an_operator(scope, start_gateway):
    def connect(token):
        url = f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby"
        feed = websocket.create_connection(url, 10, header=[f"Authorization: Bearer {token}"])
        scope.callback(feed.shutdown)
        return feed

    gateway = start_gateway({"admin": {"token": "sesame", "watch_token": "peek"}})
    watchers = [connect("peek") for _ in range(15)]
    assert close_frame(watchers[-1]) == (1013, "14 consoles are open already")
    assert json.loads(connect("sesame").recv())["isWatching"] is False


@pytest.mark.parametrize(("token", "complaint"), [(None, "needs 'admin.token'"), ("peek", "is the same as")])
def test_a_watch_token_that_would_guard_nothing_is_an_error(broker, token, complaint):
    config = Gateway(broker, {"admin": {"token": token, "watch_token": "peek"}}).config_path
    result = subprocess.run([GANGWAY, "check", "-c", config], capture_output=True, text=True, timeout=10)
    assert (result.returncode, f"'admin.watch_token' {complaint}" in result.stderr) == (2, True)


@pytest.mark.parametrize("exposure", [{"listen": "http://0.0.0.0:6002"}, {"hosts": ["localhost", "ops.example"]}])
@pytest.mark.parametrize(
    ("more", "complaint"),
    [
        ({}, "'admin.token' is missing"),
        ({"token": []}, "'admin.token' is missing"),
        ({"token": "demo-secret"}, "'admin.token' is the public demo-secret"),
        ({"token": [LONG, "sesame"]}, "'admin.token' is shorter than 16 bytes"),
        ({"token": LONG, "watch_token": "peek"}, "'admin.watch_token' is shorter than 16 bytes"),
        ({"token": LONG}, ""),
        ({"console": False}, ""),
    ],
)
def test_a_console_that_others_reach_needs_a_good_token(broker, exposure, more, complaint):
    config = Gateway(broker, {"admin": exposure | more}).config_path
    result = subprocess.run([GANGWAY, "check", "-c", config], capture_output=True, text=True, timeout=10)
    assert (result.returncode, complaint in result.stderr) == (2 if complaint else 0, True)


def test_without_a_token_a_proxy_gets_only_health_and_metrics(gateway):
    paths = ["/", "/login.html", "/healthz", "/readyz", "/metrics"]
    assert [status(gateway, path, **PROXIED) for path in paths] == [403, 403, 200, 200, 200]
    assert (feed_status(gateway, header=PROXIED), feed_status(gateway)) == (403, 101)


@pytest.mark.parametrize("weak", ["demo-secret", "sesame"])
def test_a_token_that_could_be_guessed_works_only_for_a_direct_request(start_gateway, weak):
    gateway = start_gateway({"admin": {"token": [LONG, weak]}})
    login = requests.get(f"{gateway.admin_url}/?token={weak}", timeout=10, allow_redirects=False)
    for proof in ({"Authorization": f"Bearer {weak}"}, {"Cookie": login.headers["Set-Cookie"].split(";")[0]}):
        assert [status(gateway, "/metrics", **proof, **way) for way in ({}, PROXIED)] == [200, 401]
        assert [feed_status(gateway, header=proof | way) for way in ({}, PROXIED)] == [101, 401]
    assert [status(gateway, f"/?token={token}", **PROXIED) for token in (weak, LONG)] == [401, 303]


@pytest.mark.parametrize("key", ["token", "watch_token"])
def test_adding_a_token_closes_no_console_and_removing_one_closes_its_own(scope, start_gateway, broker, key):
    def connect(token):
        url = f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby"
        feed = websocket.create_connection(url, 10, header=[f"Authorization: Bearer {token}"])
        scope.callback(feed.shutdown)
        return feed

    def expect_to_hear(feed, user):
        broker.publish(f"live/lobby/presence/{user}", "online")
        while user not in (message := feed.recv()):
            assert message, "the console was closed"

    gateway = start_gateway({"admin": {"token": "sesame"} | {key: LONG}})
    old = connect(LONG)
    gateway.reload({"admin": {key: [OTHER, LONG]}})
    new = connect(OTHER)
    expect_to_hear(old, "van12")

    gateway.reload({"admin": {key: OTHER}})
    assert close_frame(old)[0] == 1001
    expect_to_hear(new, "van13")
    assert status(gateway, "/", Authorization=f"Bearer {LONG}") == 401


def test_the_console_can_be_turned_off(start_gateway):
    gateway = start_gateway({"admin": {"console": False}})
    assert (status(gateway, "/"), feed_status(gateway), status(gateway, "/metrics")) == (404, 404, 200)


def test_the_cookie_is_secure_behind_a_proxy_for_as_long_as_that_is_trusted(start_gateway):
    def is_secure():
        url, headers = f"{gateway.admin_url}/?token={LONG}", {"X-Forwarded-Proto": "https"}
        return "Secure" in requests.get(url, headers=headers, timeout=10, allow_redirects=False).headers["Set-Cookie"]

    gateway = start_gateway({"admin": {"token": LONG}, "trusted_proxies": ["127.0.0.1"]})
    assert is_secure()
    gateway.reload({"trusted_proxies": None})
    assert not is_secure()


def test_consoles_leave_room_for_health_checks(scope, gateway):
    for number in range(60):
        feed = websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby", 10)
        scope.callback(feed.shutdown)
        if number >= 16:
            assert close_frame(feed) == (1013, "16 consoles are open already")
            feed.shutdown()
    assert status(gateway, "/healthz") == 200


def test_a_connection_that_has_loaded_the_page_is_soon_taken_back(scope, gateway):
    browser = http.client.HTTPConnection("127.0.0.1", gateway.admin_port, timeout=5)
    scope.callback(browser.close)
    browser.request("GET", "/")
    assert browser.getresponse().read()
    assert browser.sock.recv(1) == b""

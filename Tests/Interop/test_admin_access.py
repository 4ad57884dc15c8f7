"""Who may use the admin listener."""

import http.client
import subprocess

import pytest
import requests
import websocket

from harness import Gateway
from harness.engineio_wire import close_frame
from harness.gateway import GANGWAY


def status(gateway, path, **headers):
    return requests.get(gateway.admin_url + path, headers=headers, timeout=10, allow_redirects=False).status_code


def feed_status(gateway, **options):
    try:
        websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby", 10, **options).close()
    except websocket.WebSocketBadStatusException as refusal:
        return refusal.status_code
    return 101


def test_the_console_answers_only_to_its_own_names_and_page(start_gateway):
    gateway = start_gateway({"admin": {"hosts": ["ops.example"]}})
    hosts = ["localhost:1", "[::1]", "OPS.example:8443", "rebound.example", "127.0.0.1.rebound.example"]
    assert [status(gateway, "/", Host=host) for host in hosts] == [200, 200, 200, 403, 403]
    origins = [gateway.admin_url, "http://elsewhere.example", "http://127.0.0.1:1", "null"]
    assert [feed_status(gateway, origin=origin) for origin in origins] == [101, 403, 403, 403]
    assert status(gateway, "/readyz", Host="gangway.internal") == 200


def test_a_token_guards_all_but_health(start_gateway):
    gateway = start_gateway({"admin": {"token": "sesame"}})
    assert [status(gateway, path) for path in ("/", "/metrics", "/?token=wrong", "/healthz")] == [401, 401, 401, 200]
    assert (feed_status(gateway), feed_status(gateway, cookie="gangway_admin=sesame")) == (401, 401)
    assert status(gateway, "/metrics", Authorization="Bearer sesame") == 200

    login = requests.get(gateway.admin_url + "/?token=sesame", timeout=10, allow_redirects=False)
    assert "sesame" not in login.headers["Set-Cookie"]
    assert feed_status(gateway, cookie=login.headers["Set-Cookie"].split(";")[0]) == 101


@pytest.mark.parametrize(("more", "exit_status"), [({}, 2), ({"token": "sesame"}, 0), ({"console": False}, 0)])
def test_off_loopback_the_console_needs_a_token(broker, more, exit_status):
    config = Gateway(broker, {"admin": {"listen": "http://0.0.0.0:6002", **more}}).config_path
    result = subprocess.run([GANGWAY, "check", "-c", config], capture_output=True, text=True, timeout=10)
    assert (result.returncode, "'admin.token' is missing" in result.stderr) == (exit_status, exit_status == 2)


def test_the_console_can_be_turned_off(start_gateway):
    gateway = start_gateway({"admin": {"console": False}})
    assert (status(gateway, "/"), feed_status(gateway), status(gateway, "/metrics")) == (404, 404, 200)


def test_the_cookie_is_secure_behind_a_proxy_for_as_long_as_that_is_trusted(start_gateway):
    def is_secure():
        url, headers = gateway.admin_url + "/?token=sesame", {"X-Forwarded-Proto": "https"}
        return "Secure" in requests.get(url, headers=headers, timeout=10, allow_redirects=False).headers["Set-Cookie"]

    gateway = start_gateway({"admin": {"token": "sesame"}, "trusted_proxies": ["127.0.0.1"]})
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

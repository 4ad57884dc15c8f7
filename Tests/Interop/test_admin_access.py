"""Who may use the admin listener."""

import subprocess

import pytest
import requests
import websocket

from harness import Gateway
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

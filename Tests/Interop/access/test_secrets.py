"""Which secrets prove something, and what changing them does."""

import subprocess
import time

import jwt
import pytest
import socketio

from harness import GANGWAY, PATIENCE, Gateway, SocketIOApp, wait_until
from harness.web import API_KEY, SECRET, WebClient, token, vans

SAMPLE = {"http": {"secret": "demo-secret", "api_key": "demo-secret"}, "rooms": {"vans": {"http": {}, "socketio": {}}}}
NOT_LOCAL = [
    {"X-Forwarded-For": "203.0.113.9"},
    {"Forwarded": "for=203.0.113.9"},
    {"X-Forwarded-Proto": "https"},
    {"Origin": "https://example.com"},
    {"Origin": "null"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Host": "example.com", "Origin": "http://example.com"},
]


def signed(secret, user="ana", seconds=600, **claims):
    return jwt.encode({"sub": user, "room": "vans", "exp": time.time() + seconds, **claims}, secret, "HS256")


def socket_with(gateway, credential, **options):
    return gateway.socketio_app(room="vans", auth={"token": credential}, **options)


def test_the_samples_secret_works_only_for_a_direct_request(start_gateway):
    gateway = start_gateway(SAMPLE)
    for credential in ("demo-secret", signed("demo-secret")):
        client = WebClient(gateway, credential)
        assert client.request("GET").status_code == 200
        for headers in NOT_LOCAL:
            answer = client.request("GET", headers=headers)
            assert (answer.status_code, answer.json()["code"]) == (401, "unauthorized"), headers
            assert "public" in answer.json()["error"]
    own_page = {"Origin": "http://localhost:8000"}
    assert WebClient(gateway, signed("demo-secret")).request("GET", headers=own_page).status_code == 200


def test_nor_does_it_let_a_socket_in_through_a_proxy(scope, start_gateway):
    gateway = start_gateway(SAMPLE)
    socket_with(gateway, signed("demo-secret"))
    app = SocketIOApp("/vans", lambda _: None)
    scope.callback(app.close)
    with pytest.raises(socketio.exceptions.ConnectionError):
        app.connect(gateway.url, auth={"token": signed("demo-secret")}, headers=NOT_LOCAL[0])
    assert "public" in app.expect("connect_error").data["message"]


def test_the_api_key_is_never_taken_from_a_page(start_gateway):
    config = vans()
    config["http"]["origins"] = ["https://example.com"]
    gateway = start_gateway(config)
    page = {"Origin": "https://example.com"}
    assert "never taken from a web page" in WebClient(gateway).request("GET", headers=page).json()["error"]
    assert WebClient(gateway, token("ana")).request("GET", headers=page).status_code == 200


@pytest.mark.parametrize("key", ["secret", "api_key"])
def test_a_short_secret_is_refused_off_loopback(broker, key):
    config = {"listen": ["http://0.0.0.0:6001"], "pusher": None, "socketio": None, "rooms": None, "outputs": None}
    gateway = Gateway(broker, config | {"http": {key: ["a" * 16, "b" * 15]}})
    result = subprocess.run([GANGWAY, "check", "-c", gateway.config_path], capture_output=True, text=True)
    assert result.returncode != 0
    assert all(words in result.stderr for words in (f"'http.{key}'", "could be guessed", "openssl rand"))
    assert "bbbb" not in result.stderr


def test_adding_a_secret_closes_nothing_and_removing_one_ends_what_it_admitted(broker, start_gateway):
    gateway = start_gateway(vans(socketio={}) | {"socketio": {"secret": SECRET}})
    old = [WebClient(gateway, credential).listen() for credential in (API_KEY, signed(SECRET))]
    old_socket = socket_with(gateway, signed(SECRET))
    forged, backend = WebClient(gateway, signed(SECRET, "host", seconds=3e7)), WebClient(gateway, "new-key")

    secrets = {"secret": ["new-secret", SECRET]}
    gateway.reload({"http": secrets | {"api_key": ["new-key", API_KEY]}, "socketio": secrets})
    new = [WebClient(gateway, credential).listen() for credential in ("new-key", signed("new-secret", "ben"))]
    new_socket = socket_with(gateway, signed("new-secret", "ben"))
    for stream in old + new:
        assert {event.name for event in stream.rest()} <= {"snapshot", "presence"}
    assert [event.name for event in old_socket.rest()] == ["join"]

    command = [GANGWAY, "token", "-c", gateway.config_path, "--door", "http", "--room", "vans", "--user", "cy"]
    assert jwt.decode(subprocess.check_output(command).strip(), "new-secret", ["HS256"])["sub"] == "cy"

    assert forged.post("/presence", "online").ok and forged.post("/location", "1,2").ok
    wait_until(lambda: backend.find("host").get("position"), "the forged position")
    gateway.reload({"http": {"secret": "new-secret", "api_key": "new-key"}, "socketio": {"secret": "new-secret"}})
    for stream in old:
        stream.expect("end", code="reconfigured")
    old_socket.expect("disconnect")
    wait_until(lambda: not backend.find("host") and not broker.retained("live/vans/+/host/#"), "the forgery to go")
    assert WebClient(gateway, signed(SECRET)).request("GET").status_code == 401
    broker.publish("live/vans/like/van12")
    for listener in [*new, new_socket]:
        listener.expect("like")


@pytest.mark.parametrize("transport", ["websocket", "polling"])
def test_a_socket_ends_at_exp_and_its_client_returns_unnoticed(scope, broker, start_gateway, transport):
    gateway = start_gateway(vans(socketio={}, presence={"grace": "1m"}) | {"socketio": {"secret": SECRET}})
    observer = WebClient(gateway).listen()
    lifetimes, connections = [600, 1.5], []
    client = socketio.Client(reconnection_delay=0.1, handle_sigint=False)
    client.on("connect", lambda: connections.append(1), "/vans")
    scope.callback(client.shutdown)
    client.connect(
        gateway.url,
        namespaces=["/vans"],
        transports=[transport],
        auth=lambda: {"token": signed(SECRET, seconds=lifetimes.pop())},
        wait_timeout=PATIENCE,
    )
    assert client.call("location", "1,2", "/vans", timeout=PATIENCE) == {"ok": True}
    wait_until(lambda: len(connections) == 2, "the client to come back with a fresh token")
    assert [event.name for event in observer.rest()] == ["snapshot", "presence", "location"]
    assert WebClient(gateway).find("ana")["position"]["lat"] == 1


def test_a_stream_that_ends_at_exp_has_the_grace(start_gateway):
    gateway = start_gateway(vans(presence={"grace": "1m"}))
    ana = WebClient(gateway, token("ana", seconds=2))
    stream = ana.listen("?present")
    stream.expect("snapshot")
    assert ana.post("/location", "1,2").ok
    stream.expect("end", code="token_expired")
    gateway.settle()
    found = WebClient(gateway).find("ana")
    assert found["online"] and found["position"]["lat"] == 1
    assert ana.request("GET").json()["code"] == "token_expired"


def test_a_clock_that_is_a_little_ahead_is_forgiven(start_gateway):
    gateway = start_gateway(vans())
    statuses = [
        WebClient(gateway, token("ana", nbf=start)).request("GET").status_code
        for start in (time.time() + 2, time.time() + 120, "soon")
    ]
    assert statuses == [200, 401, 401]
    critical = jwt.encode({"sub": "ana", "room": "vans", "exp": 4e9}, SECRET, "HS256", {"crit": ["x"], "x": 1})
    assert "crit" in WebClient(gateway, critical).request("GET").json()["error"]

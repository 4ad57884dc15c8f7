"""TLS listeners, and nginx in front of two gateways."""

import json
import socket
import ssl
import warnings

import pusher
import pytest
import requests
import socketio
import websocket
from requests.adapters import HTTPAdapter

from harness import Gateway
from harness.nginx import start_nginx
from harness.waiting import wait_until

TRANSPORTS = [["polling"], ["websocket"], ["polling", "websocket"]]


@pytest.fixture(autouse=True)
def trust(authority, monkeypatch):
    for variable in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "WEBSOCKET_CLIENT_CA_BUNDLE"):
        monkeypatch.setenv(variable, authority.cert)


@pytest.fixture
def secure(broker, authority):
    gateway = Gateway(broker)
    gateway.url, identity = f"https://127.0.0.1:{gateway.port}", authority.server()
    gateway.configure({"listen": [{"url": gateway.url, "cert": identity.cert, "key": identity.key}]})
    return gateway.start()


@pytest.fixture
def proxied(authority, start_gateway):
    """Two gateways behind the shipped nginx.conf. Both have the proxy's address as their `url`."""
    config = {"trusted_proxies": ["127.0.0.1/32"], "pusher": {"secret": "a-secret-of-our-own"}}
    gateways = [start_gateway(config) for _ in range(2)]
    port = start_nginx(gateways, authority.server())
    for gateway in gateways:
        gateway.url, gateway.port = f"https://127.0.0.1:{port}", port
    return gateways


def session_from(address):
    """An HTTP session whose connections come from another loopback address."""
    adapter = HTTPAdapter()
    adapter.init_poolmanager(1, 4, source_address=(address, 0))
    session = requests.Session()
    session.mount("https://", adapter)
    return session


def like_through_pusher(gateway, authority):
    app = websocket.create_connection(f"wss://127.0.0.1:{gateway.port}/app/demo-key?protocol=7", timeout=10)
    app.send(json.dumps({"event": "pusher:subscribe", "data": {"channel": "likes"}}))
    assert [json.loads(app.recv())["event"] for _ in range(2)][1] == "pusher_internal:subscription_succeeded"
    credentials = {key: gateway.config["pusher"][key] for key in ("app_id", "key", "secret")}
    backend = pusher.Pusher(**credentials, host="127.0.0.1", port=gateway.port, ssl=True, verify=authority.cert)
    backend._pusher_client.http.options["verify"] = authority.cert
    # Larger than a TLS record.
    backend.trigger("likes", "like", {"uuid": "ana", "note": "x" * 20_000})
    frame = json.loads(app.recv())
    app.close()
    return json.loads(frame["data"])


def test_pusher_works_over_tls(secure, authority):
    assert like_through_pusher(secure, authority) == {"uuid": "ana", "note": "x" * 20_000}


@pytest.mark.parametrize("transports", TRANSPORTS)
def test_socketio_works_over_tls(secure, watcher, transports):
    app = secure.socketio_app("ana", transports=transports)
    app.emit("reaction", "🎉")
    watcher.expect("live/lobby/reaction/ana", emoji="🎉")
    watcher.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})
    assert app.client.transport() == transports[-1]


@pytest.mark.parametrize(("version", "name"), [("TLSv1_1", None), ("TLSv1_2", "TLSv1.2"), ("TLSv1_3", "TLSv1.3")])
def test_tls_starts_at_1_2(secure, version, name):
    context = ssl.create_default_context()
    context.set_ciphers("ALL:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore"):
        context.minimum_version = context.maximum_version = ssl.TLSVersion[version]
    with socket.create_connection(("127.0.0.1", secure.port)) as connection:
        if name is None:
            with pytest.raises(ssl.SSLError, match="ALERT_PROTOCOL_VERSION"):
                context.wrap_socket(connection, server_hostname="localhost")
        else:
            with context.wrap_socket(connection, server_hostname="localhost") as stream:
                assert stream.version() == name


def test_plain_http_on_a_tls_listener_harms_nobody(secure):
    with pytest.raises(requests.ConnectionError):
        requests.get(f"http://127.0.0.1:{secure.port}/", timeout=10)
    assert "Secure" in requests.post(secure.url + "/users", {"name": "ana"}, timeout=10).headers["Set-Cookie"]


def test_a_key_that_is_not_the_certificates_stops_the_start(broker, authority):
    gateway = Gateway(broker)
    listener = {"url": f"https://127.0.0.1:{gateway.port}", "cert": authority.server().cert}
    gateway.configure({"listen": [listener | {"key": authority.server().key}]})
    gateway.spawn()
    assert gateway.wait() != 0
    gateway.expect_log("cannot use the key")


def test_pusher_works_behind_nginx(proxied, authority):
    assert like_through_pusher(proxied[0], authority)["uuid"] == "ana"


def test_polling_clients_stick_to_their_gateway_behind_nginx(proxied, broker):
    apps = []
    for number in range(2, 22):
        client = socketio.SimpleClient(http_session=session_from(f"127.0.0.{number}"), handle_sigint=False)
        client.connect(proxied[0].url, transports=["polling"])
        # A plain disconnect waits for the held poll, which lasts until a ping if the client drops its close packet.
        broker.scope.callback(client.client.eio.disconnect, abort=True)
        apps.append(client)

    broker.publish("live/lobby/like/van12")

    for app in apps:
        assert next(event for event in iter(lambda app=app: app.receive(10), None) if event[0] != "join") == [
            "like",
            {"uuid": "van12"},
        ]
    assert sorted(gateway.metric("member_wills") for gateway in proxied)[0] > 0


def test_a_trusted_proxy_is_believed_and_what_a_client_claims_is_not(proxied):
    session = session_from("127.0.0.9")
    cookie = session.post(proxied[0].url + "/users", {"name": "ana"}).headers["Set-Cookie"]
    session.post(proxied[0].url + "/apps/1/events", headers={"X-Forwarded-For": "127.0.0.77"})

    assert "Secure" in cookie
    wait_until(lambda: any(gateway.log_lines("from 127.0.0.9:") for gateway in proxied), "the refusal to be logged")


def test_forwarding_headers_from_anyone_else_are_ignored(gateway):
    headers = {"X-Forwarded-For": "127.0.0.77", "X-Forwarded-Proto": "https"}
    cookie = requests.post(gateway.url + "/users", {"name": "ana"}, headers=headers, timeout=10).headers["Set-Cookie"]
    requests.post(gateway.url + "/apps/1/events", headers=headers, timeout=10)

    assert "Secure" not in cookie
    gateway.expect_log("from 127.0.0.1:")

"""No secret, token or signature reaches the log, even at the debug level."""

import json

import pytest
import requests
from pusher.http import Request

from harness import PATIENCE
from harness.engineio_wire import PollingSession, close_frame, open_websocket

PUSHER, SOCKETIO, PASSWORD = "pusher-s3cret", "socketio-s3cret", "broker-s3cret"


def use_pusher(gateway):
    """With right and wrong signatures. Gives the credentials that it sent."""
    app = gateway.pusher_app()
    for secret in (PUSHER, "another-s3cret"):
        server = gateway.pusher_server(secret=secret)
        auth = server.authenticate(f"private-{secret[0]}", app.socket_id)["auth"]
        app.send("pusher:subscribe", {"channel": f"private-{secret[0]}", "auth": auth})
        app.socket.send(f'{{"event":"pusher:subscribe","data":{{"auth":"{auth}"')
        yield auth.split(":")[1]
        for path in ("/apps/1/events", "/apps/2/events", "/apps/1/nothing"):
            request = Request(server._pusher_client, "POST", path, {"channel": "a", "name": "b", "data": "c"})
            requests.post(request.url, request.body, headers=request.headers, timeout=PATIENCE)
            yield request.query_params["auth_signature"]
    app.rest()
    cookie = requests.post(f"{gateway.url}/users", {"name": "ana"}, timeout=PATIENCE).cookies["gangway_guest"]
    requests.post(f"{gateway.url}/pusher/auth/presence", cookies={"gangway_guest": cookie}, timeout=PATIENCE)
    yield cookie


def use_socketio(gateway):
    """With tokens that are good, expired, for another room and in the wrong place."""
    good = gateway.socketio_token("ana")
    for token in (good, gateway.socketio_token("ana", exp=1), gateway.socketio_token("ana", "attic")):
        for query, packet in [
            (f"&token={token}", "40"),
            ("", "40" + json.dumps({"token": token})),
            ("", f'40{{"token":"{token}"'),
            ("", f"40/nowhere!?token={token},"),
        ]:
            socket = open_websocket(gateway, query)
            socket.send(packet)
            socket.send("malformed")
            close_frame(socket)
        requests.get(f"{gateway.url}/socket.io/?EIO=9&token={token}", timeout=PATIENCE)
        yield from token.split(".")
    session = PollingSession(gateway)
    session.enter()
    session.post("malformed")
    yield session.handshake["sid"]


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_no_secret_or_token_reaches_the_log(start_gateway, log_format):
    gateway = start_gateway(
        {
            "log": {"level": "debug", "format": log_format},
            "mqtt": {"username": "gangway", "password": PASSWORD},
            "pusher": {"secret": PUSHER},
            "socketio": {"secret": SOCKETIO},
        }
    )
    credentials = [PUSHER, SOCKETIO, PASSWORD, *use_pusher(gateway), *use_socketio(gateway)]
    published = gateway.admin("/metrics").text
    assert gateway.stop() == 0
    assert gateway.log_lines("debug.*invalid signature") and gateway.log_lines("refused entry")
    assert gateway.log_lines("left out") == []
    # A prefix, since the log shortens what it quotes.
    assert [text for text in credentials if text[:12] in gateway.log + published] == []

"""The production guide's three edits, on two gateways that are in use."""

import itertools
import re
import secrets
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jwt
import yaml

from harness import PATIENCE, wait_until
from harness.web import WebClient

GUIDE = (Path(__file__).parents[3] / "docs/guides/production.md").read_text()
ADD, SWAP, REMOVE = (yaml.safe_load(block)["http"] for block in re.findall(r"(?s)```yaml\n(.*?)```", GUIDE))


def settings(http):
    return {"http": http, "socketio": {"secret": http["secret"]}}


class Backend:
    """Posts likes to each gateway in turn, with whichever key it has, until it is stopped."""

    def __init__(self, name, gateways, key):
        self.name, self.gateways, self.key = name, gateways, key
        self.sent, self.failures = [], []
        self.stopped = threading.Event()

    def run(self):
        for number, gateway in zip(range(20_000), itertools.cycle(self.gateways)):
            if self.stopped.wait(0.01):
                return
            user = f"{self.name}-{number}"
            response = WebClient(gateway, self.key).post(f"/like/{user}")
            (self.sent if response.ok else self.failures).append(user)

    def await_more(self):
        wanted = len(self.sent) + len(self.failures) + 20
        wait_until(lambda: len(self.sent) + len(self.failures) >= wanted, "more likes")


def test_no_client_notices_a_new_secret_and_api_key(scope, start_gateway):
    values = {name: secrets.token_hex(32) for name in ("token", "token-2", "api", "api-2")}
    for name, value in values.items():
        (scope.directory / f"{name}.secret").write_text(value)
    before = {"secret": {"file": "token.secret"}, "api_key": {"file": "api.secret"}}
    gateways = [start_gateway(settings(before) | {"rooms": {"vans": {"http": {}, "socketio": {}}}}) for _ in range(2)]

    def token(user, secret):
        return jwt.encode({"sub": user, "room": "vans", "exp": time.time() + 600}, values[secret], "HS256")

    def connect_apps(secret):
        users = [(gateway, token(f"{secret}-{number}", secret)) for number, gateway in enumerate(gateways * 5)]
        streams = [WebClient(gateway, token).listen() for gateway, token in users]
        for stream in streams:
            stream.expect("snapshot")
        return streams, [gateway.socketio_app(room="vans", auth={"token": token}) for gateway, token in users]

    def edit(http):
        for gateway in gateways:
            gateway.reload(settings(http))
            assert gateway.metric("reload_failed") == 0
            for backend in backends:
                backend.await_more()

    def assert_undisturbed(apps, likes):
        streams, sockets = apps
        for stream in streams:
            events = stream.rest()
            assert {event.name for event in events} <= {"like", "presence"}
            assert likes <= {event.data["user"] for event in events}
        for socket in sockets:
            events = socket.rest()
            assert {event.name for event in events} <= {"like", "join", "disappear"}
            assert likes <= {event.data["uuid"] for event in events if event.name == "like"}

    def sent():
        return {user for backend in backends for user in list(backend.sent)}

    early = connect_apps("token")
    backends = [Backend(f"backend{number}", gateways, values["api"]) for number in range(3)]
    pool = scope.enter_context(ThreadPoolExecutor(len(backends)))
    runs = [pool.submit(backend.run) for backend in backends]
    for backend in backends:
        scope.callback(backend.stopped.set)

    edit(ADD)
    edit(SWAP)
    late = connect_apps("token-2")
    for backend in backends:
        backend.key = values["api-2"]
        backend.await_more()
    so_far = sent()
    assert_undisturbed(early, so_far)

    edit(REMOVE)
    for backend, run in zip(backends, runs, strict=True):
        backend.stopped.set()
        run.result(PATIENCE)
        assert backend.failures == []
    assert_undisturbed(late, sent() - so_far)

    # What the old secret admitted has ended with it.
    for stream, socket in zip(*early, strict=True):
        stream.expect("end")
        socket.expect("disconnect")
    for gateway, old in itertools.product(gateways, (values["api"], token("ana", "token"))):
        assert WebClient(gateway, old).request("GET").status_code == 401

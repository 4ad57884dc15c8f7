"""One client for each way in. None sends anything twice, so every repeat at an output is the gateway's."""

import random
import threading
from contextlib import suppress
from typing import Protocol

import requests
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from socketio.exceptions import SocketIOError

from harness import Broker, Gateway, SocketIOApp
from harness.watcher import Payload, encoded
from harness.web import API_KEY

from .deployment import answer_to
from .records import ROOM

TIMEOUT = 2.0
"""Seconds that a sender waits for an acknowledgement."""


class Sender(Protocol):
    def connect(self) -> bool:
        """Whether it can send now."""

    def send(self, user: str, signal: str, payload: Payload, *, retain: bool) -> bool:
        """Whether it was acknowledged."""

    def close(self) -> None: ...


class MQTTSender:
    def __init__(self, broker: Broker, topic: str) -> None:
        self._port = broker.port
        self._topic = topic
        self._client: Client | None = None
        self._answered = threading.Event()

    def connect(self) -> bool:
        if self._client and self._client.is_connected():
            return True
        self.close()
        client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        self._answered = answered = threading.Event()
        client.on_connect = client.on_publish = lambda *_: answered.set()
        try:
            client.connect("127.0.0.1", self._port)
        except OSError:
            return False
        client.loop_start()
        self._client = client
        return answered.wait(TIMEOUT)

    def send(self, user: str, signal: str, payload: Payload, *, retain: bool) -> bool:
        assert self._client
        self._answered.clear()
        self._client.publish(self._topic.format(user=user, signal=signal), encoded(payload), 1, retain)
        if self._answered.wait(TIMEOUT):
            return True
        # A late acknowledgement would be taken for that of the next message.
        self.close()
        return False

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
            self._client.loop_stop()
        self._client = None


class HTTPSender:
    """A backend behind a load balancer, which sends each request to any gateway that is ready."""

    def __init__(self, gateways: list[Gateway], chance: random.Random) -> None:
        self._gateways = gateways
        self._chance = chance
        self._gateway: Gateway | None = None

    def connect(self) -> bool:
        self._gateway = any_ready(self._gateways, self._chance)
        return self._gateway is not None

    def send(self, user: str, signal: str, payload: Payload, *, retain: bool) -> bool:
        assert self._gateway
        url = f"{self._gateway.url}/rooms/{ROOM}/{signal}/{user}"
        try:
            answer = requests.post(
                url, encoded(payload), headers={"Authorization": f"Bearer {API_KEY}"}, timeout=TIMEOUT
            )
        except requests.RequestException:
            return False
        assert answer.status_code in (200, 503), f"{url} answered {answer.status_code}: {answer.text}"
        return answer.ok

    def close(self) -> None:
        self._gateway = None


class SocketIOSender:
    """One user's app, with one connection in its life."""

    def __init__(self, gateway: Gateway, user: str) -> None:
        self._gateway = gateway
        self._user = user
        self._app = SocketIOApp(f"/{ROOM}", lambda _: None)
        self._app.client.eio.request_timeout = TIMEOUT

    def connect(self) -> bool:
        token = self._gateway.socketio_token(self._user, ROOM)
        with suppress(SocketIOError):
            self._app.connect(self._gateway.url, auth={"token": token}, transports=["websocket"])
        return bool(self._app.client.connected)

    def send(self, user: str, signal: str, payload: Payload, *, retain: bool) -> bool:
        try:
            answer = self._app.client.call(signal, payload, self._app.namespace, timeout=TIMEOUT)
        except SocketIOError:
            return False
        return bool(answer == {"ok": True})

    def close(self) -> None:
        self._app.close()


def any_ready(gateways: list[Gateway], chance: random.Random) -> Gateway | None:
    shuffled = chance.sample(gateways, len(gateways))
    return next((gateway for gateway in shuffled if answer_to(f"{gateway.admin_url}/readyz")), None)

"""Clients of the HTTP door."""

import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from typing import Any

import jwt
import requests
from sseclient import SSEClient

from .gateway import Gateway
from .inbox import Inbox
from .waiting import PATIENCE

API_KEY, SECRET = "backend-key", "token-secret"


def vans(http: dict[str, Any] | None = None, **room: Any) -> dict[str, Any]:
    """A configuration whose room `vans` has the HTTP door."""
    return {"http": {"secret": SECRET, "api_key": API_KEY}, "rooms": {"vans": {"http": http or {}, **room}}}


def token(user: str | None = None, *, room: str = "vans", seconds: float = 600, **claims: Any) -> str:
    subject = {"sub": user} if user else {}
    return jwt.encode({**subject, "room": room, "exp": time.time() + seconds, **claims}, SECRET, "HS256")


@dataclass(frozen=True)
class Event:
    name: str
    data: Any
    id: str | None


class WebClient:
    """Whoever holds one credential, or with `None` a guest. Paths follow `/rooms/vans`."""

    def __init__(self, gateway: Gateway, credential: str | None = API_KEY) -> None:
        self.gateway = gateway
        self.headers = {"Authorization": f"Bearer {credential}"} if credential else {}

    def request(self, method: str, path: str = "", **options: Any) -> requests.Response:
        headers = self.headers | options.pop("headers", {})
        url = f"{self.gateway.url}/rooms/vans{path}"
        return requests.request(method, url, headers=headers, timeout=PATIENCE, **options)

    def get(self, path: str = "") -> Any:
        """The JSON of an answer that must be 200."""
        response = self.request("GET", path)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path: str, payload: str = "") -> requests.Response:
        return self.request("POST", path, data=payload.encode())

    def find(self, user: str) -> Any:
        """Nothing for a stranger."""
        response = self.request("GET", f"/users/{user}")
        assert response.status_code in (200, 404), response.text
        return response.json() if response.ok else {}

    def listen(self, query: str = "", after: str | None = None) -> "EventStream":
        headers = self.headers | ({"Last-Event-ID": after} if after else {})
        return EventStream(self.gateway, f"/rooms/vans/events{query}", headers)


class EventStream:
    """One connection, read by sseclient-py. Its end is an event called `closed`."""

    def __init__(self, gateway: Gateway, path: str, headers: dict[str, str]) -> None:
        self.inbox = Inbox[Event]()
        self._gateway = gateway
        connection = HTTPConnection("127.0.0.1", gateway.port)
        connection.request("GET", path, headers=headers)
        self._socket = connection.sock
        self._response = connection.getresponse()
        assert self._response.status == 200, self._response.read()
        assert self._response.headers["Content-Type"] == "text/event-stream"
        gateway.scope.callback(self.close)
        threading.Thread(target=self._read, daemon=True).start()

    def expect(self, name: str, /, **fields: Any) -> Event:
        __tracebackhide__ = True
        return self.inbox.take(
            lambda event: event.name == name and all(event.data.get(key) == value for key, value in fields.items()),
            f"{name} {fields}",
        )

    def rest(self) -> list[Event]:
        """For a stream that is sent likes."""
        return self.inbox.rest(lambda fence: self._gateway.broker.publish(f"live/vans/like/{fence}"))

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _read(self) -> None:
        with suppress(OSError):
            for event in SSEClient(line for line in self._response).events():
                self.inbox.put(Event(event.event, json.loads(event.data), event.id))
        self.inbox.put(Event("closed", {}, None))

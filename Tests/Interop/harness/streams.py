"""A live-stream service, whose backend makes and ends its rooms."""

from typing import Any

import requests

from .broker import Broker
from .gateway import Gateway, merged
from .waiting import PATIENCE
from .web import API_KEY, SECRET, EventStream, token

TEMPLATE = {
    "managed": True,
    "totals": True,
    "pusher": {"likes": "private-likes-{room}", "presence": "presence-room-{room}"},
    "socketio": {"namespace": "/{room}"},
    "videosdk": {"room": "{room}"},
    "http": {},
}


def streams(template: dict[str, Any] | None = None, **changes: Any) -> dict[str, Any]:
    """A configuration in which every room but the lobby is managed, and has every door."""
    doors = {"http": {"secret": SECRET, "api_key": API_KEY}, "videosdk": {"secret": "demo-secret"}}
    return doors | {"rooms": {"{room}": merged(TEMPLATE, template or {})}, "outputs": []} | changes


class Service:
    """The backend, at one gateway."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway

    def request(self, method: str, path: str, credential: str | None = API_KEY, **options: Any) -> requests.Response:
        headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        return requests.request(method, self.gateway.url + path, headers=headers, timeout=4 * PATIENCE, **options)

    def call(self, method: str, path: str, **options: Any) -> Any:
        """The JSON of an answer that must be 200."""
        __tracebackhide__ = True
        response = self.request(method, path, **options)
        assert response.status_code == 200, response.text
        return response.json()

    def make(self, room: str, **settings: Any) -> None:
        self.call("PUT", f"/rooms/{room}", json=settings)

    def end(self, room: str) -> Any:
        return self.call("DELETE", f"/rooms/{room}")

    def has(self, room: str) -> bool:
        status = self.request("GET", f"/rooms/{room}").status_code
        assert status in (200, 404)
        return status == 200

    def viewer(self, room: str, user: str | None, query: str = "") -> EventStream:
        """A page that has been sent its snapshot. With no user it is a guest."""
        headers = {"Authorization": f"Bearer {token(user, room=room)}"} if user else {}
        stream = EventStream(self.gateway, f"/rooms/{room}/events{query}", headers)
        stream.expect("snapshot")
        return stream


def traces(broker: Broker, text: str) -> list[str]:
    """The retained topics that have this text in their name or their payload."""
    retained = broker.retained("#").items()
    return sorted(topic for topic, message in retained if text in topic or text.encode() in message.payload)

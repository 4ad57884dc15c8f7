import json
import threading
import time
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.parse import urlencode

import jwt
import websocket

from .gateway import Gateway
from .hang_up import hang_up
from .inbox import Inbox
from .waiting import PATIENCE

VIDEOSDK: dict[str, Any] = {
    "videosdk": {"secret": "demo-secret"},
    "rooms": {"lobby": {"videosdk": {"room": "lobby"}}, "{room}": {"videosdk": {"room": "{room}"}}},
}
"""The changes to the example configuration that open the door."""


def videosdk_token(secret: str = "demo-secret", algorithm: str = "HS256", **changes: Any) -> str:
    """`None` leaves a claim out."""
    claims = {"apikey": "key", "permissions": ["allow_join"], "exp": int(time.time()) + 600, **changes}
    return jwt.encode({name: value for name, value in claims.items() if value is not None}, secret, algorithm)


class ProtooApp:
    """The VideoSDK door's protocol on a plain WebSocket, so that a test sees every frame."""

    def __init__(self, gateway: Gateway, user: str, room: str = "lobby", token: str | None = None) -> None:
        self.inbox = Inbox[dict[str, Any]]()
        self.closes = Inbox[int]()
        self._gateway, self._room, self._ids = gateway, room, count(1)
        secret = videosdk_token(participantId=user) if token is None else token
        query = urlencode({"roomId": room, "peerId": user, "secret": secret})
        url = f"ws://127.0.0.1:{gateway.port}/?{query}"
        self.socket = websocket.create_connection(url, timeout=PATIENCE, subprotocols=["protoo"])
        self.socket.settimeout(None)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        gateway.scope.callback(self.drop)

    def request(self, method: str, **data: Any) -> dict[str, Any]:
        """The whole response."""
        number = next(self._ids)
        self.socket.send(json.dumps({"request": True, "id": number, "method": method, "data": data}))
        return self.inbox.take(lambda frame: frame.get("id") == number, f"the response to {method}")

    def join(self, *topics: str, **data: Any) -> "ProtooApp":
        assert self.request("join", **data)["ok"]
        for topic in topics:
            self.subscribe(topic)
        return self

    def subscribe(self, topic: str) -> list[str]:
        """The text of each message that the subscriber had missed."""
        return [message["message"] for message in self.request("pubsubSubscribe", topic=topic)["data"]["messages"]]

    def publish(self, topic: str, message: Any, payload: Any = None, **options: Any) -> dict[str, Any]:
        return self.request("pubsubPublish", topic=topic, message=message, payload=payload, options=options)

    def expect(self, method: str, **fields: Any) -> dict[str, Any]:
        """The data of a notification with those fields."""

        def matches(frame: dict[str, Any]) -> bool:
            return frame.get("method") == method and fields.items() <= frame["data"].items()

        return dict(self.inbox.take(matches, f"{method} {fields}")["data"])

    def messages(self) -> list[str]:
        """The text of each message not yet expected, up to all that the broker has received so far."""
        self.subscribe("fences")
        topic = self._gateway.topic(f"_doors/videosdk/{self._room}/event/fences")
        frames = self.inbox.rest(lambda fence: self._gateway.broker.publish(topic, fence))
        return [frame["data"]["message"] for frame in frames if frame.get("method") == "pubsubMessage"]

    def drop(self) -> None:
        hang_up(self.socket, self._reader)

    def _read(self) -> None:
        with suppress(OSError, websocket.WebSocketException):
            while (frame := self.socket.recv_frame()).opcode != websocket.ABNF.OPCODE_CLOSE:
                if frame.opcode == websocket.ABNF.OPCODE_TEXT:
                    self.inbox.put(json.loads(frame.data))
            self.closes.put(int.from_bytes(frame.data[:2]))

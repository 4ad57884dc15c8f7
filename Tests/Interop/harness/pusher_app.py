import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import ANY

import websocket

from .hang_up import hang_up
from .inbox import Inbox
from .waiting import PATIENCE

FENCE_CHANNEL = "fences"


@dataclass(frozen=True)
class PusherEvent:
    name: str
    data: Any
    """Parsed, where the frame has JSON in a string."""
    channel: str | None = None
    user_id: str | None = None
    frame: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)
    """As it came."""

    @classmethod
    def parse(cls, text: bytes) -> "PusherEvent":
        frame = json.loads(text)
        data = frame.get("data")
        with suppress(ValueError, TypeError):
            data = json.loads(data)
        return cls(frame["event"], data, frame.get("channel"), frame.get("user_id"), frame)


class PusherApp:
    """The Pusher protocol on a plain WebSocket, so that a test sees every frame. `server` signs for it."""

    def __init__(
        self, url: str, server: Any, trigger: Callable[[str, str], None], headers: dict[str, str] | None = None
    ) -> None:
        self.inbox = Inbox[PusherEvent]()
        self.pings = Inbox[bytes]()
        self._closes = Inbox[int | None]()
        self._server = server
        self._trigger = trigger
        self._hears_fences = False
        self.socket = websocket.create_connection(url, timeout=PATIENCE, header=headers or {})
        self.socket.settimeout(None)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        self.socket_id: str = self.expect("pusher:connection_established").data["socket_id"]

    def send(self, event: str, data: Any, channel: str | None = None) -> None:
        self.socket.send(json.dumps({"event": event, "data": data} | ({"channel": channel} if channel else {})))

    def subscribe(self, channel: str, member: dict[str, Any] | None = None) -> Any:
        """Signs if the channel needs it, and returns the data of the acknowledgement."""
        __tracebackhide__ = True
        signed = channel.startswith(("private-", "presence-"))
        auth = self._server.authenticate(channel, self.socket_id, member) if signed else {}
        self.send("pusher:subscribe", {"channel": channel, **auth})
        return self.expect("pusher_internal:subscription_succeeded", channel=channel).data

    def join(self, user: str, channel: str = "presence-chat", **info: Any) -> dict[str, Any]:
        """Subscribes to a presence channel, and returns the roster: each member's info by id."""
        __tracebackhide__ = True
        member = {"user_id": user, "user_info": {"name": user, **info}}
        return dict(self.subscribe(channel, member)["presence"]["hash"])

    def sign_in(self, user: str, **fields: Any) -> None:
        """Signs in and subscribes to the user's own channel, as pusher-js does."""
        __tracebackhide__ = True
        signed = self._server.authenticate_user(self.socket_id, {"id": user, **fields})
        self.send("pusher:signin", signed)
        self.expect("pusher:signin_success", {"user_data": signed["user_data"]})
        self.subscribe(f"#server-to-user-{user}")

    def unsubscribe(self, channel: str) -> None:
        self.send("pusher:unsubscribe", {"channel": channel})

    def expect(
        self, name: str, data: Any = ANY, *, channel: Any = ANY, user_id: Any = ANY, timeout: float = PATIENCE
    ) -> PusherEvent:
        __tracebackhide__ = True
        wanted = PusherEvent(name, data, channel, user_id)
        return self.inbox.take(lambda event: wanted == event, repr(wanted), timeout)

    def expect_close(self, timeout: float = PATIENCE) -> int | None:
        """The code of the gateway's close frame, or `None` if it just hung up."""
        __tracebackhide__ = True
        return self._closes.take(lambda _: True, "the socket to close", timeout)

    def rest(self) -> list[PusherEvent]:
        """Takes every event not yet expected, up to all that the broker has received so far."""
        if not self._hears_fences:
            self.subscribe(FENCE_CHANNEL)
            self._hears_fences = True
        return self.inbox.rest(lambda fence: self._trigger(FENCE_CHANNEL, fence))

    def close(self) -> None:
        with suppress(OSError, websocket.WebSocketException):
            self.socket.send_close()
        self.drop()

    def drop(self) -> None:
        """Hangs up without a close frame."""
        hang_up(self.socket, self._reader)

    def _read(self) -> None:
        code = None
        with suppress(OSError, websocket.WebSocketException):
            while True:
                frame = self.socket.recv_frame()
                if frame.opcode == websocket.ABNF.OPCODE_TEXT:
                    self.inbox.put(PusherEvent.parse(frame.data))
                elif frame.opcode == websocket.ABNF.OPCODE_PING:
                    self.pings.put(frame.data)
                    self.socket.pong(frame.data)
                elif frame.opcode == websocket.ABNF.OPCODE_CLOSE:
                    code = int.from_bytes(frame.data[:2]) or None
                    self.socket.send_close()
                    break
        self._closes.put(code)

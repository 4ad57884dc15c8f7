import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from unittest.mock import ANY

import socketio

from .inbox import Inbox
from .waiting import PATIENCE


@dataclass(frozen=True)
class SocketIOEvent:
    name: str
    data: Any = None
    """The one argument, or a list of them where there are several."""


class SocketIOApp:
    """A python-socketio client in one namespace. `disconnect` and `connect_error` arrive as events too."""

    def __init__(self, namespace: str, send_fence: Callable[[str], None]) -> None:
        self.inbox = Inbox[SocketIOEvent]()
        self.namespace = namespace
        self._send_fence = send_fence
        self.client = socketio.Client(reconnection=False, handle_sigint=False)
        self.client.on("*", self._received, namespace)
        self.client.on("disconnect", lambda *data: self._received("disconnect", *data), namespace)
        self.client.on("connect_error", lambda *data: self._received("connect_error", *data), namespace)

        # The library gives each message a thread of its own, which loses their order.
        trigger = self.client.eio._trigger_event
        self.client.eio._trigger_event = lambda *arguments, **_: trigger(*arguments, run_async=False)

    def connect(self, url: str, **options: Any) -> None:
        self.client.connect(url, namespaces=[self.namespace], wait_timeout=PATIENCE, **options)
        self.id: str = self.client.get_sid(self.namespace)

    def emit(self, event: str, data: Any = None) -> None:
        self.client.emit(event, data, self.namespace)

    def call(self, event: str, data: Any = None) -> Any:
        """Emits, and returns the acknowledgement."""
        return self.client.call(event, data, self.namespace, timeout=PATIENCE)

    def expect(self, name: str, data: Any = ANY, *, timeout: float = PATIENCE) -> SocketIOEvent:
        __tracebackhide__ = True
        wanted = SocketIOEvent(name, data)
        return self.inbox.take(lambda event: wanted == event, repr(wanted), timeout)

    def rest(self) -> list[SocketIOEvent]:
        """Takes every event not yet expected, up to all that the broker has received so far. The fence is a like."""
        return self.inbox.rest(self._send_fence)

    def close(self) -> None:
        # The library may drop its close packet, and would then wait for its held poll until the next ping.
        closing = threading.Thread(target=self.client.disconnect, daemon=True)
        closing.start()
        closing.join(1)

    def _received(self, name: str, *data: Any) -> None:
        self.inbox.put(SocketIOEvent(name, list(data) if len(data) > 1 else next(iter(data), None)))

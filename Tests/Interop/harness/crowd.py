"""Thousands of Pusher apps at the cost of one thread.

The N members of a room hear N² joins, so `Crowd.join` spreads them over rooms.
"""

import fcntl
import hmac
import json
import resource
import selectors
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from websocket import ABNF

from .gateway import Gateway
from .pusher_app import PusherEvent
from .waiting import PATIENCE, wait_until

# Few enough for any listen backlog.
BATCH = 100


class CrowdApp:
    """One raw socket. `events` holds all that it has heard, oldest first."""

    def __init__(self, port: int, credentials: dict[str, str]) -> None:
        self.events: list[PusherEvent] = []
        self.is_open = True
        self.user = self.room = self.channel = ""
        self._credentials = credentials
        self._unread = b""
        self._is_upgraded = False
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as low:
            # paho uses select(), so the descriptors below 1,024 are left for it.
            self.socket = socket.socket(fileno=fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, 1024))
        self.socket.settimeout(PATIENCE)
        self.socket.sendall(
            f"GET /app/{credentials['key']}?protocol=7 HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            "Upgrade: websocket\r\nConnection: Upgrade\r\n"
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n".encode()
        )

    def heard(self, name: str) -> list[PusherEvent]:
        return [event for event in self.events if event.name == name]

    def send(self, event: str, data: Any, channel: str | None = None) -> None:
        frame = {"event": event, "data": data} | ({"channel": channel} if channel else {})
        self._write(json.dumps(frame).encode(), ABNF.OPCODE_TEXT)

    def join(self, user: str, room: str) -> None:
        """Asks to join a room of the example configuration, and does not wait."""
        self.user, self.room = user, room
        self.channel = "presence-chat" if room == "lobby" else f"presence-room-{room}"
        member = json.dumps({"user_id": user, "user_info": {"name": user}})
        signed = f"{self.events[0].data['socket_id']}:{self.channel}:{member}"
        signature = hmac.new(self._credentials["secret"].encode(), signed.encode(), "sha256").hexdigest()
        auth = f"{self._credentials['key']}:{signature}"
        self.send("pusher:subscribe", {"channel": self.channel, "auth": auth, "channel_data": member})

    def drop(self) -> None:
        """Hangs up without a close frame."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def read(self) -> bool:
        """Takes what has arrived, and says whether more may come."""
        with suppress(OSError):
            if data := self.socket.recv(1 << 16):
                self._unread += data
                if not self._is_upgraded and b"\r\n\r\n" in self._unread:
                    head, self._unread = self._unread.split(b"\r\n\r\n", 1)
                    if not head.startswith(b"HTTP/1.1 101"):
                        return False
                    self._is_upgraded = True
                while self._is_upgraded and (frame := self._next_frame()):
                    opcode, payload = frame
                    if opcode == ABNF.OPCODE_CLOSE:
                        return False
                    if opcode == ABNF.OPCODE_PING:
                        self._write(payload, ABNF.OPCODE_PONG)
                    elif opcode == ABNF.OPCODE_TEXT:
                        self.events.append(PusherEvent.parse(payload))
                return True
        return False

    def _next_frame(self) -> tuple[int, bytes] | None:
        data = self._unread
        if len(data) < 2:
            return None
        start = {126: 4, 127: 10}.get(data[1], 2)
        end = start + (data[1] if start == 2 else int.from_bytes(data[2:start]))
        if len(data) < end:
            return None
        self._unread = data[end:]
        return data[0] & 0x0F, data[start:end]

    def _write(self, payload: bytes, opcode: int) -> None:
        self.socket.sendall(ABNF.create_frame(payload, opcode).format())


class Crowd:
    """Apps of one gateway, all read by one selector: `Crowd(gateway).join(2000)`."""

    def __init__(self, gateway: Gateway) -> None:
        _, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (ceiling, ceiling))
        self.apps: list[CrowdApp] = []
        self._gateway = gateway
        self._selector = selectors.DefaultSelector()
        self._is_over = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        gateway.scope.callback(self.close)

    def connect(self, count: int) -> list[CrowdApp]:
        """Adds apps that are connected and subscribed to nothing, and returns them."""
        first = len(self.apps)
        for start in range(0, count, BATCH):
            port, credentials = self._gateway.port, self._gateway.config["pusher"]
            batch = [CrowdApp(port, credentials) for _ in range(min(BATCH, count - start))]
            self.apps += batch
            for app in batch:
                self._selector.register(app.socket, selectors.EVENT_READ, app)
            self.expect("pusher:connection_established", batch)
        return self.apps[first:]

    def join(self, count: int, *, room_size: int = 10, prefix: str = "user") -> Self:
        """Adds the members `user0`, `user1`, … of `room0`, `room1`, …, and waits until all are in."""
        first = len(self.apps)
        apps = self.connect(count)
        for number, app in enumerate(apps, first):
            app.join(f"{prefix}{number}", f"room{number // room_size}")
        self.expect("pusher_internal:subscription_succeeded", apps)
        return self

    def locate(self) -> Self:
        """Gives every member a position, and does not wait."""
        for app in self.apps:
            app.send("client-location", {"lat": 52.3731, "lon": 4.8922}, app.channel)
        return self

    def heard(self, name: str) -> list[PusherEvent]:
        return [event for app in self.apps for event in app.heard(name)]

    def expect(self, name: str, apps: Sequence[CrowdApp] | None = None, timeout: float = PATIENCE) -> None:
        """Waits until every app, or each of `apps`, has heard an event of that name."""
        __tracebackhide__ = True
        waiting = list(self.apps if apps is None else apps)

        def all_have_heard() -> bool:
            while waiting and waiting[-1].heard(name):
                waiting.pop()
            return not waiting

        wait_until(all_have_heard, f"all of the crowd to hear {name}", timeout)

    @property
    def open_count(self) -> int:
        return sum(app.is_open for app in self.apps)

    def close(self) -> None:
        self._is_over = True
        self._reader.join()
        self._selector.close()
        for app in self.apps:
            app.socket.close()

    def _read(self) -> None:
        while not self._is_over:
            for key, _ in self._selector.select(0.05):
                if not key.data.read():
                    self._selector.unregister(key.fileobj)
                    key.data.socket.close()
                    key.data.is_open = False

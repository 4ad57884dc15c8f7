"""Where the outputs end: a backend, and a subscriber on each broker."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from harness import PATIENCE, Broker, Scope

from .clock import Clock
from .records import Arrival, Body


def bodies_in(payload: bytes, *, is_batch: bool = False) -> list[Body]:
    """What is not of the promised form is kept as text, which the oracle reports as invented."""
    # On a topic, that is the end of a position. It names no user, so there is nothing to check.
    if not payload:
        return []
    with suppress(ValueError):
        value = json.loads(payload)
        bodies = value if is_batch else [value]
        if isinstance(bodies, list) and all(isinstance(body, dict) for body in bodies):
            return bodies
    return [{"unreadable": payload.decode(errors="replace")}]


class Backend:
    """Takes posts, by path. Only a post that it answers with 200 has arrived."""

    def __init__(self, scope: Scope, clock: Clock) -> None:
        self._port = scope.port()
        self._clock = clock
        self._status: HTTPStatus | None = HTTPStatus.OK
        self.url = f"http://127.0.0.1:{self._port}"
        self.arrivals: dict[str, list[Arrival]] = {"/single": [], "/batch": []}
        self._listen()
        scope.callback(self._close)

    @contextmanager
    def failing(self) -> Iterator[None]:
        self._status = HTTPStatus.SERVICE_UNAVAILABLE
        yield
        self._status = HTTPStatus.OK

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Closes the port, and hangs up on a post that comes over an old connection."""
        self._status = None
        self._close()
        yield
        self._status = HTTPStatus.OK
        self._listen()

    def _take(self, path: str, payload: bytes) -> HTTPStatus | None:
        status = self._status
        if status is HTTPStatus.OK:
            bodies = bodies_in(payload, is_batch=path == "/batch")
            self.arrivals[path].extend([Arrival(self._clock.now, body) for body in bodies])
        return status

    def _listen(self) -> None:
        take = self._take

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def handle(self) -> None:
                with suppress(ConnectionError):
                    super().handle()

            def do_POST(self) -> None:
                length = int(self.headers.get("Content-Length", 0))
                payload = self.rfile.read(length)
                # A gateway may be killed in the middle of a post.
                status = take(self.path, payload) if payload and len(payload) == length else None
                if status is None:
                    self.close_connection = True
                    return
                self.send_response_only(status)
                self.send_header("Content-Length", "0")
                self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def _close(self) -> None:
        self._server.shutdown()
        self._server.server_close()


class Subscriber:
    """Takes messages, by topic. Its session is persistent, so a restart of the broker loses it nothing."""

    def __init__(self, broker: Broker, clock: Clock, *topics: str) -> None:
        self._clock = clock
        self.arrivals: dict[str, list[Arrival]] = defaultdict(list)
        subscribed = threading.Event()
        client = Client(CallbackAPIVersion.VERSION2, "chaos-subscriber", clean_session=False)
        client.on_message = self._received
        client.on_subscribe = lambda *_: subscribed.set()
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", broker.port)
        client.subscribe([(topic, 1) for topic in topics])
        client.loop_start()
        broker.scope.callback(client.loop_stop)
        broker.scope.callback(client.disconnect)
        assert subscribed.wait(PATIENCE), f"the broker did not acknowledge {topics}"

    def _received(self, _client: Client, _userdata: object, message: MQTTMessage) -> None:
        bodies = bodies_in(bytes(message.payload))
        self.arrivals[message.topic].extend([Arrival(self._clock.now, body) for body in bodies])

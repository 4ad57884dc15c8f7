"""VideoSDK's Socket Ingest API on loopback, as its documents and example describe it."""

import json
import secrets
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

from wsproto import ConnectionType, WSConnection, events

from .authority import Identity
from .http_server import serve_http
from .inbox import Inbox
from .scope import Scope


@dataclass(frozen=True)
class IngestCall:
    path: str
    token: str
    body: dict[str, Any]


class Ingest:
    """One socket. As a subscriber does, it gets its own messages back."""

    def __init__(self, connection: socket.socket, participant: dict[str, str]) -> None:
        self.participant = participant
        self.frames = Inbox[dict[str, Any]]()
        self.answers_pings = True
        self.pings = 0
        self._connection = connection
        self._protocol = WSConnection(ConnectionType.SERVER)
        self._lock = threading.Lock()

    def send(self, frame: dict[str, Any] | str) -> None:
        self._write(events.TextMessage(frame if isinstance(frame, str) else json.dumps(frame)))

    def say(self, sender: str, topic: str, message: str, name: str | None = None) -> None:
        data = {"message": message, "senderId": sender, "senderName": name or sender.title()}
        self.send({"event": "message", "topic": topic, "data": data})

    def announce(self, change: str, participant: str) -> None:
        self.send({"event": f"participant-{change}", "participant": {"id": participant, "name": participant.title()}})

    def drop(self) -> None:
        self._connection.shutdown(socket.SHUT_RDWR)

    def serve(self, path: str, headers: list[tuple[bytes, bytes]]) -> None:
        self._protocol.initiate_upgrade_connection(headers, path)
        with suppress(OSError):
            while True:
                for event in self._protocol.events():
                    self._handle(event)
                if not (data := self._connection.recv(65536)):
                    return
                self._protocol.receive_data(data)

    def _handle(self, event: events.Event) -> None:
        if isinstance(event, events.Request):
            self._write(events.AcceptConnection())
        elif isinstance(event, events.Ping) and self.answers_pings:
            self.pings += 1
            self._write(event.response())
        elif isinstance(event, events.TextMessage):
            frame = json.loads(event.data)
            if frame["event"] == "start":
                self.send({"event": "meeting-joined", "roomId": "abcd-efgh", "sessionId": "1"})
                self.send({"event": "participant-joined", "participant": self.participant})
            elif frame["event"] == "message":
                self.say(self.participant["id"], frame["topic"], frame["data"], self.participant["name"])
            self.frames.put(frame)

    def _write(self, event: events.Event) -> None:
        with self._lock:
            self._connection.sendall(self._protocol.send(event))


class HostedRoom:
    """Answers with `refusals` first. Each URL works once, and the first `expired` of them not at all."""

    def __init__(
        self, scope: Scope, *refusals: tuple[int, str], expired: int = 0, identity: Identity | None = None
    ) -> None:
        self.calls = Inbox[IngestCall]()
        self._sockets = Inbox[Ingest]()
        self._refusals, self._expired = list(refusals), expired
        self._unused: dict[str, dict[str, str]] = {}
        room = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.answer(*room._create(IngestCall(self.path, self.headers["Authorization"], body)))

            def do_GET(self) -> None:
                if not (participant := room._unused.pop(self.path, None)):
                    return self.answer(410, {"message": "expired"})
                ingest = Ingest(self.connection, participant)
                room._sockets.put(ingest)
                ingest.serve(self.path, [(key.encode(), value.encode()) for key, value in self.headers.items()])

            def answer(self, status: int, body: dict[str, Any]) -> None:
                self.send_response_only(status)
                self.send_header("Content-Length", str(len(json.dumps(body))))
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

        self.url = serve_http(scope, Handler, identity)
        self.socket_url = self.url.replace("http", "ws")

    def config(self, **settings: Any) -> dict[str, Any]:
        """A gateway's configuration, with the lobby relayed to this room."""
        relay = {"room": "abcd-efgh", "token": "the-token", **settings, "api_url": self.url}
        return {"rooms": {"lobby": {"videosdk": {"relay": {key: value for key, value in relay.items() if value}}}}}

    def next_ingest(self) -> Ingest:
        """Waits for a socket that has started and subscribed."""
        ingest = self._sockets.next()
        subscriptions = [{"event": "subscribe", "topic": topic} for topic in ("REACTION", "LOCATION")]
        assert [ingest.frames.next() for _ in range(3)] == [{"event": "start"}, *subscriptions]
        return ingest

    def _create(self, call: IngestCall) -> tuple[int, dict[str, Any]]:
        self.calls.put(call)
        if self._refusals:
            status, message = self._refusals.pop(0)
            return status, {"message": message}
        path = f"/ingest?ticket={secrets.token_hex(8)}"
        self._expired -= 1
        if self._expired < 0:
            self._unused[path] = call.body["participant"]
        return 200, {"data": {"wsUrl": self.socket_url + path, "callId": "1", "expiresIn": 90}}

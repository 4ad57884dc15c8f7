import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

import pusher

from .authority import Identity
from .gateway import EXAMPLE
from .http_server import serve_http
from .inbox import Inbox
from .scope import Scope


@dataclass(frozen=True)
class WebhookRequest:
    path: str
    headers: dict[str, str]
    events: list[dict[str, Any]] | None
    """`None` if the official SDK rejects the request."""


class WebhookReceiver:
    """An app's backend. It answers with `statuses` and then 200, and not at all while `answering` is clear."""

    def __init__(self, scope: Scope, *statuses: int, identity: Identity | None = None) -> None:
        self.requests = Inbox[WebhookRequest]()
        self.events = Inbox[dict[str, Any]]()
        """Those that were answered with 200."""
        self.answering = threading.Event()
        self.answering.set()
        self._statuses = list(statuses)
        self._sdk = pusher.Pusher(*(EXAMPLE["pusher"][key] for key in ("app_id", "key", "secret")), host="127.0.0.1")
        receive = self._receive

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                self.send_response_only(receive(self.path, dict(self.headers), body))
                self.send_header("Content-Length", "0")
                self.end_headers()

        self.url = serve_http(scope, Handler, identity) + "/hooks"
        scope.callback(self.answering.set)

    def next(self, count: int) -> list[dict[str, Any]]:
        __tracebackhide__ = True
        return [self.events.next() for _ in range(count)]

    def _receive(self, path: str, headers: dict[str, str], body: str) -> int:
        valid = self._sdk.validate_webhook(headers["X-Pusher-Key"], headers["X-Pusher-Signature"], body)
        self.requests.put(WebhookRequest(path, headers, valid and valid["events"]))
        self.answering.wait()
        status = self._statuses.pop(0) if self._statuses else 200
        if status == 200:
            for event in valid["events"] if valid else [{"rejected": json.loads(body)}]:
                self.events.put(event)
        return status

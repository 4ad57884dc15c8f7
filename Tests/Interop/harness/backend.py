import base64
import hmac
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

from .authority import Identity
from .http_server import serve_http
from .inbox import Inbox
from .scope import Scope


@dataclass(frozen=True)
class Post:
    path: str
    headers: dict[str, str]
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)

    def is_signed_with(self, key: bytes) -> bool:
        signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.{self.text}".encode()
        expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
        return expected in self.headers["webhook-signature"].split(" ")


class Backend:
    """An output's URL. It answers with `statuses` and then 200, and not at all while `answering` is clear."""

    def __init__(
        self, scope: Scope, *statuses: int, identity: Identity | None = None, retry_after: str | None = None
    ) -> None:
        self.posts = posts = Inbox[Post]()
        self.answering = answering = threading.Event()
        answering.set()
        answers = list(statuses)

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                posts.put(Post(self.path, dict(self.headers), body))
                answering.wait()
                self.send_response_only(answers.pop(0) if answers else 200)
                if retry_after:
                    self.send_header("Retry-After", retry_after)
                self.send_header("Content-Length", "0")
                self.end_headers()

        self.url = serve_http(scope, Handler, identity) + "/hooks"
        scope.callback(answering.set)

    def next(self, count: int) -> list[str]:
        __tracebackhide__ = True
        return [self.posts.next().text for _ in range(count)]

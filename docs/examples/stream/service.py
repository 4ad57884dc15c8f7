"""Stands in for your backend: serves the page, signs its viewers in, and keeps each stream's likes over time."""

import base64
import hmac
import json
import os
import sys
import time
from collections import defaultdict
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

SECRET = b"demo-secret"
HOOK_SECRET = base64.b64decode(os.environ["HOOK_SECRET"].removeprefix("whsec_"))
LARGEST_BODY = 65536

# By `event_id`, since Gangway repeats a post whose answer it missed. Yours would keep these in its database.
seconds: defaultdict[str, dict[str, dict[str, Any]]] = defaultdict(dict)


def token(user: str, room: str) -> str:
    def encoded(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    parts = [{"alg": "HS256"}, {"sub": user, "room": room, "exp": int(time.time()) + 4 * 3600}]
    signed = ".".join(encoded(json.dumps(part).encode()) for part in parts)
    return f"{signed}.{encoded(hmac.digest(SECRET, signed.encode(), 'sha256'))}"


def pusher_auth(socket: str, subject: str) -> str:
    return "demo-key:" + hmac.digest(SECRET, f"{socket}:{subject}".encode(), "sha256").hex()


def likes_over_time(room: str) -> str:
    posts = sorted(seconds[room].values(), key=lambda stats: stats["time"])
    lines = [f"{stats['time']} {stats['likes']} likes" for stats in posts if stats["likes"]]
    lines += [f"It has ended, with {stats['totals']['likes']} likes." for stats in posts if stats.get("ended")]
    return "".join(line + "\n" for line in lines)


class Handler(SimpleHTTPRequestHandler):
    """It believes the `user` in the URL. Yours would take that from its own login."""

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = defaultdict(str, parse_qsl(url.query))
        if url.path == "/token":
            self.answer(token(query["user"], query["room"]))
        elif url.path == "/likes":
            self.answer(likes_over_time(query["room"]))
        else:
            super().do_GET()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), LARGEST_BODY)) if length.isdecimal() else b""
        url = urlsplit(self.path)
        form = defaultdict(str, parse_qsl(f"{url.query}&{body.decode(errors='replace')}"))
        if url.path == "/pusher/user-auth":
            user = json.dumps({"id": form["user"]})
            self.answer(json.dumps({"auth": pusher_auth(form["socket_id"], f":user::{user}"), "user_data": user}))
        elif url.path == "/pusher/auth":
            self.answer(json.dumps({"auth": pusher_auth(form["socket_id"], form["channel_name"])}))
        elif self.is_signed(body):
            stats = json.loads(body)
            seconds[stats["room"]][stats["event_id"]] = stats
            self.answer("")
        else:
            self.send_error(HTTPStatus.UNAUTHORIZED)

    def is_signed(self, body: bytes) -> bool:
        post, sent, signatures = (self.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
        expected = b"v1," + base64.b64encode(hmac.digest(HOOK_SECRET, f"{post}.{sent}.".encode() + body, "sha256"))
        return any(hmac.compare_digest(signature, expected) for signature in signatures.encode().split())

    def answer(self, text: str) -> None:
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        """Keeps the terminal quiet."""


if __name__ == "__main__":
    address = ("127.0.0.1", int(os.environ["WEB_PORT"]))
    ThreadingHTTPServer(address, partial(Handler, directory=sys.argv[1])).serve_forever()

"""Stands in for your backend: serves the pages in a directory, and prints each arrival that Gangway posts."""

import base64
import hmac
import json
import os
import sys
import time
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

SECRET = base64.b64decode(os.environ["HOOK_SECRET"].removeprefix("whsec_"))
LARGEST_BODY = 65536
OLDEST_SECONDS = 300


class Handler(SimpleHTTPRequestHandler):
    # Gangway repeats a post whose answer it missed, under the same id. Yours would keep these in its database.
    handled: set[str] = set()

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        body = self.rfile.read(min(int(length), LARGEST_BODY)) if length.isdecimal() else b""
        if not self.is_signed(body):
            self.send_error(HTTPStatus.UNAUTHORIZED)
            return
        if self.headers["webhook-id"] not in self.handled:
            self.handled.add(self.headers["webhook-id"])
            alert = json.loads(body)
            print(f"Alert: {alert['user']} reached {alert['zone']}, with {alert.get('data')}", flush=True)
        self.send_response(HTTPStatus.NO_CONTENT)
        self.end_headers()

    def is_signed(self, body: bytes) -> bool:
        post, sent, signatures = (self.headers.get(f"webhook-{name}", "") for name in ("id", "timestamp", "signature"))
        expected = b"v1," + base64.b64encode(hmac.digest(SECRET, f"{post}.{sent}.".encode() + body, "sha256"))
        # While a secret is being changed, there is a signature for each.
        matches = any(hmac.compare_digest(signature, expected) for signature in signatures.encode().split())
        return matches and abs(time.time() - int(sent)) < OLDEST_SECONDS

    def log_message(self, format: str, *args: object) -> None:
        """Leaves the terminal to the alerts."""


if __name__ == "__main__":
    address = ("127.0.0.1", int(os.environ["WEB_PORT"]))
    ThreadingHTTPServer(address, partial(Handler, directory=sys.argv[1])).serve_forever()

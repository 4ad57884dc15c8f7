"""Stores the batches of positions that Gangway posts in PostgreSQL, each position once."""

import os
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import psycopg
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

DATABASE_URL = os.environ["DATABASE_URL"]
WEBHOOK = Webhook(os.environ["HOOK_SECRET"])
LARGEST_BODY = 64 << 20
INSERT = """
    INSERT INTO positions (room, device, event_id, time, lat, lon) VALUES (%s, %s, %s, %s, %s, %s)
    ON CONFLICT DO NOTHING
"""


def storable(text: str) -> str:
    """PostgreSQL refuses a NUL, so one device's odd id would hold up every other's positions."""
    return text.replace("\0", "\N{SYMBOL FOR NULL}")


def store(events: list[dict[str, Any]]) -> None:
    rows = [
        (event["room"], storable(event["user"]), storable(event["event_id"]), event["time"], event["lat"], event["lon"])
        for event in events
        if not event.get("ended")
    ]
    # Leaving the block commits.
    with psycopg.connect(DATABASE_URL, connect_timeout=5) as connection:
        connection.cursor().executemany(INSERT, rows)


class Handler(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        self.send_response(self.take_batch())
        self.end_headers()

    def take_batch(self) -> HTTPStatus:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or int(length) > LARGEST_BODY:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
        try:
            store(WEBHOOK.verify(self.rfile.read(int(length)), dict(self.headers)))
        except WebhookVerificationError:
            return HTTPStatus.UNAUTHORIZED
        except psycopg.Error as error:
            self.log_error("%s", error)
            return HTTPStatus.SERVICE_UNAVAILABLE
        return HTTPStatus.NO_CONTENT


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("BACKEND_PORT", "8100"))), Handler).serve_forever()

import os
import re
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from signal import SIGHUP
from typing import Any, Self

import jwt
import pusher
import requests
import yaml

from .broker import Broker
from .process import Process
from .pusher_app import PusherApp
from .socketio_app import SocketIOApp
from .waiting import PATIENCE, accepts_connections, wait_until

GANGWAY = Path(os.environ.get("GANGWAY") or Path(__file__).parents[3] / ".build/debug/gangway").absolute()

ERRORS_PER_SECOND = 10
"""The most that a gateway writes to `_errors`."""

EXAMPLE: dict[str, Any] = {
    "version": 1,
    "mqtt": {"root": "live"},
    "pusher": {"app_id": "1", "key": "demo-key", "secret": "demo-secret", "client_events": True, "guests": True},
    "socketio": {"secret": "demo-secret"},
    "rooms": {
        "lobby": {
            "pusher": {"likes": "likes", "presence": "presence-chat"},
            "socketio": {"namespace": "/", "open": True},
        },
        "{room}": {
            "pusher": {"likes": "likes-{room}", "presence": "presence-room-{room}"},
            "socketio": {"namespace": "/{room}"},
        },
    },
    "outputs": [
        {"room": "lobby", "topic": f"mirror/{name}", "format": name} for name in ("pusher", "socketio", "videosdk")
    ],
}


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, `None` removes a key, and anything else replaces."""
    result = dict(base)
    for key, value in changes.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, dict) and isinstance(base.get(key), dict):
            result[key] = merged(base[key], value)
        else:
            result[key] = value
    return result


class Gateway(Process):
    """`gangway run`, with `config` merged over the example. The test fails if it ends by itself."""

    def __init__(
        self,
        broker: Broker,
        config: Mapping[str, Any] | None = None,
        *,
        arguments: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        program: Path = GANGWAY,
    ) -> None:
        scope = broker.scope
        self.broker = broker
        self._settled_at = 0.0
        self.port, self.admin_port = scope.port(), scope.port()
        self.url, self.admin_url = f"http://127.0.0.1:{self.port}", f"http://127.0.0.1:{self.admin_port}"
        self.config_path = scope.path("bridge.yml")
        addresses = {"mqtt": {"url": broker.url}, "listen": [self.url], "admin": {"listen": self.admin_url}}
        self.config = merged(EXAMPLE, addresses)
        self.configure(config or {})
        super().__init__(scope, [program, "run", "-c", self.config_path, *arguments], env)

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Rewrites the file, for the next start or reload."""
        self.config = merged(self.config, changes)
        self.config_path.write_text(yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True))

    def start(self, *, ready: bool = True) -> Self:
        """Waits until it is ready, or with `ready=False` only until it listens."""
        self.spawn()
        wait_until(lambda: not self.running or accepts_connections(self.admin_port), "the gateway to listen")
        assert self.running, f"the gateway did not start:\n{self.log}"
        if ready:
            self.wait_until_ready()
        return self

    def restart(self) -> None:
        assert self.stop() == 0
        self.start()

    def reload(self, changes: Mapping[str, Any] | None = None) -> None:
        """Returns once the gateway has taken the file or refused it."""
        self.configure(changes or {})
        before = len(self.log_lines("reloaded"))
        self.signal(SIGHUP)
        wait_until(lambda: len(self.log_lines("reloaded")) > before, "the reload")

    def admin(self, path: str) -> requests.Response:
        return requests.get(self.admin_url + path, timeout=PATIENCE)

    @property
    def ready(self) -> bool:
        return self.admin("/readyz").status_code == 200

    def wait_until_ready(self, timeout: float = PATIENCE) -> None:
        wait_until(lambda: self.ready, "the gateway to be ready", timeout)
        self._wait_for_session("behind", timeout)

    def _wait_for_session(self, gauges: str, timeout: float = PATIENCE) -> None:
        """A leader's tasks hear the broker on a connection of their own, a moment after the rooms."""

        def is_busy() -> bool:
            return bool(re.search(rf"^gangway_session_({gauges}) [1-9]", self.admin("/metrics").text, re.MULTILINE))

        # It may answer once between two batches.
        wait_until(lambda: not is_busy() and not is_busy(), "the kept session to be dealt with", timeout)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series with those labels. The name may leave out `gangway_`."""
        samples = [line.rsplit(" ", 1) for line in self.admin("/metrics").text.splitlines() if line[:1] not in "#"]
        family = [sample for sample in samples if sample[0].split("{")[0] in (name, f"gangway_{name}")]
        assert family, f"there is no metric {name}"
        wanted = [f'{key}="{value}"' for key, value in labels.items()]
        return sum(float(value) for series, value in family if all(label in series for label in wanted))

    def settle(self, room: str = "lobby") -> None:
        """Returns once the gateway has handled all that the broker had, and the broker has what it said in reply.

        The fence is a payload that it refuses, so this adds one refusal to the log and the metrics. A test that
        polls with it is slowed down, or a fence would go unanswered.
        """
        time.sleep(max(0, self._settled_at + 1 / ERRORS_PER_SECOND - time.monotonic()))
        watcher = self.broker.watch(self.topic("_errors"))
        watcher.inbox.rest(lambda fence: watcher.publish(self.topic(f"{room}/location/{fence}"), "nowhere"))
        self._settled_at = time.monotonic()
        watcher.close()
        self._wait_for_session("behind|waiting")

    def topic(self, path: str) -> str:
        return f"{self.config['mqtt'].get('root', 'live')}/{path}"

    def pusher_server(self, **overrides: Any) -> Any:
        """The official server SDK, pointed at this gateway."""
        credentials = {key: self.config["pusher"][key] for key in ("app_id", "key", "secret")}
        if isinstance(credentials["secret"], list):
            credentials["secret"] = credentials["secret"][0]
        return pusher.Pusher(**{**credentials, **overrides}, host="127.0.0.1", port=self.port, ssl=False)

    def pusher_app(self, *channels: str, protocol: int = 7) -> PusherApp:
        """A connected app, subscribed to those public or private channels."""
        app = PusherApp(
            f"ws://127.0.0.1:{self.port}/app/{self.config['pusher']['key']}?protocol={protocol}",
            self.pusher_server(),
            lambda channel, event: self.broker.publish(self.topic(f"_doors/pusher/{channel}/event/{event}"), "{}"),
        )
        self.scope.callback(app.close)
        for channel in channels:
            app.subscribe(channel)
        return app

    def socketio_token(self, user: str, room: str = "lobby", **claims: Any) -> str:
        claims = {"sub": user, "room": room, "exp": int(time.time()) + 600, **claims}
        return jwt.encode(claims, self.config["socketio"]["secret"], "HS256")

    def socketio_app(self, user: str | None = None, room: str = "lobby", **options: Any) -> SocketIOApp:
        """A connected app, with a token if `user` is given. `options` go to python-socketio's `connect`."""
        namespace = options.pop("namespace", "/" if room == "lobby" else f"/{room}")
        app = SocketIOApp(namespace, lambda fence: self.broker.publish(self.topic(f"{room}/like/{fence}")))
        self.scope.callback(app.close)
        auth = {"token": self.socketio_token(user, room)} if user else None
        app.connect(self.url, **{"auth": auth, "transports": ["websocket"], **options})
        return app

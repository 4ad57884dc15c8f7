"""`gangway record`, and its files as `sqlite3` reads them."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any, Self

import requests
import yaml

from .gateway import GANGWAY, Gateway, merged
from .process import Process
from .waiting import PATIENCE, wait_until


class Recorder(Process):
    """It runs on a gateway's configuration, with `changes` of its own."""

    def __init__(
        self, gateway: Gateway, changes: dict[str, Any] | None = None, *, before: tuple[str, ...] = ()
    ) -> None:
        self.url = f"http://127.0.0.1:{gateway.scope.port()}"
        config = merged(merged(gateway.config, {"tracks": {"listen": self.url}}), changes or {})
        self.folder = Path(config["tracks"]["path"])
        path = gateway.scope.file("recorder.yml", yaml.safe_dump(config))
        super().__init__(gateway.scope, [*before, GANGWAY, "record", "-c", path])

    def start(self, timeout: float = PATIENCE) -> Self:
        self.spawn()
        wait_until(lambda: self.get("/readyz") == "ready\n", "the recorder to be ready", timeout)
        return self

    def get(self, path: str) -> str | None:
        try:
            return requests.get(self.url + path, timeout=PATIENCE).text
        except requests.ConnectionError:
            return None

    def rows(self) -> set[tuple[str, int, int, int]]:
        """The user, time, latitude and longitude of every stored fix."""
        with closing(sqlite3.connect(f"file:{self.folder}/index.sqlite?mode=ro", uri=True)) as index:
            index.execute("BEGIN")
            users = dict(index.execute("SELECT id, user FROM devices"))
            rows = index.execute("SELECT device, time, lat, lon FROM recent").fetchall()
        for path in self.folder.glob("????-??-??.sqlite"):
            with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as day:
                rows += day.execute("SELECT device, time, lat, lon FROM fixes").fetchall()
        return {(users.get(device, ""), time, lat, lon) for device, time, lat, lon in rows}

    def files_with(self, trace: bytes) -> list[str]:
        return sorted(path.name for path in self.folder.iterdir() if trace in path.read_bytes())

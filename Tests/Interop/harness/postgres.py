import subprocess
from pathlib import Path
from signal import SIGINT
from typing import Any, Self

import psycopg

from .process import Process
from .scope import Scope
from .waiting import PATIENCE, wait_until

# PostgreSQL refuses to run as root. In this namespace, whoever runs the tests is `nobody` and still owns their files.
AS_NOBODY = ["unshare", "--map-user=nobody", "--map-group=nogroup"]


class Postgres(Process):
    """Debian's PostgreSQL, with a cluster of its own on loopback."""

    def __init__(self, scope: Scope) -> None:
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
        data, port = scope.path("postgres"), scope.port()
        self.url = f"postgresql://gangway@127.0.0.1:{port}/postgres"
        options = ["--username=gangway", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([*AS_NOBODY, programs / "initdb", *options, data], check=True, timeout=5 * PATIENCE)
        super().__init__(
            scope, [*AS_NOBODY, programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        )
        # Killed, it would leave its shared memory behind.
        scope.callback(self.shut_down)

    def start(self) -> Self:
        self.spawn()
        wait_until(lambda: subprocess.run(["pg_isready", "-qd", self.url]).returncode == 0, "PostgreSQL to start")
        return self

    def shut_down(self) -> None:
        if self.running:
            assert self.stop(SIGINT) == 0

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with psycopg.connect(self.url) as connection:
            return connection.execute(query).fetchall()

import itertools
import random
import socket
from contextlib import ExitStack
from pathlib import Path

# Below the range from which Linux gives ports to outgoing connections.
PORTS = range(20000, 32000)


class Scope(ExitStack):
    """What one test owns: a directory, ports, and things to stop when it ends."""

    def __init__(self, directory: Path) -> None:
        super().__init__()
        self.directory = directory
        self._serial = itertools.count(1)

    def path(self, name: str) -> Path:
        """A path that is new in this test."""
        return self.directory / f"{next(self._serial)}-{name}"

    def file(self, name: str, text: str) -> Path:
        path = self.path(name)
        path.write_text(text)
        return path

    def port(self) -> int:
        """A free port, which no test in any process is given until this one ends, even while nothing listens."""
        for port in random.SystemRandom().sample(PORTS, 100):
            # An abstract socket's name is a machine-wide lock that dies with its holder.
            lock = self.enter_context(socket.socket(socket.AF_UNIX))
            try:
                lock.bind(f"\0gangway-port-{port}")
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
        raise AssertionError("found no free port")

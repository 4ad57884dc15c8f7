import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

from .scope import Scope
from .waiting import PATIENCE, wait_until


class Process:
    """A program that a test runs, perhaps several times over, with its output in one log."""

    def __init__(self, scope: Scope, command: Sequence[object], env: Mapping[str, str] | None = None) -> None:
        self.scope = scope
        self.command = [str(word) for word in command]
        # A private broker would otherwise save in the home of whoever runs the tests.
        self.env = {**os.environ, "XDG_STATE_HOME": str(scope.directory / "state"), **(env or {})}
        self.name = Path(self.command[0]).name
        self._log_path = scope.file(f"{self.name}.log", "")
        self._children: list[subprocess.Popen[bytes]] = []
        self._exit_was_seen = False
        scope.callback(self._finish)

    def spawn(self) -> None:
        assert not self.running, f"{self.name} is already running"
        self._exit_was_seen = False
        with self._log_path.open("ab") as log:
            child = subprocess.Popen(
                self.command,
                env=self.env,
                cwd=self.scope.directory,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
        self._children.append(child)

    @property
    def pid(self) -> int:
        return self._children[-1].pid

    @property
    def running(self) -> bool:
        return bool(self._children) and self._children[-1].poll() is None

    @property
    def log(self) -> str:
        return self._log_path.read_text(errors="replace")

    def log_lines(self, pattern: str) -> list[str]:
        """The lines so far in which a regular expression is found."""
        return [line for line in self.log.splitlines() if re.search(pattern, line)]

    def expect_log(self, pattern: str, timeout: float = PATIENCE) -> str:
        __tracebackhide__ = True
        return wait_until(lambda: self.log_lines(pattern), f"{self.name} to log {pattern!r}", timeout)[0]

    def signal(self, number: int) -> None:
        self._children[-1].send_signal(number)

    def pause(self) -> None:
        """Freezes the program with its sockets open, as a hung machine would."""
        self.signal(SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED)

    def resume(self) -> None:
        self.signal(SIGCONT)

    def wait(self) -> int:
        """The exit status, or minus the signal that ended it."""
        status = self._children[-1].wait(PATIENCE)
        self._exit_was_seen = True
        return status

    def stop(self, number: int = SIGTERM) -> int:
        """Sends SIGTERM or another signal, and returns the exit status."""
        self.signal(number)
        self.resume()
        return self.wait()

    def kill(self) -> None:
        self.stop(SIGKILL)

    def _finish(self) -> None:
        died = bool(self._children) and not self.running and not self._exit_was_seen
        for child in self._children:
            # The whole group, for what the program itself started.
            with suppress(ProcessLookupError):
                os.killpg(child.pid, SIGKILL)
            child.wait()
        # pytest shows this only beside a failure.
        print(f"--- {self._log_path.name} ---\n{self.log[-6000:]}")
        assert not died, f"{self.name} ended by itself, with status {self._children[-1].returncode}"

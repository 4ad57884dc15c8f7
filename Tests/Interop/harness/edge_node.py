"""A Sparkplug B edge node, `yard/crane`, played by pysparkplug in the environment that the Makefile makes for it."""

import json
import subprocess
from pathlib import Path
from typing import Any, Self

from .broker import Broker

INTEROP = Path(__file__).parents[1]
PYTHON = INTEROP.parents[1] / ".build/sparkplug/bin/python"

Metric = dict[str, Any]
"""The arguments of pysparkplug's `Metric`, with `datatype` by name."""


class EdgeNode:
    """Each method returns once the broker has passed on what the node sent."""

    def __init__(self, broker: Broker) -> None:
        self._watcher = broker.watch("spBv1.0/#")
        command = [str(PYTHON), str(INTEROP / "sparkplug/edge_node.py"), str(broker.port)]
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._child = broker.scope.enter_context(child)
        broker.scope.callback(child.kill)

    def connect(self, *metrics: Metric, **devices: list[Metric]) -> Self:
        self._watcher.rest()
        self._call("connect", metrics, devices)
        self._sent("BIRTH")
        for device in devices:
            self._sent("BIRTH", device)
        return self

    def update(self, *metrics: Metric, device: str | None = None, by_alias: bool = False) -> None:
        self._call("update_by_alias" if by_alias else "update", metrics, device)
        self._sent("DATA", device)

    def deregister(self, device: str) -> None:
        self._call("deregister", device)
        self._sent("DEATH", device)

    def disconnect(self) -> None:
        self._call("disconnect")
        self._sent("DEATH")

    def kill(self) -> None:
        """Sets off its will."""
        self._child.kill()
        self._sent("DEATH")

    def decode_command(self, payload: bytes) -> Any:
        """The name, type and value of each metric."""
        return self._call("decode_command", payload.hex())

    def _call(self, *command: object) -> Any:
        assert self._child.stdin and self._child.stdout
        print(json.dumps(command), file=self._child.stdin, flush=True)
        answer = self._child.stdout.readline()
        assert answer, f"the edge node ended at {command}"
        return json.loads(answer)

    def _sent(self, kind: str, device: str | None = None) -> None:
        self._watcher.expect(f"spBv1.0/yard/D{kind}/crane/{device}" if device else f"spBv1.0/yard/N{kind}/crane")

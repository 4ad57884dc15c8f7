"""What one release retained and offered, beside the bridge.yml that it ran with."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import yaml

from harness import GANGWAY, Broker, Gateway
from harness.backend import Backend
from harness.gateway import merged

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
HEARTBEAT = re.compile(r"live/_gateways/[^/]+")


@dataclass(frozen=True)
class Retained:
    topic: str
    payload: str
    expiry: int | None
    properties: dict[str, str]


def retained_on(broker: Broker) -> list[Retained]:
    messages = sorted(broker.retained("#").items())
    return [Retained(topic, message.text, message.expiry, message.properties) for topic, message in messages]


def brought_forward(messages: list[Retained]) -> list[Retained]:
    """Moves every time by the same amount, so that the latest is now."""
    (heartbeat,) = [message for message in messages if HEARTBEAT.fullmatch(message.topic)]
    times = [datetime.fromisoformat(time) for message in messages for time in TIME.findall(message.payload)]
    # A ban's end is no time of the recording's.
    horizon = datetime.fromisoformat(json.loads(heartbeat.payload)["time"]) + timedelta(minutes=1)
    latest = max(time for time in times if time < horizon)
    age = datetime.now(UTC) - latest

    def shifted(time: re.Match[str]) -> str:
        return (datetime.fromisoformat(time[0]) + age).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    return [replace(message, payload=TIME.sub(shifted, message.payload)) for message in messages]


@dataclass(frozen=True)
class Recording:
    folder: Path

    @property
    def config(self) -> Any:
        return yaml.safe_load((self.folder / "bridge.yml").read_text())

    @property
    def retained_path(self) -> Path:
        return self.folder / "retained.jsonl"

    @property
    def offers_path(self) -> Path:
        return self.folder / "offers.json"

    @property
    def files_path(self) -> Path:
        return self.folder / "files.json"

    def gateway(
        self,
        broker: Broker,
        program: Path = GANGWAY,
        *,
        changes: Mapping[str, Any] | None = None,
        alerts: Backend | None = None,
    ) -> Gateway:
        """A ready gateway with the recording's bridge.yml, and nothing of the example's."""
        env = {"ALERTS": (alerts or Backend(broker.scope)).url}
        gateway = Gateway(broker, dict.fromkeys(["pusher", "socketio", "rooms", "outputs"]), program=program, env=env)
        gateway.configure(merged(self.config, changes or {}))
        return gateway.start()

    def read(self) -> list[Retained]:
        return [Retained(**json.loads(line)) for line in self.retained_path.read_bytes().splitlines()]

    def write(self, messages: list[Retained]) -> None:
        lines = [json.dumps(asdict(message), ensure_ascii=False) + "\n" for message in messages]
        self.retained_path.write_text("".join(lines), encoding="utf-8")

    def replay(self, broker: Broker) -> list[Retained]:
        """Retains it all as if it had just been written, by a gateway whose will has since deleted its heartbeat."""
        messages = [each for each in brought_forward(self.read()) if not HEARTBEAT.fullmatch(each.topic)]
        client = broker.watch()
        for message in messages:
            client.publish(
                message.topic, message.payload, retain=True, properties=message.properties, expiry=message.expiry
            )
        return messages


RECORDINGS = [
    Recording(folder)
    for folder in sorted(
        (Path(__file__).parent / "recordings").iterdir(), key=lambda path: [int(n) for n in path.name.split(".")]
    )
]
"""One for each release, oldest first."""

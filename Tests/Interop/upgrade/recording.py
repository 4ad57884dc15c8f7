"""A broker's retained messages as JSON lines, beside the bridge.yml of the gateway that left them."""

import json
import re
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import yaml

from harness import GANGWAY, Broker, Gateway

TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")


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
    latest = max(datetime.fromisoformat(time) for message in messages for time in TIME.findall(message.payload))
    age = datetime.now(UTC) - latest

    def shifted(time: re.Match[str]) -> str:
        return (datetime.fromisoformat(time[0]) + age).isoformat(timespec="milliseconds").replace("+00:00", "Z")

    return [replace(message, payload=TIME.sub(shifted, message.payload)) for message in messages]


@dataclass(frozen=True)
class Recording:
    folder: Path

    def gateway(self, broker: Broker, program: Path = GANGWAY) -> Gateway:
        """A ready gateway with the recording's bridge.yml, and nothing of the example's."""
        gateway = Gateway(broker, dict.fromkeys(["pusher", "socketio", "rooms", "outputs"]), program=program)
        gateway.configure(yaml.safe_load((self.folder / "bridge.yml").read_text()))
        return gateway.start()

    def read(self) -> list[Retained]:
        return [Retained(**json.loads(line)) for line in (self.folder / "retained.jsonl").read_bytes().splitlines()]

    def write(self, messages: list[Retained]) -> None:
        lines = [json.dumps(asdict(message), ensure_ascii=False) + "\n" for message in messages]
        (self.folder / "retained.jsonl").write_text("".join(lines), encoding="utf-8")

    def replay(self, broker: Broker) -> list[Retained]:
        """Retains it all as if it had just been written. The run's heartbeat makes its claims count for 15 s."""
        messages = brought_forward(self.read())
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

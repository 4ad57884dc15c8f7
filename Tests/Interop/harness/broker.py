import os
import shutil
import subprocess
from typing import Self

from .process import Process
from .scope import Scope
from .waiting import PATIENCE, accepts_connections, wait_until
from .watcher import Message, Payload, Watcher, encoded

MOSQUITTO = os.environ.get("MOSQUITTO") or shutil.which("mosquitto") or "/usr/sbin/mosquitto"


class Broker(Process):
    """A real Mosquitto. `settings` are further lines of its configuration file."""

    def __init__(self, scope: Scope, settings: str = "") -> None:
        self.port = scope.port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        # Started as root, it would otherwise become the user `mosquitto`, who cannot read the test's files.
        lines = ["user root", f"listener {self.port} 127.0.0.1", "allow_anonymous true", *settings.splitlines()]
        config = scope.file("mosquitto.conf", "".join(f"{line.strip()}\n" for line in lines))
        super().__init__(scope, [MOSQUITTO, "-c", config])

    def start(self) -> Self:
        self.spawn()
        wait_until(lambda: not self.running or accepts_connections(self.port), "the broker to listen")
        assert self.running, f"the broker did not start:\n{self.log}"
        return self

    def restart(self) -> None:
        """Comes back on the same port, having forgotten everything unless `persistence` is set."""
        self.stop()
        self.start()

    def publish(self, topic: str, payload: Payload = "", *options: str, retain: bool = False, qos: int = 1) -> None:
        """Runs `mosquitto_pub`. At QoS 1 the broker has the message when this returns."""
        body = encoded(payload)
        flags = ["-q", str(qos), "-s" if body else "-n", *(["-r"] if retain else []), *options]
        subprocess.run(["mosquitto_pub", *self.address, "-t", topic, *flags], input=body, check=True, timeout=PATIENCE)

    def subscribe(self, topic_filter: str, *options: str, will: tuple[str, str] | None = None) -> "Subscriber":
        """Runs `mosquitto_sub`, perhaps with a retained will of (topic, payload), and waits until it has subscribed."""
        if will:
            options += ("--will-topic", will[0], "--will-payload", will[1], "--will-retain", "--will-qos", "1")
        return Subscriber(self, topic_filter, *options)

    def watch(self, *filters: str) -> Watcher:
        watcher = Watcher(self.port, *filters)
        self.scope.callback(watcher.close)
        return watcher

    def retained(self, topic_filter: str) -> dict[str, Message]:
        """What the broker holds now, by topic."""
        return Watcher.retained_at(self.port, topic_filter)

    @property
    def address(self) -> list[str]:
        """The options that point Mosquitto's command-line clients here."""
        return ["-h", "127.0.0.1", "-p", str(self.port)]


class Subscriber(Process):
    """A `mosquitto_sub -v`. Read it with `expect_log`; `kill` sets off its will."""

    def __init__(self, broker: Broker, topic_filter: str, *options: str) -> None:
        # Only its debug lines say when it has subscribed, and it does not flush those.
        command = ["stdbuf", "-oL", "mosquitto_sub", *broker.address, "-d", "-v", "-t", topic_filter, *options]
        super().__init__(broker.scope, command)
        self.spawn()
        self.expect_log("received SUBACK")

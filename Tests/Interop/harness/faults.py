"""What the tests of faults share."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from signal import SIGUSR1

from .broker import Broker
from .crowd import BATCH, Crowd
from .gateway import Gateway
from .scope import Scope
from .waiting import wait_until

ADDED, REMOVED = "pusher_internal:member_added", "pusher_internal:member_removed"

CLAIMS, POSITIONS = "live/+/presence/#", "live/+/location/#"

SETTLING = 7.0
"""Seconds after a load by which a gateway has removed whatever it is going to remove for being absent."""


@contextmanager
def within(seconds: float, what: str) -> Iterator[None]:
    """Holds the block to a time that the documentation promises. `pytest -rP` shows what it took."""
    __tracebackhide__ = True
    start = time.monotonic()
    yield
    elapsed = time.monotonic() - start
    print(f"measured {elapsed:.2f} s: {what}")
    assert elapsed <= seconds, f"{what} after {elapsed:.2f} s, not within {seconds:g} s"


def let_absence_tell() -> None:
    """Waits out the time in which a wrong removal would come. Nothing marks its end."""
    time.sleep(SETTLING)


def leader_of(*gateways: Gateway) -> Gateway:
    """Waits until the gateways know each other and just one leads."""

    def sole_leader() -> Gateway | None:
        leaders = [gateway for gateway in gateways if gateway.metric("leader")]
        agree = all(gateway.metric("gateways") == len(gateways) for gateway in gateways)
        return leaders[0] if agree and len(leaders) == 1 else None

    return wait_until(sole_leader, "one leader")


def run_of(gateway: Gateway) -> str:
    """Its latest run."""
    return gateway.log_lines("connected to the broker .* as run ")[-1].split()[-1]


def located_crowd(gateway: Gateway, count: int, prefix: str = "user") -> Crowd:
    """Members with positions, sent in batches: on a busy machine, all at once would outstay the outbox."""
    crowd = Crowd(gateway).join(count, prefix=prefix)
    for start in range(0, count, BATCH):
        for app in crowd.apps[start : start + BATCH]:
            app.send("client-location", {"lat": 52.3731, "lon": 4.8922}, app.channel)
        wait_until(lambda: gateway.metric("outbox_bytes") == 0, "the broker to take the positions")
    return crowd


class SavingBroker(Broker):
    """A Mosquitto with `persistence`, which saves when it is stopped or told to."""

    def __init__(self, scope: Scope, settings: str = "") -> None:
        self._save = scope.path("mosquitto.db")
        saving = f"persistence true\npersistence_location {scope.directory}/\npersistence_file {self._save.name}"
        super().__init__(scope, f"{saving}\n{settings}")

    def save(self) -> None:
        self._save.unlink(missing_ok=True)
        self.signal(SIGUSR1)
        wait_until(self._save.exists, "the broker to save")

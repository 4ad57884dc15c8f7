"""What a run leaves for the oracle: what was sent, what arrived, and what was held at the end."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

ROOM, ZONE = "vans", "depot"
INSIDE, OUTSIDE = 52.0, 52.5
"""The latitudes of a fix in the zone and of one far from it."""

FIRST_LONGITUDE = 4.0
STEPS_PER_DEGREE = 100_000
RADIUS = 10_000

Body = dict[str, Any]
Counts = dict[str, int]
"""Totals, under `like` and under each emoji."""


class Way(StrEnum):
    TOPIC = "topic"
    INPUT = "input"
    SECOND = "second"
    HTTP = "http"
    SOCKETIO = "socketio"


@dataclass
class Sent:
    """One signal. A user sends nothing after one that was not acknowledged, so their order is never in doubt."""

    at: float
    way: Way
    user: str
    number: int
    signal: str
    value: str | bool | None = None
    """A reaction's emoji, whether a fix is inside the zone, or whether a user is online."""
    event_id: str | None = None
    is_acknowledged: bool = False


@dataclass(frozen=True)
class Arrival:
    at: float
    body: Body


@dataclass
class Records:
    sent: list[Sent]
    arrivals: dict[str, list[Arrival]]
    """By output."""
    retained: dict[str, dict[tuple[str, str], Body]] = field(default_factory=dict)
    """What the retained outputs hold, by broker and then by user and signal."""
    totals: dict[str, Counts | None] = field(default_factory=dict)
    """By who holds them. A gateway that gave no answer has `None`."""
    earlier_totals: list[Arrival] = field(default_factory=list)


def longitude_of(number: int) -> float:
    """A fix has its number in a coordinate, so that the crossing which it causes has it too."""
    return round(FIRST_LONGITUDE + number / STEPS_PER_DEGREE, 5)


def number_at(longitude: float) -> int:
    return round((longitude - FIRST_LONGITUDE) * STEPS_PER_DEGREE)


def counts_in(totals: Body) -> Counts:
    counts = {"like": totals.get("likes", 0), **totals.get("reactions", {})}
    return {name: count for name, count in counts.items() if count}

"""Which faults a seed brings, and when."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum


class Kind(StrEnum):
    STOP = "stop in good order"
    RELOAD = "reload"
    KILL = "kill"
    FREEZE = "freeze"
    CUT = "cut the link to our broker of"
    SILENCE = "silence the link to our broker of"
    CUT_SECOND = "cut the link to the second broker of"
    SILENCE_SECOND = "silence the link to the second broker of"
    RESTART_BROKER = "restart our broker"
    RESTART_SECOND = "restart the second broker"
    BACKEND_REFUSES = "the backend refuses connections"
    BACKEND_FAILS = "the backend answers 503"


class Target(StrEnum):
    LEADER = "the leader"
    FOLLOWER = "a follower"
    ALL = "every gateway"
    NONE = ""


PLANNED = (Kind.STOP, Kind.RELOAD)
OF_PROCESSES = (*PLANNED, Kind.KILL, Kind.FREEZE)
OF_LINKS = (Kind.CUT, Kind.SILENCE, Kind.CUT_SECOND, Kind.SILENCE_SECOND)
OF_THE_BACKEND = (Kind.BACKEND_REFUSES, Kind.BACKEND_FAILS)
OF_SERVERS = (Kind.RESTART_BROKER, Kind.RESTART_SECOND, *OF_THE_BACKEND)

LANES = (OF_PROCESSES, OF_LINKS, OF_SERVERS)
"""The faults of one lane follow each other. Those of different lanes may overlap."""

BRIEF = (0.3, 5.0)
LONG = (17.0, 26.0)
"""Seconds. A gateway is given up for dead after 15."""


@dataclass(frozen=True)
class Fault:
    at: float
    kind: Kind
    target: Target = Target.NONE
    seconds: float = 0

    def __str__(self) -> str:
        lasting = f"for {self.seconds:.1f} s" if self.seconds else ""
        return " ".join(words for words in (self.kind, self.target, lasting) if words)


@dataclass(frozen=True)
class Schedule:
    seed: int
    gateways: int
    seconds: float
    faults: tuple[Fault, ...]

    @property
    def is_planned(self) -> bool:
        """Whether nothing happens but planned stops and reloads."""
        return all(fault.kind in PLANNED for fault in self.faults)

    @property
    def costly_faults(self) -> int:
        """How many of the faults may each cost the totals a second."""
        return sum(fault.kind not in (*PLANNED, *OF_THE_BACKEND) for fault in self.faults)

    def __str__(self) -> str:
        only = " (planned only)" if self.faults and self.is_planned else ""
        return f"seed {self.seed}, gateways: {self.gateways}, {self.seconds:g} s, faults: {len(self.faults)}{only}"


def seeded(seed: int, seconds: float) -> Schedule:
    """Any twelve seeds in a row have each number of gateways, once with planned faults only and thrice with all."""
    chance = random.Random(f"faults {seed}")
    if seed % 4 == 0:
        faults = list(_lane(chance, PLANNED, seconds, longest_gap=8))
    else:
        faults = [
            *_lane(chance, (*OF_PROCESSES, Kind.KILL, Kind.FREEZE), seconds, longest_gap=12),
            *_lane(chance, OF_LINKS, seconds, longest_gap=30),
            *_lane(chance, OF_SERVERS, seconds, longest_gap=30),
        ]
    gateways = 1 + seed % 3
    if gateways == 1:
        faults = [replace(fault, target=Target.LEADER) if fault.target else fault for fault in faults]
    return Schedule(seed, gateways, seconds, tuple(sorted(faults, key=lambda fault: fault.at)))


def _lane(chance: random.Random, kinds: Sequence[Kind], seconds: float, longest_gap: float) -> Iterator[Fault]:
    # Kinds are dealt like cards, so that a long run has each of them.
    deck: list[Kind] = []
    at = chance.uniform(1, longest_gap)
    while at < seconds - 1:
        deck = deck or chance.sample(kinds, len(kinds))
        kind = deck.pop()
        lasting = min(_duration(chance, kind), seconds - at)
        yield Fault(at, kind, _target(chance, kind), lasting)
        at += lasting + chance.uniform(1, longest_gap)


def _duration(chance: random.Random, kind: Kind) -> float:
    if kind is Kind.RELOAD:
        return 0
    may_be_long = kind in (Kind.FREEZE, Kind.SILENCE, Kind.SILENCE_SECOND, *OF_THE_BACKEND)
    if may_be_long and chance.random() < 0.5:
        return chance.uniform(*LONG)
    return chance.uniform(*BRIEF)


def _target(chance: random.Random, kind: Kind) -> Target:
    if kind in OF_SERVERS:
        return Target.NONE
    return chance.choices([Target.LEADER, Target.FOLLOWER, Target.ALL], weights=[4, 1, 1])[0]

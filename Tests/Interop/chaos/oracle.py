"""Judges the records of a run by the promise. It knows what was acknowledged, and nothing of the gateways' state."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, groupby, pairwise
from typing import NamedTuple

from .records import INSIDE, OUTSIDE, ROOM, Arrival, Body, Counts, Records, Sent, Way, number_at
from .schedule import Schedule

LEAVE_WITH_A_LINK = (Way.SOCKETIO, Way.SECOND)
"""An app leaves with its gateway, and another broker's device with that broker, without having said so."""


class Rule(StrEnum):
    MISSING = "missing"
    DISORDERED = "disordered"
    INVENTED = "invented"
    REPEATED = "repeated through planned stops"
    NEW_ID = "repeated under another event_id"
    SHARED_ID = "one event_id for two events"
    NO_ID = "no event_id"
    PRESENCE = "false last word on presence"
    RETAINED = "false retained output"
    TOTALS_DIFFER = "totals differ"
    TOTALS_OVER = "totals over"
    TOTALS_SHORT = "totals short"
    STORED_TWICE = "stored twice"


@dataclass(frozen=True)
class Breach:
    rule: Rule
    place: str
    detail: str


class Event(NamedTuple):
    """What a body says, in a form that a repeat shares. Presence and the end of a position have no number."""

    user: str
    signal: str
    number: int | None
    value: str | bool | None

    def __str__(self) -> str:
        words = {"location": ("outside", "inside"), "zone": ("leave", "enter"), "presence": ("offline", "online")}
        value = words[self.signal][self.value] if isinstance(self.value, bool) else self.value
        number = None if self.number is None else f"#{self.number}"
        return " ".join(part for part in (self.user, number, self.signal, value) if part)


def event_in(body: Body) -> Event | None:
    """Nothing for a body that no sender could have caused."""
    match body:
        case {"room": room} if room != ROOM:
            return None
        case {"signal": "like", "user": str(user), "data": {"n": int(number)}}:
            return Event(user, "like", number, None)
        case {"signal": "reaction", "user": str(user), "data": {"n": int(number)}, "emoji": str(emoji)}:
            return Event(user, "reaction", number, emoji)
        case {"signal": "location", "user": str(user), "ended": True}:
            return Event(user, "location", None, "ended")
        case {"signal": "location", "user": str(user), "lat": lat, "lon": lon} if lat in (INSIDE, OUTSIDE):
            return Event(user, "location", number_at(lon), lat == INSIDE)
        case {"signal": "zone", "reason": "ended" | "edited"}:
            return None
        case {"signal": "zone", "user": str(user), "inside": bool(inside), "lon": lon}:
            return Event(user, "zone", number_at(lon), inside)
        case {"signal": "presence", "user": str(user), "online": bool(online)}:
            return Event(user, "presence", None, online)
    return None


class Oracle:
    def __init__(self, records: Records, schedule: Schedule) -> None:
        self._records = records
        self._schedule = schedule
        self._histories: dict[str, list[Sent]] = defaultdict(list)
        for sent in records.sent:
            self._histories[sent.user].append(sent)
        self._causes = {event: sent for history in self._histories.values() for event, sent in _events_of(history)}

    def breaches(self) -> list[Breach]:
        found: list[Breach] = []
        for output, arrivals in self._records.arrivals.items():
            for check in (self._missing, self._disordered, self._invented, self._repeats, self._ids, self._presence):
                found += [Breach(rule, output, detail) for rule, detail in check(arrivals)]
        for broker, held in self._records.retained.items():
            found += [Breach(Rule.RETAINED, broker, detail) for detail in self._retained(held)]
        return [*found, *self._final_totals(), *self._earlier_totals()]

    def _missing(self, arrivals: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        arrived = {event_in(arrival.body) for arrival in arrivals}
        for event, sent in sorted(self._causes.items(), key=lambda item: item[1].at):
            if sent.is_acknowledged and event not in arrived:
                yield Rule.MISSING, f"{event}, sent at {sent.at:.2f}"

    def _disordered(self, arrivals: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        # A crossing is not something that its user sent, so crossings have an order of their own.
        latest: dict[tuple[str, bool], int] = defaultdict(int)
        for event, copies in self._copies(arrivals).items():
            stream = (event.user, event.signal == "zone")
            number = self._causes[event].number
            if number < latest[stream]:
                yield Rule.DISORDERED, f"{event} first came at {copies[0].at:.2f}, after #{latest[stream]}"
            latest[stream] = max(latest[stream], number)

    def _invented(self, arrivals: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        for arrival in arrivals:
            if not self._could_happen(event_in(arrival.body)):
                yield Rule.INVENTED, f"at {arrival.at:.2f}: {arrival.body}"

    def _could_happen(self, event: Event | None) -> bool:
        if event is None or event.user not in self._histories:
            return False
        history = self._histories[event.user]
        if event.signal == "presence":
            return any(sent.signal == "presence" for sent in history)
        if event.number is None:
            return history[0].way is Way.SOCKETIO
        return event in self._causes

    def _repeats(self, arrivals: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        for event, copies in self._copies(arrivals).items():
            if len(copies) == 1:
                continue
            times = ", ".join(f"{copy.at:.2f}" for copy in copies)
            if self._schedule.is_planned:
                yield Rule.REPEATED, f"{event} came at {times}"
            ids = [copy.body.get("event_id") for copy in copies]
            if len(set(ids)) > 1:
                yield Rule.NEW_ID, f"{event} came at {times}, as {ids}"

    def _ids(self, arrivals: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        owners: dict[str, Event] = {}
        for arrival in arrivals:
            event = event_in(arrival.body)
            if event is None:
                continue
            event_id = arrival.body.get("event_id")
            if not event_id:
                yield Rule.NO_ID, f"{event}, at {arrival.at:.2f}"
            elif owners.setdefault(event_id, event) != event:
                yield Rule.SHARED_ID, f"{event_id} is both {owners[event_id]} and {event}"

    def _presence(self, arrivals: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        reports: dict[str, list[Arrival]] = defaultdict(list)
        for arrival in arrivals:
            event = event_in(arrival.body)
            if event and event.signal == "presence":
                reports[event.user].append(arrival)
        for user, history in self._histories.items():
            if any(sent.signal == "presence" for sent in history):
                yield from self._presence_of(user, history, reports[user])

    def _presence_of(self, user: str, history: list[Sent], reports: list[Arrival]) -> Iterator[tuple[Rule, str]]:
        heard = [report.body["online"] for report in reports]
        distinct = [report.body["online"] for report in _without_repeats(reports)]
        told = ", ".join(f"{'on' if report.body['online'] else 'off'} at {report.at:.2f}" for report in reports[-6:])
        story = f"{user} last sent {_last(history, 'presence')}; the output ends with {told or 'nothing'}"
        truths = {bool(sent and sent.value) for sent in _possible_last(history, "presence")}
        # It must be true both for a reader who drops repeats and for one who does not.
        if any((states[-1] if states else False) not in truths for states in (heard, distinct)):
            yield Rule.PRESENCE, story
        if self._schedule.is_planned and _repeats_itself(heard, distinct):
            yield Rule.REPEATED, story
        changes = [state for state, _ in groupby(distinct)]
        said = [sent.value for sent in history if sent.signal == "presence"]
        if history[0].way not in LEAVE_WITH_A_LINK and not _is_subsequence(changes, said):
            yield Rule.INVENTED, f"{len(changes)} changes for {len(said)} sent: {story}"

    def _retained(self, held: dict[tuple[str, str], Body]) -> Iterator[str]:
        for user, signal in held:
            if user not in self._histories:
                yield f"{user} sent nothing, yet it holds {held[user, signal]}"
        for user, history in self._histories.items():
            for signal in ("location", "zone", "presence"):
                body = held.get((user, signal))
                if not _is_true(body, signal, history):
                    last = _last(history, "presence" if signal == "presence" else "location")
                    yield f"{user} last sent {last}, and its {signal} topic holds {body or 'nothing'}"

    def _final_totals(self) -> Iterator[Breach]:
        totals = self._records.totals
        if any(counts is None or counts != next(iter(totals.values())) for counts in totals.values()):
            yield Breach(Rule.TOTALS_DIFFER, "totals", str(totals))
        sent = _times_by_counter(self._records.sent)
        owed = _times_by_counter(each for each in self._records.sent if each.is_acknowledged)
        allowance = self._schedule.costly_faults * _most_in_a_second(sorted(chain(*owed.values())))
        for holder, counts in totals.items():
            if counts is None:
                continue
            for name, count in counts.items():
                if count > len(sent[name]):
                    yield Breach(Rule.TOTALS_OVER, holder, f"{name}: {count}, of {len(sent[name])} sent")
            acknowledged = Counter({name: len(times) for name, times in owed.items()})
            shortfall = (acknowledged - Counter(counts)).total()
            if shortfall > allowance:
                detail = f"{counts} is {shortfall} short of {dict(acknowledged)}; the faults excuse {allowance}"
                yield Breach(Rule.TOTALS_SHORT, holder, detail)

    def _earlier_totals(self) -> Iterator[Breach]:
        """A later loss could hide from the final totals that they were once over."""
        sent = _times_by_counter(self._records.sent)
        for reading in self._records.earlier_totals:
            counts: Counts = reading.body
            for name, count in counts.items():
                so_far = bisect_right(sent[name], reading.at)
                if count > so_far:
                    detail = f"{name}: {count} at {reading.at:.2f}, of {so_far} sent by then"
                    yield Breach(Rule.TOTALS_OVER, "the totals topic", detail)

    def _copies(self, arrivals: list[Arrival]) -> dict[Event, list[Arrival]]:
        """The arrivals of each event that has a cause, in the order in which the events first came."""
        copies: dict[Event, list[Arrival]] = defaultdict(list)
        for arrival in arrivals:
            event = event_in(arrival.body)
            if event is not None and event in self._causes:
                copies[event].append(arrival)
        return copies


def _events_of(history: list[Sent]) -> Iterator[tuple[Event, Sent]]:
    """The numbered events that one user's signals cause."""
    is_inside = False
    for sent in history:
        if sent.signal != "presence":
            yield Event(sent.user, sent.signal, sent.number, sent.value), sent
        if sent.signal == "location" and sent.value != is_inside:
            is_inside = not is_inside
            yield Event(sent.user, "zone", sent.number, is_inside), sent


def _possible_last(history: list[Sent], signal: str) -> list[Sent | None]:
    """Each signal that may have been the last to reach the broker, with `None` if perhaps none did."""
    possible: list[Sent | None] = [None]
    for sent in history:
        if sent.signal == signal:
            possible = [sent] if sent.is_acknowledged else [*possible, sent]
    return possible


def _last(history: list[Sent], signal: str) -> str:
    sent = _possible_last(history, signal)[-1]
    if sent is None:
        return f"no {signal}"
    doubt = "" if sent.is_acknowledged else " (not acknowledged)"
    return f"{Event('', signal, sent.number, sent.value)} at {sent.at:.2f}{doubt}"


def _is_true(body: Body | None, signal: str, history: list[Sent]) -> bool:
    """Whether a retained output may end with this. Every app has left by then, which ends its position."""
    event = event_in(body) if body else None
    if body and (event is None or event.signal != signal):
        return False
    if signal == "presence":
        return bool(event and event.value) in {bool(sent and sent.value) for sent in _possible_last(history, signal)}
    fixes = [None] if history[0].way is Way.SOCKETIO else _possible_last(history, "location")
    if signal == "zone":
        return bool(event and event.value) in {bool(fix and fix.value) for fix in fixes}
    return event in [Event(fix.user, signal, fix.number, fix.value) if fix else None for fix in fixes]


def _without_repeats(arrivals: list[Arrival]) -> Iterator[Arrival]:
    seen = set()
    for arrival in arrivals:
        event_id = arrival.body.get("event_id")
        if event_id is None or event_id not in seen:
            yield arrival
        seen.add(event_id)


def _repeats_itself(heard: list[bool], distinct: list[bool]) -> bool:
    return len(heard) > len(distinct) or any(earlier == later for earlier, later in pairwise(heard))


def _is_subsequence(part: Iterable[object], whole: Iterable[object]) -> bool:
    rest = iter(whole)
    return all(item in rest for item in part)


def _times_by_counter(signals: Iterable[Sent]) -> dict[str, list[float]]:
    times: dict[str, list[float]] = defaultdict(list)
    for sent in sorted(signals, key=lambda sent: sent.at):
        if sent.signal in ("like", "reaction"):
            times[str(sent.value or "like")].append(sent.at)
    return times


def _most_in_a_second(times: list[float]) -> int:
    return max((bisect_right(times, at + 1) - index for index, at in enumerate(times)), default=0)

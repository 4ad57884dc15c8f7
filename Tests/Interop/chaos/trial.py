"""One run of one schedule, from the first process to the report."""

import json
import time
import traceback
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import asdict
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path

from harness import Scope
from harness.faults import SETTLING

from .clock import Clock
from .deployment import Deployment
from .injector import Injector
from .oracle import Breach, Oracle, Rule
from .records import Arrival, Records, Sent, Way
from .schedule import LANES, Fault, Schedule
from .traffic import Traffic

RECOVERY = 75.0
"""Seconds for all to come right after the last fault. A post's pauses are of up to a minute."""

LONGEST_WATCH = 35.0
"""Seconds in which a false word may still come. A user who has no position leaves their zone after 30."""

SHOWN = 4
"""Breaches in a report, for each rule and place."""


class Trial:
    """`lacks` may name `batch`, `event_id` and `tracks`, for a release that has none of them."""

    def __init__(
        self, schedule: Schedule, directory: Path, lacks: Collection[str] = (), recovery: float = RECOVERY
    ) -> None:
        self._schedule = schedule
        self._directory = directory
        self._lacks = lacks
        self._recovery = recovery
        self._clock = Clock()
        self._began = "never"
        self._timeline: dict[Fault, str] = {}
        self._logs: dict[str, str] = {}
        self._records = Records([], {})
        self._breaches: list[Breach] = []
        self._errors: list[str] = []

    @property
    def has_passed(self) -> bool:
        return not self._breaches and not self._errors

    def run(self) -> None:
        # The harness prints the end of every log, which would bury the report.
        with redirect_stdout(StringIO()):
            try:
                with Scope(self._directory) as scope:
                    self._run_in(scope)
            except Exception as error:
                self._note(error)
        if not self.has_passed:
            self._save()

    def report(self) -> str:
        owed = sum(sent.is_acknowledged for sent in self._records.sent)
        arrived = sum(map(len, self._records.arrivals.values()))
        summary = f"{self._schedule}; {owed} of {len(self._records.sent)} signals acknowledged, {arrived} arrivals"
        if self.has_passed:
            return f"passed: {summary}; {self._counted()}"
        lines = [f"FAILED: {summary}", f"  Times are seconds since {self._began}."]
        lines += [f"  {fault.at:7.2f}  {fault}  ({outcome})" for fault, outcome in self._timeline.items()]
        groups = defaultdict(list)
        for breach in self._breaches:
            groups[breach.rule, breach.place].append(breach.detail)
        for (rule, place), details in groups.items():
            lines.append(f"  {rule}, at {place}: {len(details)}")
            lines += [f"      {detail}" for detail in details[:SHOWN]]
        return "\n".join([*lines, *self._errors, f"  The logs and records are in {self._directory}"])

    def _counted(self) -> str:
        """The promise excuses much in a run with many faults, so a pass shows how much of that was used."""
        owed = sum(sent.is_acknowledged and sent.signal in ("like", "reaction") for sent in self._records.sent)
        counted = sum((self._records.totals["our broker"] or {}).values())
        return f"totals of {counted} for {owed} acknowledged"

    def _run_in(self, scope: Scope) -> None:
        has_batch, has_tracks = ("batch" not in self._lacks), ("tracks" not in self._lacks)
        deployment = Deployment(scope, self._clock, self._schedule.gateways, has_batch=has_batch, has_tracks=has_tracks)
        scope.callback(self._read_logs, deployment)
        sent = self._play(deployment)
        for way in Way:
            has_sent = any(each.is_acknowledged for each in sent if each.way is way and each.signal != "presence")
            if not has_sent:
                self._errors.append(f"  Nothing was acknowledged by way of {way}, so the run says nothing of it.")
        deadline = self._clock.now + self._recovery
        self._judge(deployment, sent)
        while self._breaches and self._clock.now < deadline:
            time.sleep(2)
            self._judge(deployment, sent)
        if not self._breaches:
            # Nothing marks the end of the time in which a repeat or a false word could come.
            time.sleep(min(LONGEST_WATCH, max(SETTLING, self._schedule.seconds / 3)))
            self._judge(deployment, sent)

    def _play(self, deployment: Deployment) -> list[Sent]:
        """Returns when the traffic has ended and every fault is over."""
        injector = Injector(deployment, self._schedule, self._clock)
        self._timeline = injector.timeline
        ways = [Traffic(way, deployment, self._clock, self._schedule.seed) for way in Way]
        self._clock.reset()
        self._began = datetime.now(UTC).isoformat(timespec="milliseconds")
        with ThreadPoolExecutor(len(ways) + len(LANES) + 1) as threads:
            jobs = [threads.submit(traffic.run, self._schedule.seconds) for traffic in ways]
            jobs += [threads.submit(injector.run, lane) for lane in LANES]
            if recording := deployment.recording:
                plan = (self._clock, self._schedule.seed, self._schedule.seconds)
                jobs.append(threads.submit(recording.kill_now_and_then, *plan))
        for job in jobs:
            if error := job.exception():
                self._note(error)
        return sorted((sent for traffic in ways for sent in traffic.sent), key=lambda sent: sent.at)

    def _judge(self, deployment: Deployment, sent: list[Sent]) -> None:
        self._records = deployment.records(sent)
        excused = [Rule.NO_ID] if "event_id" in self._lacks else []
        breaches = Oracle(self._records, self._schedule).breaches()
        breaches += deployment.recording.breaches(sent) if deployment.recording else []
        self._breaches = [breach for breach in breaches if breach.rule not in excused]

    def _note(self, error: BaseException) -> None:
        self._errors.append("".join(traceback.format_exception(error)))

    def _read_logs(self, deployment: Deployment) -> None:
        self._logs = {deployment.name_of(gateway): gateway.log for gateway in deployment.gateways}
        if deployment.recording:
            self._logs["recorder"] = deployment.recording.log

    def _save(self) -> None:
        self._write("report.txt", [self.report()])
        self._write("breaches.txt", [f"{each.rule}, at {each.place}: {each.detail}" for each in self._breaches])
        self._write("sent.jsonl", [_json_of(sent) for sent in self._records.sent])
        for output, arrivals in self._records.arrivals.items():
            self._write(f"{output}.jsonl", [_json_of(arrival) for arrival in arrivals])
        for name, log in self._logs.items():
            self._write(f"{name}.log", log.splitlines())

    def _write(self, name: str, lines: list[str]) -> None:
        (self._directory / name.replace(" ", "-")).write_text("".join(f"{line}\n" for line in lines))


def _json_of(record: Sent | Arrival) -> str:
    return json.dumps(asdict(record), ensure_ascii=False)

"""Does to a deployment what a schedule says."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from signal import SIGKILL, SIGTERM

from harness import Broker, Gateway, wait_until

from .clock import Clock
from .deployment import STARTING, Deployment
from .schedule import Fault, Kind, Schedule, Target


class Injector:
    def __init__(self, deployment: Deployment, schedule: Schedule, clock: Clock) -> None:
        self._deployment = deployment
        self._schedule = schedule
        self._clock = clock
        self.timeline = {fault: "not reached" for fault in schedule.faults}
        """When each fault really began and ended, and whom it struck."""

    def run(self, lane: Sequence[Kind]) -> None:
        for fault in self._schedule.faults:
            if fault.kind in lane:
                self._clock.sleep_until(fault.at)
                self._inject(fault)

    def _inject(self, fault: Fault) -> None:
        victims = self._victims(fault.target)
        self.timeline[fault] = f"{', '.join(map(self._deployment.name_of, victims))} from {self._clock.now:.2f}".strip()
        with ExitStack() as outages:
            for outage in self._outages(fault.kind, victims):
                outages.enter_context(outage)
            time.sleep(fault.seconds)
        self.timeline[fault] += f" to {self._clock.now:.2f}"

    def _victims(self, target: Target) -> list[Gateway]:
        gateways = self._deployment.gateways
        if target is Target.NONE:
            return []
        if target is Target.ALL:
            return gateways
        leader = self._deployment.leader() or gateways[0]
        followers = [gateway for gateway in gateways if gateway is not leader]
        return followers[:1] if target is Target.FOLLOWER and followers else [leader]

    def _outages(self, kind: Kind, victims: list[Gateway]) -> list[AbstractContextManager[None]]:
        deployment = self._deployment
        match kind:
            case Kind.STOP:
                return [self._ended(gateway, SIGTERM, status=0) for gateway in victims]
            case Kind.KILL:
                return [self._ended(gateway, SIGKILL, status=-SIGKILL) for gateway in victims]
            case Kind.RELOAD:
                return [self._reloaded(gateway) for gateway in victims]
            case Kind.FREEZE:
                return [self._frozen(gateway) for gateway in victims]
            case Kind.CUT:
                return [deployment.links[gateway].cut() for gateway in victims]
            case Kind.SILENCE:
                return [deployment.links[gateway].silenced() for gateway in victims]
            case Kind.CUT_SECOND:
                return [deployment.second_links[gateway].cut() for gateway in victims]
            case Kind.SILENCE_SECOND:
                return [deployment.second_links[gateway].silenced() for gateway in victims]
            case Kind.RESTART_BROKER:
                return [_stopped(deployment.broker)]
            case Kind.RESTART_SECOND:
                return [_stopped(deployment.second_broker)]
            case Kind.BACKEND_REFUSES:
                return [deployment.backend.refusing()]
            case Kind.BACKEND_FAILS:
                return [deployment.backend.failing()]

    @contextmanager
    def _ended(self, gateway: Gateway, signal: int, status: int) -> Iterator[None]:
        name = self._deployment.name_of(gateway)
        self._require_running(gateway)
        gateway.signal(signal)
        wait_until(lambda: not gateway.running, f"{name} to end", STARTING)
        assert gateway.wait() == status, f"{name} ended with status {gateway.wait()}"
        yield
        gateway.start(ready=False)
        # An operator waits for this. In any other schedule the broker may be out of reach.
        if self._schedule.is_planned:
            gateway.wait_until_ready(STARTING)

    @contextmanager
    def _reloaded(self, gateway: Gateway) -> Iterator[None]:
        self._require_running(gateway)
        self._deployment.edit(gateway)
        gateway.reload()
        outcome = gateway.log_lines("reloaded")[-1]
        assert "not reloaded" not in outcome, outcome
        yield

    @contextmanager
    def _frozen(self, gateway: Gateway) -> Iterator[None]:
        self._require_running(gateway)
        gateway.pause()
        yield
        gateway.resume()

    def _require_running(self, gateway: Gateway) -> None:
        assert gateway.running, f"{self._deployment.name_of(gateway)} ended by itself, with status {gateway.wait()}"


@contextmanager
def _stopped(broker: Broker) -> Iterator[None]:
    assert broker.stop() == 0, "a broker did not stop cleanly"
    yield
    broker.start()

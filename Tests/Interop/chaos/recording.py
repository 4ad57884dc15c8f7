"""The recorder's part in a run: it is killed now and then, and must still hold each fix once."""

import random
from collections import Counter

from harness import Gateway
from harness.recorder import Recorder

from .clock import Clock
from .oracle import Breach, Rule
from .records import Sent, number_at

PLACE = "the recorder"


class Recording:
    def __init__(self, gateway: Gateway, broker_url: str, patience: float) -> None:
        self._recorder = Recorder(gateway, {"mqtt": {"url": broker_url}}).start(patience)

    @property
    def log(self) -> str:
        return self._recorder.log

    def kill_now_and_then(self, clock: Clock, seed: int, seconds: float) -> None:
        chance = random.Random(seed)
        for moment in sorted(chance.uniform(0, seconds) for _ in range(1 + int(seconds / 20))):
            clock.sleep_until(moment)
            self._recorder.kill()
            clock.sleep_until(moment + chance.choice([0, 0, 3]))
            self._recorder.spawn()

    def breaches(self, sent: list[Sent]) -> list[Breach]:
        return judge([(user, number_at(lon / 1e7)) for user, _, _, lon in self._recorder.rows()], sent)


def judge(stored: list[tuple[str, int]], sent: list[Sent]) -> list[Breach]:
    """Each stored fix is given as its user and its number."""
    counts = Counter(stored)
    fixes = {(each.user, each.number): each for each in sent if each.signal == "location"}
    found = [(Rule.MISSING, key) for key, each in fixes.items() if each.is_acknowledged and key not in counts]
    found += [(Rule.INVENTED, key) for key in counts if key not in fixes]
    found += [(Rule.STORED_TWICE, key) for key, count in counts.items() if count > 1]
    return [Breach(rule, PLACE, f"{user} #{number}") for rule, (user, number) in found]

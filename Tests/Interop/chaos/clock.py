import time


class Clock:
    """Seconds since the traffic began. Every time in a report is read from it."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._origin = time.monotonic()

    @property
    def now(self) -> float:
        return time.monotonic() - self._origin

    def sleep_until(self, moment: float) -> None:
        time.sleep(max(0, moment - self.now))

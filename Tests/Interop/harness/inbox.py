import secrets
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from .waiting import PATIENCE

T = TypeVar("T")

FENCE = "harness-fence-"


def new_fence() -> str:
    """A name for a message that only marks a point in time. Inboxes hide every message that holds one."""
    return FENCE + secrets.token_hex(6)


class Inbox(Generic[T]):
    """What a client has received and the test has not yet taken, oldest first. Any thread may `put`."""

    def __init__(self) -> None:
        self._items: list[T] = []
        self._fences: list[str] = []
        self._changed = threading.Condition()

    def put(self, item: T) -> None:
        with self._changed:
            if FENCE in (text := repr(item)):
                self._fences.append(text)
            else:
                self._items.append(item)
            self._changed.notify_all()

    def take(self, matches: Callable[[T], object], what: str, timeout: float = PATIENCE) -> T:
        """Waits for the oldest item that matches and removes it. The others stay."""
        __tracebackhide__ = True

        def position() -> int | None:
            return next((index for index, item in enumerate(self._items) if matches(item)), None)

        with self._changed:
            self._wait(lambda: position() is not None, what, timeout)
            return self._items.pop(position() or 0)

    def next(self, timeout: float = PATIENCE) -> T:
        __tracebackhide__ = True
        return self.take(lambda _: True, "anything", timeout)

    def rest(self, send_fence: Callable[[str], object]) -> list[T]:
        """Takes all that is here or on its way, without sleeping.

        `send_fence` sends the name it is given along the path of the other messages. That path keeps order, so
        once the fence is here, so is everything before it.
        """
        __tracebackhide__ = True
        fence = new_fence()
        send_fence(fence)
        with self._changed:
            self._wait(lambda: any(fence in text for text in self._fences), "the fence", PATIENCE)
            items, self._items = self._items, []
            return items

    def _wait(self, condition: Callable[[], bool], what: str, timeout: float) -> None:
        __tracebackhide__ = True
        if not self._changed.wait_for(condition, timeout):
            held = "".join(f"\n  {item!r:.300}" for item in self._items[-30:]) or " nothing"
            raise AssertionError(f"waited {timeout:g} s for {what}; the inbox holds{held}")

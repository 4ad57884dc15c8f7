"""The example's lobby as a public stream."""

from typing import Any

from .gateway import Gateway, merged
from .videosdk_app import VIDEOSDK
from .waiting import wait_until


def lobby(**keys: Any) -> dict[str, Any]:
    """Changes to the example configuration: all three doors, and these keys under the lobby."""
    return merged(VIDEOSDK, {"rooms": {"lobby": keys}})


def totals_reach(gateway: Gateway, likes: int) -> dict[str, Any]:
    """Waits until the broker retains at least so many likes, and returns the totals."""

    def reached() -> dict[str, Any] | None:
        message = gateway.broker.retained("live/lobby/totals").get("live/lobby/totals")
        return dict(message.json) if message and message.json["likes"] >= likes else None

    return wait_until(reached, f"a total of {likes} likes")

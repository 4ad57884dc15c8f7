"""Made-up drives, and the track that comes of them."""

import time
from typing import Any

from .gateway import Gateway
from .waiting import wait_until
from .web import WebClient

START = int(time.time()) - 80_000


def fix(second: float, lat: float, lon: float = 4, **more: Any) -> dict[str, Any]:
    return {"lat": lat, "lon": lon, "time": START + second, **more}


def track(gateway: Gateway, count: int, query: str = "", user: str = "van") -> Any:
    """Once it has so many points."""
    __tracebackhide__ = True

    def whole() -> Any:
        answer = WebClient(gateway).get(f"/users/{user}/track{query}")
        return answer if len(answer["points"]) == count else None

    return wait_until(whole, f"{count} points")

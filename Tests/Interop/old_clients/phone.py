"""WorldPin's handlers, for any client library. It prints what it hears, returns a reaction and leaves at a like."""

import json
from collections.abc import Callable
from functools import partial

EVENTS = ["connect", "join", "update", "disappear", "reaction"]


def play(
    on: Callable[..., object], emit: Callable[..., object], transport: Callable[[], str], leave: Callable[[], object]
) -> None:
    def show(*words: object) -> None:
        print(json.dumps(words, ensure_ascii=False, separators=(",", ":")) + "\n", end="", flush=True)

    def heard(event: str, *data: object) -> None:
        show(event, *data)
        if event in ("connect", "join"):
            emit("location", "52.373100,4.892200")
        elif event == "reaction":
            show("transport", transport())
            emit("reaction", "👍🏽", callback=partial(show, "acknowledged"))

    on("like", lambda _: leave())
    for event in EVENTS:
        on(event, partial(heard, event))

"""Runs participants of the unmodified VideoSDK package: commands on stdin, events on stdout, as lines of JSON."""

import asyncio
import json
import socket
import sys
from typing import Any

if [name for _, name in socket.if_nameindex()] != ["lo"]:
    sys.exit("The VideoSDK package can dial its vendor, so it runs only where there is nothing but loopback.")

from videosdk import MeetingEventHandler, VideoSDK


def report(who: str | None, event: str, data: Any = None) -> None:
    sys.stdout.write(json.dumps([who, event, data]) + "\n")
    sys.stdout.flush()


def audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Reports every host that is looked up or sent to, whether or not it can be reached."""
    if event in ("socket.getaddrinfo", "socket.gethostbyname"):
        report(None, "dialled", str(arguments[0]))
    elif event in ("socket.connect", "socket.sendto", "socket.sendmsg") and isinstance(arguments[1], tuple):
        report(None, "dialled", arguments[1][0])


class Listener(MeetingEventHandler):  # type: ignore[misc]
    def __init__(self, who: str) -> None:
        super().__init__()
        self.who = who

    def on_meeting_joined(self, _data: Any) -> None:
        report(self.who, "entered", True)

    def on_meeting_state_change(self, data: Any) -> None:
        if data["state"] == "FAILED":
            report(self.who, "entered", False)

    def on_participant_joined(self, participant: Any) -> None:
        report(self.who, "joined", {"id": participant.id, "name": participant.display_name})

    def on_participant_left(self, participant: Any) -> None:
        report(self.who, "left", participant.id)


async def obey(meetings: dict[str, Any], who: str, command: str, data: Any) -> None:
    if command == "join":
        loop = asyncio.get_running_loop()
        meetings[who] = VideoSDK.init_meeting(mic_enabled=False, webcam_enabled=False, loop=loop, **data)
        meetings[who].add_event_listener(Listener(who))
        await meetings[who].async_join()
    elif command == "subscribe":
        config = {"topic": data, "cb": lambda message: report(who, "message", message)}
        report(who, "subscribed", await meetings[who].pubsub.subscribe(config))
    elif command == "publish":
        await meetings[who].pubsub.publish(data)
    elif command == "leave":
        meetings[who].leave()


async def main() -> None:
    meetings: dict[str, Any] = {}
    while line := await asyncio.to_thread(sys.stdin.readline):
        await obey(meetings, *json.loads(line))


sys.addaudithook(audit)
asyncio.run(main())

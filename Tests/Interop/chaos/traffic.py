"""Seeded users, who come, send for a while and fall silent.

Going offline ends a position, and with it a visit to a zone. So vans cross the zone's edge and have no presence, phones
have only presence, and apps keep outside. Users fall silent throughout a run, so that some have their last word
in a fault.
"""

import itertools
import random
import time
from dataclasses import dataclass

from harness.watcher import Payload

from .clock import Clock
from .deployment import Deployment
from .records import INSIDE, OUTSIDE, ROOM, Body, Sent, Way, longitude_of
from .senders import HTTPSender, MQTTSender, Sender, SocketIOSender, any_ready

PAUSE = 0.2
"""The mean of the seconds between two signals on one way in."""

EMOJI = ("🎉", "🔥")
ROLES = ("van", "van", "van", "phone")


@dataclass
class User:
    name: str
    role: str
    signals_left: int
    dates_fixes: bool
    retains_fixes: bool
    number: int = 0
    is_inside: bool | None = None
    is_online: bool = False


class Traffic:
    """All that is sent by one way in, one signal at a time."""

    def __init__(self, way: Way, deployment: Deployment, clock: Clock, seed: int) -> None:
        self.sent: list[Sent] = []
        self._way = way
        self._deployment = deployment
        self._clock = clock
        self._chance = random.Random(f"traffic {way} {seed}")
        self._routing = random.Random(f"routing {way} {seed}")
        self._serial = itertools.count(1)

    def run(self, seconds: float) -> None:
        match self._way:
            case Way.TOPIC:
                self._run_devices(MQTTSender(self._deployment.broker, f"live/{ROOM}/{{signal}}/{{user}}"), seconds)
            case Way.INPUT:
                self._run_devices(MQTTSender(self._deployment.broker, "fleet/{user}/{signal}"), seconds)
            case Way.SECOND:
                self._run_devices(MQTTSender(self._deployment.second_broker, "fleet/{user}/{signal}"), seconds)
            case Way.HTTP:
                self._run_devices(HTTPSender(self._deployment.gateways, self._routing), seconds)
            case Way.SOCKETIO:
                while self._pause(seconds):
                    self._run_app(seconds)

    def _run_devices(self, sender: Sender, seconds: float) -> None:
        users = [self._new_user(role) for role in ROLES]
        while self._pause(seconds):
            if not sender.connect():
                continue
            index = self._chance.randrange(len(users))
            if not self._send_next(sender, users[index]):
                users[index] = self._new_user(users[index].role)
        sender.close()

    def _run_app(self, seconds: float) -> None:
        gateway = any_ready(self._deployment.gateways, self._routing)
        if gateway is None:
            return
        user = self._new_user("app")
        sender = SocketIOSender(gateway, user.name)
        self._record(user, "presence", True)
        may_go_on = sender.connect()
        while may_go_on and self._pause(seconds):
            may_go_on = self._send_next(sender, user)
        sender.close()
        # Nobody acknowledges that a socket is closed, but it is certain.
        self._record(user, "presence", False).is_acknowledged = True

    def _pause(self, seconds: float) -> bool:
        """Whether there is time for another signal afterwards."""
        time.sleep(self._routing.uniform(0, 2 * PAUSE))
        return self._clock.now < seconds

    def _new_user(self, role: str) -> User:
        return User(
            f"{self._way}-{role}{next(self._serial)}",
            role,
            signals_left=self._chance.randint(1, 8) if role == "phone" else self._chance.randint(8, 40),
            dates_fixes=self._chance.random() < 0.5,
            # On our own topics a position that is not retained ends with the last gateway that heard it.
            retains_fixes=self._way is Way.TOPIC or self._chance.random() < 0.5,
        )

    def _send_next(self, sender: Sender, user: User) -> bool:
        """Whether the user goes on. One who is in doubt does not, since their signal may yet arrive at any time."""
        sent = self._next_signal(user)
        retain = sent.signal == "presence" or (sent.signal == "location" and user.retains_fixes)
        sent.is_acknowledged = sender.send(user.name, sent.signal, _payload(sent, user), retain=retain)
        user.signals_left -= 1
        return sent.is_acknowledged and user.signals_left > 0

    def _next_signal(self, user: User) -> Sent:
        if user.role == "phone":
            user.is_online = not user.is_online
            return self._record(user, "presence", user.is_online)
        signal = self._chance.choice(["like", "reaction", "location", "location"])
        if signal == "location":
            may_enter = user.role == "van" and user.is_inside is not None
            user.is_inside = may_enter and self._chance.random() < 0.5
            sent = self._record(user, signal, user.is_inside)
        else:
            sent = self._record(user, signal, self._chance.choice(EMOJI) if signal == "reaction" else None)
        if self._chance.random() < 0.25:
            sent.event_id = f"{user.name}.{sent.number}"
        return sent

    def _record(self, user: User, signal: str, value: str | bool | None) -> Sent:
        user.number += 1
        self.sent.append(Sent(self._clock.now, self._way, user.name, user.number, signal, value))
        return self.sent[-1]


def _payload(sent: Sent, user: User) -> Payload:
    if sent.signal == "presence":
        return "online" if sent.value else "offline"
    body: Body = {"event_id": sent.event_id}
    if sent.signal == "location":
        body["lat"] = INSIDE if sent.value else OUTSIDE
        body["lon"] = longitude_of(sent.number)
        body["time"] = int(time.time() * 1000) if user.dates_fixes else None
    else:
        body["n"] = sent.number
        body["emoji"] = sent.value
    return {key: value for key, value in body.items() if value is not None}

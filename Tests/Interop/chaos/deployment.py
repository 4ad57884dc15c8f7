"""The processes of one run, and their configuration."""

from typing import Any

import requests

from harness import Gateway, Scope, wait_until
from harness.faults import SavingBroker, leader_of
from harness.web import API_KEY, SECRET

from .clock import Clock
from .link import Link
from .receivers import Backend, Subscriber, bodies_in
from .recording import Recording
from .records import FIRST_LONGITUDE, INSIDE, RADIUS, ROOM, ZONE, Arrival, Body, Counts, Records, Sent, counts_in

BROKER_SETTINGS = "max_queued_messages 1000000\nmax_inflight_messages 256\nset_tcp_nodelay true\nlog_timestamp true"
EVENTS, PROBES, TOTALS = "out/events", "out/probes", f"live/{ROOM}/totals"
APP_SECRET = "a secret that is long enough for HS256"
STARTING = 60.0
"""Seconds that a gateway may take to start or stop, on a machine that runs several seeds."""


class Deployment:
    def __init__(self, scope: Scope, clock: Clock, gateways: int, *, has_batch: bool, has_tracks: bool) -> None:
        self._has_batch = has_batch
        self._tracks = {"path": str(scope.directory / "tracks")} if has_tracks else None
        self.broker = SavingBroker(scope, BROKER_SETTINGS).start()
        self.second_broker = SavingBroker(scope, BROKER_SETTINGS).start()
        self.backend = Backend(scope, clock)
        self._subscriber = Subscriber(self.broker, clock, EVENTS, PROBES, TOTALS)
        self._second_subscriber = Subscriber(self.second_broker, clock, EVENTS)
        self.gateways = [Gateway(self.broker) for _ in range(gateways)]
        self.links = {gateway: Link(self.broker) for gateway in self.gateways}
        self.second_links = {gateway: Link(self.second_broker) for gateway in self.gateways}
        for gateway in self.gateways:
            gateway.configure(self._config(gateway))
            gateway.start(ready=False).wait_until_ready(STARTING)
        leader_of(*self.gateways)
        self.recording = Recording(self.gateways[0], self.broker.url, STARTING) if has_tracks else None
        self._await_the_second_broker()

    def name_of(self, gateway: Gateway) -> str:
        return f"gateway {self.gateways.index(gateway) + 1}"

    def leader(self) -> Gateway | None:
        """The first that says that it leads. Only the choice of a fault's victim depends on it."""
        for gateway in self.gateways:
            answer = answer_to(f"{gateway.admin_url}/metrics")
            if answer and "gangway_leader 1" in answer.text.splitlines():
                return gateway
        return None

    def edit(self, gateway: Gateway) -> None:
        """Adds or removes rules that no traffic meets, so that a reload has something to change."""
        config = self._config(gateway)
        if gateway.config["inputs"] == config["inputs"]:
            for broker in ({}, {"broker": "second"}):
                config["inputs"].append({**broker, "topic": "spare/{user}", "signal": "like", "room": "spare"})
            config["outputs"].insert(0, {"room": "spare", "topic": "out/spare"})
        gateway.configure(config)

    def arrivals(self) -> dict[str, list[Arrival]]:
        arrivals = {
            "the URL": self.backend.arrivals["/single"],
            "the topic on our broker": self._subscriber.arrivals[EVENTS],
            "the topic on the second broker": self._second_subscriber.arrivals[EVENTS],
        }
        if self._has_batch:
            arrivals["the URL with batch"] = self.backend.arrivals["/batch"]
        return {output: list(bodies) for output, bodies in arrivals.items()}

    def records(self, sent: list[Sent]) -> Records:
        totals = {self.name_of(gateway): _totals_of(gateway) for gateway in self.gateways}
        stored = self.broker.retained(TOTALS).get(TOTALS)
        totals["our broker"] = counts_in(stored.json) if stored else {}
        return Records(
            sent,
            self.arrivals(),
            {"our broker": _retained_on(self.broker), "the second broker": _retained_on(self.second_broker)},
            totals,
            [Arrival(each.at, counts_in(each.body)) for each in list(self._subscriber.arrivals[TOTALS])],
        )

    def _config(self, gateway: Gateway) -> dict[str, Any]:
        room = {
            "totals": True,
            "tracks": "1d" if self._tracks else None,
            "http": {},
            "socketio": {"namespace": f"/{ROOM}"},
            "zones": {ZONE: {"lat": INSIDE, "lon": FIRST_LONGITUDE, "radius": RADIUS}},
        }
        probe = {"broker": "second", "topic": "probe/{user}", "signal": "like", "room": "probe"}
        return {
            "mqtt": {"url": self.links[gateway].url},
            "brokers": {"second": {"url": self.second_links[gateway].url}},
            "pusher": None,
            "tracks": self._tracks,
            "socketio": {"secret": APP_SECRET},
            "http": {"secret": SECRET, "api_key": API_KEY},
            "rooms": {"lobby": None, "{room}": None, ROOM: room},
            "inputs": [*_inputs({}), *_inputs({"broker": "second"}), probe],
            "outputs": [*self._outputs(), {"room": "probe", "signals": "like", "topic": PROBES}],
        }

    def _outputs(self) -> list[dict[str, Any]]:
        everything = {"room": ROOM, "signals": ["like", "reaction", "location", "presence", "zone"]}
        outputs: list[dict[str, Any]] = [{**everything, "url": f"{self.backend.url}/single"}]
        if self._has_batch:
            outputs.append({**everything, "url": f"{self.backend.url}/batch", "batch": 20})
        for broker in ({}, {"broker": "second"}):
            outputs.append({**everything, **broker, "topic": EVENTS})
            for signal, level in (("location", "location"), ("zone", "zone/{zone}"), ("presence", "presence")):
                topic = f"last/{{user}}/{level}"
                outputs.append({**broker, "room": ROOM, "signals": signal, "topic": topic, "retain": True})
        return outputs

    def _await_the_second_broker(self) -> None:
        """Nothing is owed from before the first leader subscribed there, which readiness does not wait for."""

        def probe_has_arrived() -> bool:
            self.second_broker.publish("probe/probe", "{}")
            return bool(self._subscriber.arrivals[PROBES])

        wait_until(probe_has_arrived, "a like from the second broker", STARTING)


def answer_to(url: str, timeout: float = 0.5, **headers: str) -> requests.Response | None:
    """Nothing unless the status is 200. A frozen gateway accepts the connection, so the wait is short."""
    try:
        response = requests.get(url, headers=headers, timeout=timeout)
    except requests.RequestException:
        return None
    return response if response.ok else None


def _inputs(broker: dict[str, str]) -> list[dict[str, Any]]:
    fields = {
        "like": {"fields": {"event_id": "event_id"}, "keep": {"n": "n"}},
        "reaction": {"fields": {"event_id": "event_id", "value": "emoji"}, "keep": {"n": "n"}},
        "location": {"fields": {"event_id": "event_id", "lat": "lat", "lon": "lon", "time": "time"}},
        "presence": {},
    }
    return [
        {**broker, "topic": f"fleet/{{user}}/{signal}", "signal": signal, "room": ROOM, **keys}
        for signal, keys in fields.items()
    ]


def _totals_of(gateway: Gateway) -> Counts | None:
    answer = answer_to(f"{gateway.url}/rooms/{ROOM}?limit=1", timeout=10, Authorization=f"Bearer {API_KEY}")
    return counts_in(answer.json()["stats"].get("totals", {})) if answer else None


def _retained_on(broker: SavingBroker) -> dict[tuple[str, str], Body]:
    held = {}
    for topic, message in broker.retained("last/#").items():
        user, signal = topic.split("/")[1:3]
        held[user, signal] = bodies_in(message.payload)[0]
    return held

"""What a program offers its users, each kind as a set of lines that a later program's must include."""

import json
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import requests
from paho.mqtt.client import topic_matches_sub

from harness import PATIENCE, Broker, Scope
from harness.faults import leader_of
from harness.web import API_KEY

from .recording import Recording
from .scene import populate, send_events

DOOR_ROUTES = """
    POST /apps/1/events, POST /apps/1/batch_events, GET /apps/1/channels, GET /apps/1/channels/news,
    GET /apps/1/channels/presence-chat/users, POST /apps/1/users/dee/terminate_connections,
    POST /like, POST /users, POST /pusher/auth/presence,
    GET /socket.io/?EIO=3&transport=polling, GET /socket.io/?EIO=4&transport=polling,
    POST /infra/v1/meetings/server-init-config,
    GET /rooms/vans, GET /rooms/vans/users/van1, GET /rooms/vans/positions, GET /rooms/vans/events,
    POST /rooms/vans/like/ana, POST /rooms/vans/reaction/ana, POST /rooms/vans/location/ana,
    POST /rooms/vans/presence/ana, GET /rooms/vans/track, POST /rooms/vans/track,
    PUT /rooms/vans/bans/ana, DELETE /rooms/vans/bans/ana
"""
"""Those of the manuals. The WebSocket routes are not here, since the scene's apps come by them."""

ADMIN_ROUTES = "GET /, GET /healthz, GET /readyz, GET /metrics"

TOPICS = """
    +/like/+ +/reaction/+ +/location/ana +/presence/+/+ +/presence/+/~~grace +/ban/+ +/seen/+ +/zone/+/+
    +/totals +/stats _status _errors _gateways/+ _gateways/_notes/+
    _doors/pusher/+/event/+ _doors/pusher/+/cache _doors/pusher/+/guests/+ _doors/pusher/+/presence/+/+
    _doors/pusher/+/subscribers/+ _doors/viewers/+/subscribers/+ _doors/videosdk/+/event/+ _doors/videosdk/+/history/+/+
"""
"""Those of the manuals that gateways write, below the root."""


def run(program: Path, *words: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True, timeout=PATIENCE, **options)


def keys(program: Path, _recording: Recording, _scope: Scope) -> set[str]:
    """The path of every key, with `*` for a name of the user's, and of every choice, after a `=`."""

    def paths(schema: dict[str, Any], path: str) -> Iterator[str]:
        yield path
        yield from (f"{path}={choice}" for choice in schema.get("enum", []))
        for key, child in {**schema.get("properties", {}), "*": schema.get("additionalProperties")}.items():
            if isinstance(child, dict):
                yield from paths(child, f"{path}.{key}")
        for child in [*schema.get("anyOf", []), *schema.get("oneOf", []), *filter(None, [schema.get("items")])]:
            yield from paths(child, path)

    return set(paths(json.loads(run(program, "generate", "schema").stdout), "")) - {""}


def commands(program: Path, _recording: Recording, _scope: Scope) -> set[str]:
    """Each command with each of its flags, the formats that those list, and what can be generated."""
    overview = run(program, "--help").stdout
    helps = {command: run(program, command, "--help").stdout for command in re.findall(r"(?m)^  (\w+)  ", overview)}
    offers = set(helps)
    for command, text in {**helps, "gangway": overview}.items():
        for flags in re.findall(r"(?m)^  (-[\w-]+(?:, -[\w-]+)*)", text):
            offers |= {f"{command} {flag}" for flag in flags.split(", ")}
    for flag, formats in re.findall(r"(?m)^  (--from|--to) .*: (.*)", helps["translate"]):
        offers |= {f"translate {flag} {name}" for name in formats.split(", ")}
    return offers | {f"generate {what}" for what in re.findall(r"\w+(?:\|\w+)+", helps["generate"])[0].split("|")}


def metrics(program: Path, recording: Recording, scope: Scope) -> set[str]:
    """Each series with its labels, and each type. The name of a rule is its user's to choose."""
    nobody = f"http://127.0.0.1:{scope.port()}"
    changes = {
        "pusher": {"webhooks": [nobody]},
        "rooms": {"lobby": {"videosdk": {"relay": {"room": "abcd", "token": "token", "api_url": nobody}}}},
    }
    gateway = leader_of(recording.gateway(Broker(scope).start(), program, changes=changes))
    text = re.sub(r'(version|input|output)="[^"]*"', r"\1", gateway.admin("/metrics").text)
    series = {line.rsplit(" ", 1)[0] for line in text.splitlines() if not line.startswith("#")}
    return series | set(re.findall(r"(?m)^# TYPE .*", text))


def routes(program: Path, recording: Recording, scope: Scope) -> set[str]:
    gateway = recording.gateway(Broker(scope).start(), program)
    populate(gateway)
    assert not _served(gateway.url, "GET /apps/1/made-up, POST /made-up, GET /rooms/vans/made-up")
    assert not _served(gateway.admin_url, "GET /made-up")
    return _served(gateway.url, DOOR_ROUTES) | {f"admin {route}" for route in _served(gateway.admin_url, ADMIN_ROUTES)}


def topics(program: Path, recording: Recording, scope: Scope) -> set[str]:
    """Those on which the gateway wrote something in the scene, whose devices publish on none of them."""
    broker = Broker(scope).start()
    watcher = broker.watch("live/#")
    gateway = recording.gateway(broker, program)
    populate(gateway)
    send_events(gateway)
    written = [message.topic for message in watcher.rest() if message.payload]
    return {each for each in TOPICS.split() if any(topic_matches_sub(f"live/{each}", topic) for topic in written)}


def _served(url: str, listed: str) -> set[str]:
    def is_served(route: str) -> bool:
        method, path = route.split()
        headers = {"Authorization": f"Bearer {API_KEY}"}
        with requests.request(method, url + path, headers=headers, stream=True, timeout=PATIENCE) as answer:
            return answer.status_code not in (404, 405)

    return {route for route in map(str.strip, listed.split(",")) if is_served(route)}


KINDS: list[Callable[[Path, Recording, Scope], set[str]]] = [keys, commands, metrics, routes, topics]

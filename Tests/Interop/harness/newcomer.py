"""What someone who enters the lobby now would find."""

from dataclasses import dataclass
from typing import Any

from .gateway import Gateway


@dataclass
class Lobby:
    members: set[str]
    positions: dict[str, dict[str, Any]]


def lobby_of(gateway: Gateway) -> Lobby:
    """By a Pusher app, once all that devices have published has taken its two trips."""
    gateway.settle()
    app = gateway.pusher_app()
    members = set(app.join("newcomer")) - {"newcomer"}
    positions = {str(event.user_id): event.data for event in app.rest() if event.name == "client-location"}
    app.close()
    return Lobby(members, positions)

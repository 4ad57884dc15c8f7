import secrets

from .gateway import Gateway


class Bystanders:
    """A well-behaved app on each door, in the lobby, to show that a refusal costs nobody else anything."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.pusher = gateway.pusher_app("likes")
        self.socketio = gateway.socketio_app("bystander")

    def are_unaffected(self) -> bool:
        """Whether a like still crosses from one door to the other, over the gateway's first MQTT connection."""
        mark = secrets.token_hex(4)
        acknowledgement = self.socketio.call("like", {"mark": mark})
        self.pusher.expect("like", {"uuid": "bystander", "mark": mark})
        return acknowledgement == {"ok": True} and self._gateway.metric("mqtt_connects_total") == 1

import json
import threading
from dataclasses import dataclass, field
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, topic_matches_sub
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from .inbox import Inbox
from .waiting import PATIENCE

Payload = str | bytes | dict[str, Any] | list[Any]
"""Text, bytes, or a value to send as JSON."""


def encoded(payload: Payload) -> bytes:
    if isinstance(payload, bytes):
        return payload
    return (payload if isinstance(payload, str) else json.dumps(payload, ensure_ascii=False)).encode()


def _properties(packet: int, **values: object) -> Properties:
    properties = Properties(packet)
    for name, value in values.items():
        if value:
            setattr(properties, name, value)
    return properties


@dataclass(frozen=True)
class Message:
    topic: str
    payload: bytes
    replayed: bool = False
    """Whether it came from the broker's retained store, and not live."""
    properties: dict[str, str] = field(default_factory=dict)
    expiry: int | None = None

    @property
    def text(self) -> str:
        return self.payload.decode()

    @property
    def json(self) -> Any:
        return json.loads(self.payload)

    def holds(self, payload: Payload | None, fields: dict[str, Any]) -> bool:
        if isinstance(payload, str | bytes):
            return self.payload == encoded(payload)
        if payload is None and not fields:
            return True
        try:
            value = self.json
            return payload in (None, value) and all(value[key] == wanted for key, wanted in fields.items())
        except (ValueError, KeyError, TypeError):
            return False


class Watcher:
    """An MQTT 5 client at QoS 1. It does not come back after the broker restarts: make another."""

    def __init__(self, port: int, *filters: str) -> None:
        self.inbox = Inbox[Message]()
        self._port = port
        self._subscribed = threading.Semaphore(0)
        self._fence_topic = f"$harness/{id(self)}"
        self.client = Client(
            CallbackAPIVersion.VERSION2, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False
        )
        self.client.on_message = self._received
        self.client.on_subscribe = lambda *_: self._subscribed.release()
        # With less, Mosquitto cuts a long replay short.
        self.client.connect("127.0.0.1", port, properties=_properties(PacketTypes.CONNECT, ReceiveMaximum=65535))
        self.client.loop_start()
        self.subscribe(self._fence_topic, *filters)

    def subscribe(self, *filters: str) -> None:
        self.client.subscribe([(topic_filter, 1) for topic_filter in filters])
        assert self._subscribed.acquire(timeout=PATIENCE), f"the broker did not acknowledge {filters}"

    def publish(
        self,
        topic: str,
        payload: Payload = "",
        *,
        retain: bool = False,
        properties: dict[str, str] | None = None,
        expiry: int | None = None,
    ) -> None:
        """Returns once the broker has acknowledged it."""
        pairs = list((properties or {}).items())
        extras = _properties(PacketTypes.PUBLISH, UserProperty=pairs, MessageExpiryInterval=expiry)
        self.client.publish(topic, encoded(payload), 1, retain, extras).wait_for_publish(PATIENCE)

    def expect(
        self, topic: str, payload: Payload | None = None, /, *, timeout: float = PATIENCE, **fields: Any
    ) -> Message:
        """Takes a message on `topic`, which may hold wildcards, with just that payload or with those JSON fields."""
        __tracebackhide__ = True
        return self.inbox.take(
            lambda message: topic_matches_sub(topic, message.topic) and message.holds(payload, fields),
            f"{topic} {(fields or '') if payload is None else repr(payload)}",
            timeout,
        )

    def rest(self, topic_filter: str = "#") -> list[Message]:
        """Takes all that the broker has received so far, and returns what matches. See `Gateway.settle`."""
        messages = self.inbox.rest(lambda fence: self.publish(self._fence_topic, fence))
        return [message for message in messages if topic_matches_sub(topic_filter, message.topic)]

    def retained(self, topic_filter: str) -> dict[str, Message]:
        """What the broker holds now, by topic, as a new subscriber sees it."""
        return self.retained_at(self._port, topic_filter)

    @classmethod
    def retained_at(cls, port: int, topic_filter: str) -> dict[str, Message]:
        newcomer = cls(port, topic_filter)
        try:
            return {message.topic: message for message in newcomer.rest(topic_filter) if message.replayed}
        finally:
            newcomer.close()

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def _received(self, _client: Client, _userdata: object, message: MQTTMessage) -> None:
        pairs = dict(getattr(message.properties, "UserProperty", []))
        expiry = getattr(message.properties, "MessageExpiryInterval", None)
        self.inbox.put(Message(message.topic, bytes(message.payload), bool(message.retain), pairs, expiry))

import socket
import threading
from collections.abc import Iterable

from .waiting import PATIENCE


def _packet(kind: int, body: bytes) -> bytes:
    length, size = b"", len(body)
    while True:
        size, digit = divmod(size, 128)
        length += bytes([digit | (128 if size else 0)])
        if not size:
            return bytes([kind]) + length + body


def _text(text: str) -> bytes:
    return len(text.encode()).to_bytes(2) + text.encode()


def flood(port: int, messages: Iterable[tuple[str, str]], *, retain: bool = False, qos: int = 1) -> None:
    """Publishes (topic, payload) pairs far faster than a client library can, and returns once the broker has all."""
    packets = [_packet(0x10, _text("MQTT") + bytes([4, 2, 0, 0]) + _text(""))]
    for number, (topic, payload) in enumerate(messages):
        packet_id = (number % 65535 + 1).to_bytes(2) if qos else b""
        packets.append(_packet(0x30 | qos << 1 | retain, _text(topic) + packet_id + payload.encode()))
    with socket.create_connection(("127.0.0.1", port), timeout=6 * PATIENCE) as connection:
        # The broker closes the connection when it comes to the DISCONNECT.
        writer = threading.Thread(target=connection.sendall, args=(b"".join(packets) + _packet(0xE0, b""),))
        writer.start()
        while connection.recv(1 << 16):
            pass
        writer.join()

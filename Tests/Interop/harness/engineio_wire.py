"""Engine.IO 4 by hand, for what a client library hides or never does."""

import json
from http.client import HTTPConnection
from typing import Any

import requests
import websocket

from .gateway import Gateway
from .waiting import PATIENCE

SEPARATOR = "\x1e"


def open_websocket(gateway: Gateway, query: str = "") -> websocket.WebSocket:
    url = f"ws://127.0.0.1:{gateway.port}/socket.io/?EIO=4&transport=websocket{query}"
    socket = websocket.create_connection(url, timeout=PATIENCE)
    gateway.scope.callback(socket.shutdown)
    return socket


def close_frame(socket: websocket.WebSocket) -> tuple[int, str]:
    """Reads up to the gateway's close frame, and gives its code and reason."""
    while (frame := socket.recv_frame()).opcode != websocket.ABNF.OPCODE_CLOSE:
        pass
    return int.from_bytes(frame.data[:2]), frame.data[2:].decode()


class PollingSession:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._target = "/socket.io/?EIO=4&transport=polling"
        (opening,) = self.poll()
        self.handshake: dict[str, Any] = json.loads(opening.removeprefix("0"))
        self._target += f"&sid={self.handshake['sid']}"

    def get(self) -> requests.Response:
        return requests.get(self._gateway.url + self._target, headers={"User-Agent": "wire"}, timeout=PATIENCE)

    def poll(self) -> list[str]:
        response = self.get()
        assert response.status_code == 200, response.text
        return response.text.split(SEPARATOR)

    def post(self, *packets: str) -> requests.Response:
        return requests.post(self._gateway.url + self._target, SEPARATOR.join(packets).encode(), timeout=PATIENCE)

    def enter(self) -> str:
        """Connects to the main namespace, and gives the socket's id."""
        self.post("40")
        return str(json.loads(self.poll()[0].removeprefix("40"))["sid"])

    def hold(self) -> HTTPConnection:
        """Starts a poll, and returns once the gateway has it."""
        connection = HTTPConnection("127.0.0.1", self._gateway.port, timeout=PATIENCE)
        self._gateway.scope.callback(connection.close)
        connection.request("GET", self._target)
        # The gateway has one thread, and cannot answer a later connection without having read this one.
        assert self.post("6").text == "ok"
        return connection

    def websocket(self) -> websocket.WebSocket:
        return open_websocket(self._gateway, f"&sid={self.handshake['sid']}")

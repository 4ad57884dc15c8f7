import socket
import threading
from contextlib import suppress

import websocket


def hang_up(client: websocket.WebSocket, reader: threading.Thread) -> None:
    """Without a close frame. The descriptor is closed only once the thread that reads it has ended."""
    if connection := client.sock:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
    reader.join()
    client.shutdown()

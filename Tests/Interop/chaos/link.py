import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from harness import Broker


class Link:
    """A proxy between one gateway and one broker. Unlike a `Wire` it can stay broken, and outlasts its broker."""

    def __init__(self, broker: Broker) -> None:
        port = broker.scope.port()
        self.url = f"mqtt://127.0.0.1:{port}"
        self._broker_port = broker.port
        self._listener = socket.create_server(("127.0.0.1", port))
        self._lock = threading.Lock()
        self._ends: set[socket.socket] = set()
        self._is_broken = False
        threading.Thread(target=self._accept, daemon=True).start()
        broker.scope.callback(self._close)

    @contextmanager
    def silenced(self) -> Iterator[None]:
        """Drops all that either side sends, and tells neither until it is over."""
        self._is_broken = True
        try:
            yield
        finally:
            self._hang_up()
            self._is_broken = False

    @contextmanager
    def cut(self) -> Iterator[None]:
        """Ends every connection at once, and each new one too."""
        with self.silenced():
            self._hang_up()
            yield

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._broker_port)) as broker:
            with self._lock:
                if self._is_broken:
                    return
                self._ends |= {client, broker}
            replies = threading.Thread(target=self._carry, args=(broker, client), daemon=True)
            replies.start()
            self._carry(client, broker)
            replies.join()
            with self._lock:
                self._ends -= {client, broker}

    def _carry(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if not self._is_broken:
                    # What the source has yet to say must still be read, or closing it would reset the connection.
                    with suppress(OSError):
                        target.sendall(data)
        if not self._is_broken:
            with suppress(OSError):
                target.shutdown(socket.SHUT_WR)

    def _hang_up(self) -> None:
        with self._lock:
            for end in self._ends:
                with suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def _close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self._hang_up()

import selectors
import socket
import threading
from contextlib import suppress

from .broker import Broker


class Wire:
    """The network between a broker and the clients that connect to `url`, which a test can break."""

    def __init__(self, broker: Broker) -> None:
        port = broker.scope.port()
        self.url = f"mqtt://127.0.0.1:{port}"
        self._broker_port = broker.port
        self._listener = socket.create_server(("127.0.0.1", port))
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._pairs: list[tuple[socket.socket, socket.socket]] = []
        self._stranded: list[socket.socket] = []
        self._lock = threading.Lock()
        self._is_over = False
        self._carrier = threading.Thread(target=self._carry, daemon=True)
        self._carrier.start()
        broker.scope.callback(self._close)

    def cut(self) -> None:
        """Ends every connection for its client only. The broker does not know, so it fires no will."""
        with self._lock:
            for client, broker in self._pairs:
                self._forget(client, broker)
                client.close()
                self._stranded.append(broker)
            self._pairs = []

    def tell_the_broker(self) -> None:
        """Ends the broker's side of what was cut, which sets off the wills."""
        while self._stranded:
            self._stranded.pop().close()

    def _carry(self) -> None:
        while not self._is_over:
            ready = self._selector.select(0.05)
            with self._lock:
                for key, _ in ready:
                    if key.fileobj is self._listener:
                        self._accept()
                    elif key.data[0].fileno() >= 0 and key.data[1].fileno() >= 0:
                        self._pass_on(*key.data)

    def _accept(self) -> None:
        client, broker = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._broker_port))
        self._pairs.append((client, broker))
        self._selector.register(client, selectors.EVENT_READ, (client, broker))
        self._selector.register(broker, selectors.EVENT_READ, (broker, client))

    def _pass_on(self, source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            if data := source.recv(1 << 16):
                return target.sendall(data)
        self._pairs = [pair for pair in self._pairs if source not in pair]
        self._forget(source, target)
        source.close()
        target.close()

    def _forget(self, *ends: socket.socket) -> None:
        for end in ends:
            self._selector.unregister(end)

    def _close(self) -> None:
        self._is_over = True
        self._carrier.join()
        self.cut()
        self.tell_the_broker()
        self._selector.close()
        self._listener.close()

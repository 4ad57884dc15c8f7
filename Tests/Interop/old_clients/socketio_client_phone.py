"""usage: socketio_client_phone.py PORT TRANSPORT..."""

import sys

from phone import play
from socketIO_client import SocketIO

transports = [name.replace("polling", "xhr-polling") for name in sys.argv[2:]]
client = SocketIO("127.0.0.1", int(sys.argv[1]), transports=transports, wait_for_connection=False)
play(client.on, client.emit, lambda: str(client.transport_name).removeprefix("xhr-"), client.disconnect)
client.wait()

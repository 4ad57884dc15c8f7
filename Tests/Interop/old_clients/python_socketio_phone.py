"""usage: python_socketio_phone.py PORT TRANSPORT..."""

import sys

import socketio
from phone import play

client = socketio.Client(reconnection=False)
play(client.on, client.emit, client.transport, client.disconnect)
client.connect(f"http://127.0.0.1:{sys.argv[1]}", transports=sys.argv[2:])
client.wait()

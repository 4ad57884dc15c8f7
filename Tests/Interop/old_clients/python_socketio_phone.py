"""usage: python_socketio_phone.py PORT TRANSPORT..."""

import sys

import socketio
from phone import play

client = socketio.Client(reconnection=False)
# `disconnect` may stop the thread that writes before it has said goodbye, so the packet is sent by itself.
play(client.on, client.emit, client.transport, lambda: client.eio.send("1"))
client.connect(f"http://127.0.0.1:{sys.argv[1]}", transports=sys.argv[2:])
client.wait()

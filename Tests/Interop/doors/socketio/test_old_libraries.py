"""Python's clients of Engine.IO 3 play WorldPin. Each runs in the environment that the Makefile makes for it."""

import re
from pathlib import Path

import pytest

from harness import Process

INTEROP = Path(__file__).parents[2]
PHONES = {"python-socketio-4": "python_socketio_phone.py", "socketio-client": "socketio_client_phone.py"}


@pytest.mark.parametrize(
    ("library", "transports"),
    [
        ("python-socketio-4", "polling"),
        ("python-socketio-4", "websocket"),
        ("python-socketio-4", "polling websocket"),
        ("socketio-client", "polling"),
        # It cannot begin on a WebSocket.
        ("socketio-client", "polling websocket"),
    ],
)
def test_an_old_phone_shares_a_map_with_a_new_one_and_a_van(scope, broker, gateway, library, transports):
    broker.publish("live/lobby/location/van🚚", "51.9225,4.4792", retain=True)
    gateway.settle()
    ana = gateway.socketio_app("ana")
    python = INTEROP.parents[1] / ".build/old_clients" / library / "bin/python"
    command = [python, INTEROP / "old_clients" / PHONES[library], gateway.port, *transports.split()]
    phone = Process(scope, command, {"PYTHONUTF8": "1"})
    phone.spawn()

    def hears(line):
        phone.expect_log(re.escape(line))

    pin = ana.expect("join").data
    ana.inbox.take(lambda event: event.name == "update" and event.data.startswith(f"{pin}:52.3731"), "the phone's pin")
    hears('["update","van🚚:51.9225')

    zoe = gateway.socketio_app("zoë")
    hears('["join","zoë"]')
    zoe.emit("reaction", "🎉")
    hears('["reaction",{"user":"zoë","emoji":"🎉"}]')
    hears(f'["transport","{transports.split()[-1]}"]')
    zoe.expect("reaction", {"user": pin, "emoji": "👍🏽"})
    hears('["acknowledged",{"ok":true}]')
    zoe.close()
    hears('["disappear","zoë"]')

    ana.emit("like")
    ana.expect("disappear", pin)
    phone.kill()

"""The real VideoSDK package can dial its vendor, so `make test` runs these where there is nothing but loopback."""

import json
import os
import socket
import subprocess
import threading
from collections import defaultdict
from pathlib import Path

import pytest

from harness import PATIENCE, Gateway, Inbox
from harness.videosdk_app import VIDEOSDK, videosdk_token

HERE = Path(__file__).parent
PYTHON = os.environ.get("VIDEOSDK_PYTHON") or HERE.parents[2] / ".build/videosdk/bin/python"


class Participant:
    """Its inbox holds (event, data)."""

    def __init__(self, sdk, key, gateway):
        self._sdk, self._key, self._gateway = sdk, key, gateway
        self.inbox = sdk.inboxes[key]

    def do(self, command, data=None):
        self._sdk.process.stdin.write(json.dumps([self._key, command, data]) + "\n")
        self._sdk.process.stdin.flush()

    def expect(self, event, timeout=PATIENCE):
        return self.inbox.take(lambda item: item[0] == event, event, timeout)[1]

    def subscribe(self, topic):
        self.do("subscribe", topic)
        return self.expect("subscribed")

    def publish(self, topic, message, payload=None, **options):
        self.do("publish", {"topic": topic, "message": message, "payload": payload, "options": options})

    def rest(self):
        """All that is on its way, with each message as (topic, sender, text)."""
        self.subscribe("fences")
        topic = "live/_doors/videosdk/lobby/event/fences"
        items = self.inbox.rest(lambda fence: self._gateway.broker.publish(topic, fence))
        return [
            (data["topic"], data["senderId"], data["message"]) if event == "message" else (event, data)
            for event, data in items
        ]


class SDK:
    """One process of the package, with any number of participants."""

    def __init__(self, authority):
        self.inboxes = defaultdict(Inbox)
        self.dialled = set()
        trust = {"REQUESTS_CA_BUNDLE": authority.cert, "SSL_CERT_FILE": authority.cert}
        self.process = subprocess.Popen(
            [PYTHON, HERE / "sdk_driver.py"], env=trust, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def knock(self, gateway, user, room="lobby", token=None, **options):
        """A participant whose `entered` says whether it was let in."""
        participant = Participant(self, f"{user} {len(self.inboxes)}", gateway)
        address = {"signaling_base_url": gateway.secure_address, "meeting_id": room, "token": token or videosdk_token()}
        participant.do("join", {"participant_id": user, "name": user.title(), **address, **options})
        participant.entered = participant.expect("entered", timeout=30)
        return participant

    def join(self, gateway, user, *topics, **options):
        participant = self.knock(gateway, user, **options)
        assert participant.entered
        for topic in topics:
            participant.subscribe(topic)
        return participant

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._reader.join()

    def _read(self):
        for who, event, data in map(json.loads, self.process.stdout):
            if event == "dialled":
                self.dialled.add(data)
            else:
                self.inboxes[who].put((event, data))


@pytest.fixture(autouse=True, scope="session")
def only_loopback():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run these with `make test-videosdk`"


@pytest.fixture
def sdk(authority):
    """Whatever a test does with it, it must have dialled the gateway's address and no other."""
    sdk = SDK(authority)
    yield sdk
    sdk.stop()
    assert sdk.dialled == {"127.0.0.1"}


@pytest.fixture
def start_gateway(scope, broker, authority):
    def start(config=None):
        gateway, identity = Gateway(broker, VIDEOSDK), authority.server()
        gateway.secure_address = f"127.0.0.1:{scope.port()}"
        secure = {"url": f"https://{gateway.secure_address}", "cert": identity.cert, "key": identity.key}
        gateway.configure({"listen": [gateway.url, secure], **(config or {})})
        return gateway.start()

    return start

"""The built gateway, a real broker and real clients, all on loopback.

def test_a_device_likes(broker, gateway):
    app = gateway.pusher_app("likes")
    broker.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})
    assert app.rest() == []
"""

from .authority import Authority, Identity
from .broker import Broker, Subscriber
from .bystanders import Bystanders
from .crowd import Crowd, CrowdApp
from .echo import Echo
from .gateway import GANGWAY, Gateway
from .inbox import Inbox
from .process import Process
from .pusher_app import PusherApp, PusherEvent
from .scope import Scope
from .socketio_app import SocketIOApp, SocketIOEvent
from .waiting import PATIENCE, accepts_connections, wait_until
from .watcher import Message, Watcher
from .wire import Wire

__all__ = [
    "GANGWAY",
    "PATIENCE",
    "Authority",
    "Broker",
    "Bystanders",
    "Crowd",
    "CrowdApp",
    "Echo",
    "Gateway",
    "Identity",
    "Inbox",
    "Message",
    "Process",
    "PusherApp",
    "PusherEvent",
    "Scope",
    "SocketIOApp",
    "SocketIOEvent",
    "Subscriber",
    "Watcher",
    "Wire",
    "accepts_connections",
    "wait_until",
]

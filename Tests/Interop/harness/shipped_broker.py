"""A Mosquitto with the settings and the ACL of packaging/."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from .broker import Broker
from .scope import Scope

ROOT = Path(__file__).parents[3]
SHIPPED = (ROOT / "packaging/mosquitto/mosquitto.conf").read_text()
LOGIN = {"mqtt": {"username": "gangway", "password": "gangway-password"}}


class ShippedBroker(Broker):
    device_port: int


def shipped_broker(scope: Scope, change_acl: Callable[[str], str] = lambda text: text, more: str = "") -> ShippedBroker:
    """Its `port` is the gateways' listener, and its `device_port` the devices'."""
    passwords = scope.file("passwords", "")
    for user in ("gangway", "van12", "van13"):
        subprocess.run(["mosquitto_passwd", "-b", passwords, user, f"{user}-password"], check=True)
    acl = scope.file("acl", change_acl((ROOT / "packaging/mosquitto/gangway.acl").read_text()))
    settings = SHIPPED.replace("/etc/mosquitto/gangway.passwords", str(passwords)).replace(
        "/etc/mosquitto/gangway.acl", str(acl)
    )
    device_port = scope.port()
    settings = settings.replace("listener 1883 127.0.0.1", "").replace("listener 8883", f"listener {device_port}")
    broker = ShippedBroker(scope, f"persistence_location {scope.directory}/\n{settings}{more}")
    broker.device_port = device_port
    broker.start()
    return broker


def as_user(user: str) -> tuple[str, ...]:
    return ("-u", user, "-P", f"{user}-password")

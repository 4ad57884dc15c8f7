"""The Mosquitto files in packaging/, and `gangway check --broker`."""

import re
import subprocess
from pathlib import Path

import pytest

from harness import Broker, Gateway
from harness.gateway import GANGWAY

ROOT = Path(__file__).parents[2]
SHIPPED = (ROOT / "packaging/mosquitto/mosquitto.conf").read_text()
LOGIN = {"mqtt": {"username": "gangway", "password": "gangway-password"}}


def shipped_broker(scope, change_acl=lambda text: text, more=""):
    passwords = scope.file("passwords", "")
    for user in ("gangway", "van12", "van13"):
        subprocess.run(["mosquitto_passwd", "-b", passwords, user, f"{user}-password"], check=True)
    acl = scope.file("acl", change_acl((ROOT / "packaging/mosquitto/gangway.acl").read_text()))
    settings = SHIPPED.replace("/etc/mosquitto/gangway.passwords", str(passwords)).replace(
        "/etc/mosquitto/gangway.acl", str(acl)
    )
    return Broker(scope, re.sub(r"(?m)^listener .*", "", settings) + more).start()


def as_user(user):
    return ("-u", user, "-P", f"{user}-password")


def check(broker, config=LOGIN):
    command = [GANGWAY, "check", "--broker", "-c", Gateway(broker, config).config_path]
    return subprocess.run(command, capture_output=True, text=True, timeout=50)


def test_a_device_can_speak_only_as_itself(scope):
    broker = shipped_broker(scope)
    app = Gateway(broker, LOGIN).start().socketio_app()
    payloads = {"like": "1", "reaction": "🎉", "location": "1,2", "presence": "online"}

    for signal, payload in payloads.items():
        for topic in (f"{signal}/van13", f"{signal}/van13/van12", f"{signal}/%76an13", signal):
            broker.publish(f"live/lobby/{topic}", payload, *as_user("van12"))
    broker.publish("live/_doors/socketio/lobby/event/like", "{}", *as_user("van12"))
    broker.publish("live/_status", "offline", *as_user("van12"))
    broker.publish("live/lobby/ban/van12", "mute", *as_user("van12"), retain=True)
    broker.publish("live/lobby/like/van12", {"user": "van13"}, *as_user("van12"))
    for signal in ("reaction", "location", "presence"):
        broker.publish(f"live/lobby/{signal}/van12", payloads[signal], *as_user("van12"))

    heard = [(event.name, event.data) for event in (app.inbox.next() for _ in range(4))]
    assert heard == [
        ("like", {"uuid": "van12"}),
        ("reaction", {"user": "van12", "emoji": "🎉"}),
        ("update", "van12:1,2"),
        ("join", "van12"),
    ]


def test_a_device_cannot_read_positions(scope):
    broker = shipped_broker(scope)
    listener = broker.subscribe("live/#", *as_user("van13"))
    broker.publish("live/lobby/location/van12", "1,2", *as_user("van12"))
    broker.publish("live/lobby/like/van12", "1", *as_user("van12"))

    listener.expect_log("live/lobby/like/van12 1")
    assert "location" not in listener.log


def test_the_private_broker_has_the_shipped_tuning():
    source = (ROOT / "Sources/Gateway/PrivateBroker.swift").read_text()
    tuning = re.findall(r"(?m)^(?:set_|max_).*", SHIPPED)
    assert len(tuning) == 4
    assert all(f'"{line}"' in source for line in tuning)


def test_the_check_passes_on_the_shipped_files(scope):
    result = check(shipped_broker(scope))
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert lines[8].startswith("not proved: the topics outside the root")
    assert lines[1:8] == [
        "login: ok",
        "ACLs: ok",
        "retain: ok",
        "will: ok",
        "packet ids: they show what it drops, so losses are counted and repaired at once",
        "replay order: a replay ends before what follows it",
        "overlapping filters: a copy for each",
    ]


def test_the_check_is_invisible_to_apps_and_leaves_nothing(gateway, broker, watcher):
    app = gateway.socketio_app()
    watcher.expect("live/_status", "online")
    before = set(broker.retained("#"))

    assert check(broker, {}).returncode == 0

    assert app.rest() == []
    assert set(broker.retained("#")) == before
    assert {message.text for message in watcher.rest("live/_status")} == {"online"}
    assert gateway.metric("payloads_refused_total") == 0


@pytest.mark.parametrize(
    ("rule", "more", "config", "complaint"),
    [
        ("readwrite live/#", "", {"mqtt": {"username": "gangway", "password": "wrong"}}, "login: .*refused the login"),
        ("read live/#", "", LOGIN, "ACLs: cannot publish live/.*ACL denied.*7 more.*live/#$"),
        ("readwrite live/#\ntopic deny live/_errors", "", LOGIN, "ACLs: cannot publish live/_errors"),
        ("write live/#\ntopic read live/+/+/+\ntopic read live/+", "", LOGIN, "ACLs: cannot read live/_doors"),
        ("readwrite live/#", "retain_available false", LOGIN, "login: .*retained messages"),
    ],
)
def test_the_check_names_what_is_wrong(scope, rule, more, config, complaint):
    result = check(shipped_broker(scope, lambda acl: acl.replace("readwrite live/#", rule), more), config)
    assert result.returncode == 1
    assert re.search(complaint, result.stderr), result.stderr

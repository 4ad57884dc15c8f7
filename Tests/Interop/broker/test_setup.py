"""The Mosquitto files in packaging/, and `gangway check --broker`."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import Gateway, Process, accepts_connections, wait_until
from harness.gateway import GANGWAY
from harness.shipped_broker import LOGIN, SHIPPED, as_user, shipped_broker

ROOT = Path(__file__).parents[3]


def generate_acl(config, *rooms):
    flags = [word for room in rooms for word in ("--room", room)]
    return subprocess.run(
        [GANGWAY, "generate", "acl", "-c", config, *flags], capture_output=True, text=True, timeout=10
    )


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


def test_a_device_is_kept_out_of_other_rooms_and_of_other_members_profiles(scope):
    broker = shipped_broker(scope)
    gateway = Gateway(broker, LOGIN).start()
    van = broker.subscribe("#", *as_user("van13"))
    board = gateway.pusher_app("likes-board")
    board.join("chair", "presence-room-board", phone="555-0100")
    gateway.pusher_app().join("ana", phone="555-0101")
    broker.publish("live/lobby/presence/van12", {"online": True, "info": {"phone": "555-0102"}}, *as_user("van12"))
    broker.publish("live/board/like/chair", "", *as_user("gangway"))
    board.expect("like", {"uuid": "chair"})

    for signal, payload in {"like": "1", "reaction": "🎉", "location": "1,2", "presence": "online"}.items():
        broker.publish(f"live/board/{signal}/van12", payload, *as_user("van12"), retain=True)
    broker.publish("live/board/like/last", "", *as_user("gangway"))
    assert board.inbox.next().data == {"uuid": "last"}

    latecomer = broker.subscribe("#", *as_user("van13"))
    broker.publish("live/lobby/like/van12", "1", *as_user("van12"))
    for listener in (van, latecomer):
        listener.expect_log("^live/lobby/like/van12 1")
        assert listener.log_lines("board|555-01|/presence/|_gateways|mirror") == []


def test_a_device_cannot_disconnect_another_client_by_taking_its_id(scope):
    broker = shipped_broker(scope)
    holder = broker.subscribe("live/lobby/like/#", "-i", "wanted", *as_user("gangway"))
    broker.publish("live/lobby/like/van12", "1", "-i", "wanted", "-p", str(broker.device_port), *as_user("van12"))
    holder.expect_log("^live/lobby/like/van12 1")
    broker.expect_log("connected from .* as van12 ")
    assert len(holder.log_lines("sending CONNECT")) == 1


def test_the_shipped_acl_is_the_one_generated_for_the_sample():
    assert generate_acl(ROOT / "bridge.yml", "lobby").stdout == (ROOT / "packaging/mosquitto/gangway.acl").read_text()


def test_a_generated_acl_serves_the_files_root_login_rooms_inputs_and_outputs(scope):
    config = {
        "mqtt": {"root": "acme/live", "username": "van13", "password": "van13-password"},
        "inputs": [{"topic": "gps/{user}", "signal": "location", "room": "vans"}],
        "outputs": [{"topic": "map/{room}/{user}", "signals": ["location", "like"], "format": "text"}],
    }
    acl = generate_acl(scope.file("bridge.yml", yaml.safe_dump(config)), "vans", "yard").stdout
    broker = shipped_broker(scope, lambda _: acl + "user gangway\ntopic write gps/+\ntopic read map/#\n")
    Gateway(broker, config).start()
    outputs = broker.subscribe("map/#", *as_user("gangway"))

    broker.publish("gps/van14", "1,2", *as_user("gangway"), retain=True)
    outputs.expect_log("^map/vans/van14 1,2")
    for room in ("lobby", "vans", "yard"):
        broker.publish(f"acme/live/{room}/like/van12", "", *as_user("van12"))
    outputs.expect_log("^map/yard/van12")
    assert [line.split()[0] for line in outputs.log_lines("^map/.*/van12")] == ["map/vans/van12", "map/yard/van12"]


@pytest.mark.parametrize(
    ("config", "room", "complaint"),
    [("version: 1", "+", "--room cannot be '+'"), ("mqtt: { root: a/%c }", "lobby", "mqtt.root holds %u or %c")],
)
def test_no_acl_is_generated_that_would_grant_more_than_it_names(scope, config, room, complaint):
    result = generate_acl(scope.file("bridge.yml", config), room)
    assert (result.returncode, result.stdout, complaint in result.stderr) == (2, "", True)


def test_the_compose_files_broker_admits_the_gateway_and_no_stranger(scope):
    """Its command and settings, without Docker."""
    port, device_port = scope.port(), scope.port()
    folder = ROOT / "packaging/docker"

    def localized(text):
        text = re.sub("/mosquitto/(config|data)", str(scope.directory), text).replace("$$", "$")
        text = text.replace("listener 1883", f"listener {port} 127.0.0.1").replace(
            "mosquitto:1883", f"127.0.0.1:{port}"
        )
        return text.replace("listener 8883", f"listener {device_port} 127.0.0.1")

    (scope.directory / "mosquitto.conf").write_text("user root\n" + localized((folder / "mosquitto.conf").read_text()))
    (scope.directory / "gangway.acl").write_text((ROOT / "packaging/mosquitto/gangway.acl").read_text())
    command = yaml.safe_load((folder / "compose.yml").read_text())["services"]["mosquitto"]["command"]
    env = {f"GANGWAY_{name}": f"{name}-of-some-length" for name in ("SECRET", "ADMIN_TOKEN", "MQTT_PASSWORD")}
    env["PATH"] = "/usr/sbin:/usr/bin:/bin"
    Process(scope, map(localized, command), env).spawn()
    wait_until(lambda: accepts_connections(device_port), "the broker to listen")

    config = scope.file("bridge.yml", localized((folder / "bridge.yml").read_text()))
    subprocess.run([GANGWAY, "check", "--broker", "-c", config], env=env, check=True, timeout=50)
    stranger = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(device_port), "-t", "live/lobby/like/ana", "-n"]
    assert "not authorised" in subprocess.run(stranger, capture_output=True, text=True, timeout=10).stderr


def test_the_private_broker_and_the_compose_files_have_the_shipped_tuning():
    source = (ROOT / "Sources/App/Gateway/PrivateBroker.swift").read_text()
    tuning = re.findall(r"(?m)^(?:set_|max_|upgrade_|persistence|autosave).*", SHIPPED)
    assert len(tuning) == 8
    assert all(f'"{line}"' in source for line in tuning)
    assert set(tuning) <= set((ROOT / "packaging/docker/mosquitto.conf").read_text().splitlines())


def test_the_shipped_broker_keeps_a_sessions_messages_at_either_qos_through_a_restart(scope):
    broker = shipped_broker(scope)
    lasting = ["-V", "5", "-c", "-x", "3600", "-i", "kept"]
    session = ["mosquitto_sub", *broker.address, *as_user("gangway"), *lasting, "-q", "1", "-t", "live/#"]
    subprocess.run([*session, "-E"], check=True, timeout=10)
    lines = ["mosquitto_pub", *broker.address, *as_user("van12"), "-t", "live/lobby/like/van12", "-q", "1", "-l"]
    subprocess.run(lines, input=b"before\n" * 1500, check=True, timeout=10)
    broker.restart()
    listener = broker.subscribe("live/lobby/like/#", *as_user("van13"))
    broker.publish("live/lobby/like/van12", "after", *as_user("van12"), qos=0)
    listener.expect_log("van12 after")

    heard = subprocess.run([*session, "-C", "1501", "-W", "10"], capture_output=True, text=True, timeout=20).stdout
    assert heard.split() == ["before"] * 1500 + ["after"]


def test_the_check_passes_on_the_shipped_files(scope):
    result = check(shipped_broker(scope))
    assert (result.returncode, result.stderr) == (0, "")
    lines = result.stdout.splitlines()
    assert lines[13].startswith("not proved: the topics outside the root")
    assert lines[1:13] == [
        "login: ok",
        "ACLs: ok",
        "retain: ok",
        "will: ok",
        "packet ids: they show what it drops, so losses are counted and repaired at once",
        "replay order: a replay ends before what follows it",
        "overlapping filters: a copy for each",
        "session: kept for 3600 s after its connection ends",
        "takeover: the next connection gets exactly what was not acknowledged, with the same packet ids",
        "QoS 0: kept too",
        "queue: kept all of 1100 messages, which is more than Mosquitto's default",
        "leader's crash: a message is acknowledged only once the broker has what it caused",
    ]


def test_the_check_is_invisible_to_apps_and_leaves_nothing(start_gateway, broker, watcher):
    gateway = start_gateway({"outputs": None})
    app = gateway.socketio_app()
    for topic in ("_status", "lobby/stats", "_gateways/_tables/history"):
        watcher.expect(f"live/{topic}")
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

"""Draining, systemd's notifications, metrics, `init`, `token` and the schema."""

import json
import os
import re
import socket
import subprocess
from pathlib import Path
from signal import SIGTERM

import jsonschema
import jwt
import pytest
import yaml

from harness import Gateway
from harness.gateway import EXAMPLE, GANGWAY, merged
from harness.waiting import wait_until

ROOT = Path(__file__).parents[3]


def gangway(*words, **environment):
    return subprocess.run([GANGWAY, *words], capture_output=True, text=True, timeout=10, env=os.environ | environment)


def test_sigterm_takes_readiness_first_and_then_tells_clients_to_reconnect(broker, start_gateway):
    gateway = start_gateway({"shutdown": {"drain": "1h"}})
    app = gateway.pusher_app("likes")

    gateway.signal(SIGTERM)
    wait_until(lambda: not gateway.ready, "readiness to go")
    broker.publish("live/lobby/like/ana")
    app.expect("like")
    assert gateway.admin("/healthz").status_code == 200

    assert gateway.stop() == 0
    assert app.expect_close() == 4100


def test_systemd_hears_of_the_start_the_watchdog_and_the_stop(scope, start_gateway):
    systemd = scope.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    name = f"gangway-notify-{scope.port()}"
    systemd.bind("\0" + name)
    systemd.settimeout(10)
    gateway = start_gateway(env={"NOTIFY_SOCKET": "@" + name, "WATCHDOG_USEC": "600000"})

    assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    gateway.stop()
    assert b"STOPPING=1" in iter(lambda: systemd.recv(99), None)


def test_systemd_is_asked_for_the_time_that_a_drain_takes(scope, start_gateway):
    systemd = scope.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    name = f"gangway-notify-{scope.port()}"
    systemd.bind("\0" + name)
    systemd.settimeout(10)
    start_gateway({"shutdown": {"drain": "120s"}}, env={"NOTIFY_SOCKET": "@" + name}).signal(SIGTERM)

    assert [systemd.recv(99) for _ in range(3)] == [b"READY=1", b"STOPPING=1", b"EXTEND_TIMEOUT_USEC=135000000"]


@pytest.mark.parametrize("part", ["listen", "admin", "mqtt"])
def test_check_refuses_a_key_that_is_not_the_certificates(scope, authority, part):
    def check(cert, key):
        files = {"cert": cert, "key": key}
        settings = {
            "listen": [{"url": "https://127.0.0.1:6001", **files}],
            "admin": {"listen": "https://127.0.0.1:6002", **files},
            "mqtt": {"url": "mqtts://127.0.0.1:8883", **files},
        }
        result = gangway("check", "-c", scope.file("bridge.yml", yaml.safe_dump({part: settings[part]})))
        return result.returncode, "cannot use the key" in result.stderr

    ours, other = authority.server(), authority.server()
    assert [check(ours.cert, ours.key), check(ours.cert, other.key)] == [(0, False), (2, True)]


def test_promtool_accepts_the_metrics_and_users_add_no_series(scope, broker, start_gateway):
    webhook = {"url": f"http://127.0.0.1:{scope.port()}/"}
    fleet = {
        "brokers": {"vendor": {"url": f"mqtt://127.0.0.1:{scope.port()}"}},
        "inputs": [{"broker": "vendor", "format": "owntracks", "room": "lobby"}],
        "outputs": [webhook],
    }
    gateway = start_gateway({"pusher": {"webhooks": [webhook]}, "videosdk": {"secret": "demo-secret"}} | fleet)
    before = re.sub(r"(?m) [\d.e-]+$", "", gateway.admin("/metrics").text)
    gateway.pusher_app("some-channel").join("ana", "presence-room-yard")
    broker.publish("live/yard/reaction/van12", "🎉")
    gateway.settle()

    text = gateway.admin("/metrics").text
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, capture_output=True, text=True, timeout=30)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")
    assert re.sub(r"(?m) [\d.e-]+$", "", text) == before
    names = set(re.findall(r"(?m)^[a-z_]+", text))
    assert all(name.startswith("gangway_") for name in names)
    assert set(re.findall(r"gangway_[a-z_]+", (ROOT / "docs/operators/operations.md").read_text())) <= names


def test_init_opens_nothing_and_never_overwrites(scope):
    first, second = scope.path("bridge.yml"), scope.path("bridge.yml")
    assert [gangway("init", "-c", path).returncode for path in (first, second)] == [0, 0]
    written = first.read_text()

    again = gangway("init", "-c", first)

    assert (again.returncode, "exists already" in again.stderr, first.read_text()) == (1, True, written)
    assert first.stat().st_mode & 0o777 == 0o600
    secrets = re.findall(r'(?:secret|token): "(\w{32,})"', written + second.read_text())
    assert len(set(secrets)) == 10
    assert gangway("check", "-c", first).returncode == 0
    assert {"totals", "presence", "reactions", "crowd"} <= set(yaml.safe_load(written)["rooms"]["stream"])
    assert not re.search(r"open:|guests:|0\.0\.0\.0", json.dumps(yaml.safe_load(written)))


def test_a_token_lets_its_user_into_a_fresh_installation(scope, broker):
    path = scope.path("bridge.yml")
    gangway("init", "-c", path)
    fresh = yaml.safe_load(path.read_text())
    gateway = Gateway(broker, {"rooms": {"lobby": None}, "pusher": None, "socketio": fresh["socketio"]}).start()

    token = gangway("token", "-c", path, "--user", "ana", "--room", "yard", "--name", "Ana").stdout.strip()
    app = gateway.socketio_app(room="yard", auth={"token": token})

    assert app.call("members") == [{"user": "ana", "name": "Ana"}]
    video = gangway("token", "-c", path, "--door", "videosdk", "--user", "ana").stdout.strip()
    claims = jwt.decode(video, fresh["videosdk"]["secret"], ["HS256"])
    assert (claims["permissions"], claims["roomId"], claims["participantId"]) == (["allow_join"], "lobby", "ana")
    assert gangway("token", "-c", path, "--door", "pusher", "--user", "ana").returncode == 2


@pytest.fixture(scope="module")
def schema():
    return json.loads((ROOT / "packaging/bridge.schema.json").read_text())


def test_the_shipped_schema_is_the_programs(schema):
    assert schema == json.loads(gangway("generate", "schema").stdout), "run `make schema`"
    jsonschema.Draft7Validator.check_schema(schema)


def test_the_schema_takes_every_example(schema):
    pages = "".join(page.read_text() for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])
    examples = [yaml.safe_load(text) for text in re.findall(r"(?s)```yaml\n(.*?)```", pages)]
    examples += [yaml.safe_load((ROOT / path).read_text()) for path in ("bridge.yml", "packaging/docker/bridge.yml")]
    assert len(examples) > 20
    for example in examples:
        jsonschema.validate(merged(EXAMPLE, {"inputs": example} if isinstance(example, list) else example), schema)


@pytest.mark.parametrize(
    "text",
    [
        "mqt: {}",
        "log: { level: loud }",
        "pusher: { app_id: 1, key: k }",
        "limits: { connections: 0 }",
        "limits: { header_time: soon }",
        "rooms: { lobby: { socketio: { receive: [likes] } } }",
        "outputs: [{ topic: out, format: nmea }]",
    ],
)
def test_the_schema_refuses_what_check_refuses(scope, schema, text):
    assert gangway("check", "-c", scope.file("bridge.yml", text)).returncode == 2
    assert not jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(text))


def test_the_compose_files_configuration_is_valid():
    secrets = {f"GANGWAY_{name}": f"{name}-of-some-length" for name in ("SECRET", "ADMIN_TOKEN", "MQTT_PASSWORD")}
    result = gangway("check", "-c", ROOT / "packaging/docker/bridge.yml", **secrets)
    assert (result.returncode, result.stderr) == (0, "")

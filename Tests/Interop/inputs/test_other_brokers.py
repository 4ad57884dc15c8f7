"""Inputs and outputs on someone else's broker, which is a second Mosquitto."""

import json
import subprocess
import time

import pytest
import websocket

from harness import GANGWAY, PATIENCE, Broker, Gateway, wait_until
from harness.faults import leader_of, within
from harness.flood import flood
from harness.newcomer import lobby_of

GPS = {"broker": "acme", "topic": "vans/{user}/gps", "signal": "location", "room": "lobby"}
STATE = {"broker": "acme", "topic": "vans/{user}/state", "signal": "presence", "room": "lobby"}
HORN = {"broker": "acme", "topic": "vans/{user}/horn", "signal": "like", "room": "lobby"}
LAMP = {"broker": "acme", "topic": "lamp", "format": "text", "signals": ["like"]}
VERBOSE = "log_type all"

both_protocols = pytest.mark.parametrize("protocol", ["5", "3.1.1"])


@pytest.fixture
def vendor(scope):
    return Broker(scope, VERBOSE).start()


def config(vendor, inputs=(HORN,), outputs=(), **entry):
    return {"brokers": {"acme": {"url": vendor.url} | entry}, "inputs": list(inputs), "outputs": list(outputs) or None}


def hear(gateway, vendor, name="acme"):
    """Waits until the gateway has subscribed there, which it does as it connects."""
    wait_until(lambda: gateway.metric("broker_connected", broker=name), "the connection")

    def subscribed():
        client = vendor.log_lines(r"New client connected .* as (gangway|herd)")[-1].split(" as ")[1].split()[0]
        return f"Sending SUBACK to {client}" in vendor.log.rsplit(f" as {client}", 1)[1]

    wait_until(subscribed, "the subscriptions")
    return gateway


def check(gateway, *flags):
    command = [GANGWAY, "check", "-c", gateway.config_path, *flags]
    return subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE)


def console_says(gateway):
    feed = websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=lobby", PATIENCE)
    try:
        while True:
            batch = json.loads(feed.recv())
            for message in batch if isinstance(batch, list) else [batch]:
                if message.get("type") == "status":
                    return {entry["name"]: entry["state"].split(": ", 1)[1] for entry in message["brokers"]}
    finally:
        feed.shutdown()


def guarded_vendor(scope, settings=""):
    """The user `herd` has the rules' topics and no other. The test's own clients, which have no name, have all."""
    passwords = scope.file("passwords", "")
    subprocess.run(["mosquitto_passwd", "-b", passwords, "herd", "sesame"], check=True)
    acl = "topic readwrite #\ntopic readwrite $harness/#\nuser herd\ntopic read vans/+/horn\ntopic write lamp\n"
    return Broker(scope, f"{VERBOSE}\npassword_file {passwords}\nacl_file {scope.file('acl', acl)}\n{settings}").start()


@both_protocols
def test_signals_come_from_it_and_go_to_it(broker, vendor, start_gateway, watcher, protocol):
    vendor.publish("vans/a/state", "online", retain=True)
    vendor.publish("vans/a/horn", "1", retain=True)
    theirs = vendor.watch("#")
    theirs.rest()
    gateway = hear(start_gateway(config(vendor, [STATE, GPS, HORN], [LAMP], protocol=protocol)), vendor)
    broker.publish("vans/ours/horn", "1")
    vendor.publish("vans/a/gps", "1,2")
    vendor.publish("vans/b/horn", "1")

    theirs.expect("lamp", "❤️")
    lobby = lobby_of(gateway)
    assert (lobby.members, lobby.positions["a"]["lat"]) == ({"a"}, 1)
    heard = [message.topic for message in watcher.rest()]
    assert [topic for topic in heard if "/like/" in topic or topic == "lamp"] == ["live/lobby/like/b"]
    assert {message.topic for message in theirs.rest()} == {"vans/a/gps", "vans/b/horn"}
    assert vendor.log_lines(rf"as gangway\w+ \({'p5' if protocol == '5' else 'p2'}, c0")
    assert not vendor.log_lines("Will message specified")
    wait_until(lambda: gateway.metric("broker_published_total", broker="acme") == 1, "the output to be counted")
    gateway.expect_log("connected to the broker 'acme'")
    assert console_says(gateway) == {"acme": "connected"}


@both_protocols
def test_a_login_over_tls_with_rights_to_the_rules_topics_only(scope, start_gateway, authority, protocol):
    port, identity = scope.port(), authority.server()
    vendor = guarded_vendor(scope, f"listener {port} 127.0.0.1\ncertfile {identity.cert}\nkeyfile {identity.key}")
    entry = {"url": f"mqtts://localhost:{port}", "ca": authority.cert, "username": "herd", "password": "sesame"}
    gateway = start_gateway(config(vendor, outputs=[LAMP], protocol=protocol, client_id="herd-7", **entry))
    hear(gateway, vendor)
    lamp = vendor.watch("lamp")
    vendor.publish("vans/a/horn", "1")

    lamp.expect("lamp", "❤️")
    assert len(vendor.log_lines(f"on port {port}")) >= 1 and vendor.log_lines("as herd-7 .*u'herd'")
    assert not vendor.log_lines("Denied")
    assert "sesame" not in gateway.log


@pytest.mark.parametrize("entry", [{"protocol": "5"}, {"protocol": "3.1.1", "qos": 0}], ids=["5", "3.1.1"])
def test_a_broker_that_has_only_qos_0(scope, start_gateway, entry):
    vendor = Broker(scope, f"{VERBOSE}\nmax_qos 0").start()
    gateway = hear(start_gateway(config(vendor, outputs=[LAMP], **entry)), vendor)
    lamp = vendor.subscribe("lamp")
    vendor.publish("vans/a/horn", "1", qos=0)

    lamp.expect_log("lamp ❤️")
    assert (gateway.metric("broker_connects_total"), gateway.metric("broker_unsent_total")) == (1, 0)


@both_protocols
def test_a_wrong_password_is_named_and_a_reload_mends_it(scope, start_gateway, protocol):
    vendor = guarded_vendor(scope)
    gateway = start_gateway(config(vendor, username="herd", password="guess", protocol=protocol))
    gateway.expect_log("(?i)cannot use the broker 'acme'.*(authori|password|login)")
    assert console_says(gateway)["acme"] not in ("connected", "connecting")
    result = check(gateway, "--broker")
    assert result.returncode == 1 and "acme: login: cannot use" in result.stderr
    assert gateway.ready and len(gateway.log_lines("cannot use the broker")) == 1

    gateway.reload({"brokers": {"acme": {"password": "sesame"}}})
    hear(gateway, vendor)
    result = check(gateway, "--broker")
    assert result.returncode == 0, result.stderr
    assert "acme: login: ok" in result.stdout and "acme: vans/+/horn: granted" in result.stdout


def test_a_certificate_of_an_unknown_authority_is_refused(scope, start_gateway, authority):
    port, identity = scope.port(), authority.server()
    vendor = Broker(scope, f"listener {port} 127.0.0.1\ncertfile {identity.cert}\nkeyfile {identity.key}").start()
    gateway = start_gateway(config(vendor, url=f"mqtts://localhost:{port}"))
    gateway.expect_log("cannot use the broker 'acme'.*certificate")
    assert gateway.metric("broker_connects_total") == 0


def test_an_output_that_it_forbids_is_counted(scope, broker, start_gateway):
    vendor = guarded_vendor(scope)
    gateway = start_gateway(config(vendor, outputs=[LAMP | {"topic": "siren"}], username="herd", password="sesame"))
    hear(gateway, vendor)
    broker.publish("live/lobby/like/ana")
    gateway.expect_log("dropped a message on siren for the broker 'acme'")
    assert (gateway.metric("broker_unsent_total"), gateway.metric("broker_published_total")) == (1, 0)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_only_the_leader_connects(vendor, start_gateway, watcher, end):
    settings = config(vendor, [STATE, HORN], client_id="herd-7")
    first = hear(leader_of(start_gateway(settings)), vendor)
    second = start_gateway(settings)
    assert leader_of(first, second) is first
    vendor.publish("vans/a/state", "online", retain=True)
    watcher.expect("live/lobby/presence/a/+")
    assert console_says(second) == {"acme": "left to the leader"}
    assert len(vendor.log_lines("as herd-7")) == 1

    getattr(first, end)()
    hear(second, vendor)
    vendor.publish("vans/a/horn", "1")
    watcher.expect("live/lobby/like/a")
    assert lobby_of(second).members == {"a"}
    assert watcher.rest("live/lobby/like/#") == []


@both_protocols
def test_its_devices_leave_while_it_is_away_and_return_with_it(broker, vendor, start_gateway, watcher, protocol):
    ours = {"topic": "vans/{user}/state", "signal": "presence", "room": "lobby"}
    gateway = hear(start_gateway(config(vendor, [STATE, GPS, ours], protocol=protocol)), vendor)
    broker.publish("vans/ours/state", "online")
    vendor.publish("vans/a/state", "online")
    vendor.publish("vans/a/gps", "1,2")
    watcher.expect("live/lobby/location/a")

    vendor.kill()
    watcher.expect("live/lobby/presence/a/+", "")
    lobby = lobby_of(gateway)
    assert (lobby.members, lobby.positions) == ({"ours"}, {})
    assert gateway.ready and gateway.metric("broker_connected") == 0
    gateway.expect_log("lost the broker 'acme'")

    vendor.start()
    wait_until(lambda: broker.retained("live/lobby/presence/a/+"), "the van to return")
    assert lobby_of(gateway).members == {"ours", "a"}
    assert lobby_of(gateway).positions["a"]["lat"] == 1


@pytest.mark.slow
def test_what_waits_for_it_at_qos_0_is_bounded_and_counted(broker, vendor, start_gateway):
    vendor.stop()
    lamps = [LAMP | {"topic": f"{'x' * 200}/{number}", "qos": 0} for number in range(10)]
    gateway = leader_of(start_gateway(config(vendor, outputs=lamps)))
    for batch in range(3):
        flood(broker.port, [(f"live/lobby/like/u{batch}-{number}", "") for number in range(500)])
        gateway.settle()
    assert 3 << 20 < gateway.metric("broker_waiting_bytes") <= 4 << 20
    assert 0 < gateway.metric("broker_unsent_total") < 5000

    vendor.start()
    counted = ("broker_published_total", "broker_unsent_total")
    wait_until(lambda: sum(map(gateway.metric, counted)) == 15_000, "each message to be counted")
    assert gateway.metric("broker_published_total") > 10_000 and gateway.metric("broker_waiting_bytes") == 0
    assert len(gateway.log_lines("dropped a message")) < 50


@pytest.mark.slow
def test_at_qos_0_only_what_is_retained_waits_for_long(broker, vendor, start_gateway):
    vendor.stop()
    pins = {"broker": "acme", "topic": "map/{user}", "format": "geojson", "signals": ["location"], "retain": True}
    gateway = leader_of(start_gateway(config(vendor, outputs=[pins, LAMP | {"qos": 0}])))
    broker.publish("live/lobby/location/ana", "1,2")
    broker.publish("live/lobby/like/ana")
    time.sleep(11)

    vendor.start()
    wait_until(lambda: vendor.retained("map/ana"), "the position", 30)
    assert gateway.metric("broker_unsent_total") == 1


def test_a_reload_adds_and_changes_it(scope, vendor, gateway, watcher):
    vendor.publish("vans/a/state", "online", retain=True)
    gateway.reload(config(vendor, [STATE, HORN]))
    watcher.expect("live/lobby/presence/a/+", online=True)
    gateway.reload({"pusher": {"guests": False}})
    assert gateway.metric("broker_connects_total") == 1

    other = Broker(scope, VERBOSE).start()
    gateway.reload({"brokers": {"acme": {"url": other.url}}})
    hear(gateway, other)
    vendor.expect_log(r"Client gangway\w+ (disconnected|closed)")
    vendor.publish("vans/old/horn", "1")
    other.publish("vans/new/horn", "1")
    assert watcher.expect("live/lobby/like/+").topic.endswith("/new")


def test_its_devices_return_with_it_though_their_rule_was_reloaded_meanwhile(scope, vendor, start_gateway, watcher):
    names = scope.file("vans.csv", "a,Old\n")
    rules = [GPS | {"timeout": "5m", "names": str(names)}]
    gateway = hear(start_gateway(config(vendor, rules)), vendor)
    vendor.publish("vans/a/gps", "1,2")
    watcher.expect("live/lobby/location/a")
    gateway.reload(config(vendor, rules, url=f"mqtt://127.0.0.1:{scope.port()}"))
    wait_until(lambda: not has_members(gateway), "the van to leave")

    names.write_text("a,New\n")
    gateway.reload(config(vendor, rules))
    wait_until(lambda: has_members(gateway), "the van to return")


def has_members(gateway):
    return gateway.metric("members") > 0


def test_a_reload_removes_it(vendor, start_gateway, watcher):
    vendor.publish("vans/a/state", "online", retain=True)
    gateway = start_gateway(config(vendor, [STATE], [LAMP]))
    watcher.expect("live/lobby/presence/a/+", online=True)

    gateway.reload({"brokers": None, "inputs": None, "outputs": None})
    vendor.expect_log(r"Client gangway\w+ (disconnected|closed)")
    assert lobby_of(gateway).members == set()
    assert 'broker="acme"' not in gateway.admin("/metrics").text
    assert gateway.metric("mqtt_connects_total") == 1


@pytest.mark.slow
@pytest.mark.timeout(180)
@pytest.mark.parametrize(("count", "keepalive"), [(10_000, "15s"), (60_000, "5s")], ids=["brief", "past the keepalive"])
def test_likes_flow_while_it_floods_us(scope, broker, start_gateway, count, keepalive):
    vendor = Broker(scope, "max_queued_messages 0").start()
    vendor.publish("vans/first/gps", "1,2", retain=True)
    gateway = start_gateway(config(vendor, [GPS | {"room": "yard"}], keepalive=keepalive))
    wait_until(lambda: gateway.metric("input_heard_total"), "the subscription")
    app, device = gateway.pusher_app("likes"), broker.watch()
    flood(vendor.port, [(f"vans/v{n % 500}/gps", f"{1 + n / 1e5:.5f},2") for n in range(count)], qos=0)

    likes = 0
    while gateway.metric("input_heard_total") <= count:
        with within(2, "a like came"):
            device.publish("live/lobby/like/ana")
            app.expect("like", {"uuid": "ana"})
        assert gateway.ready and not gateway.log_lines("lost the broker")
        likes += 1
    assert likes > 1 and gateway.metric("mqtt_unsent_total") == 0
    assert (gateway.metric("mqtt_connects_total"), gateway.metric("broker_connects_total")) == (1, 1)


@both_protocols
@pytest.mark.parametrize("wider", ["vans/{user}/horn", "vans/{user}/+", "vans/{user}/#"])
def test_a_press_that_two_filters_match_counts_once_for_each_rule(vendor, start_gateway, watcher, protocol, wider):
    gateway = start_gateway(config(vendor, [HORN, HORN | {"topic": wider, "room": "yard"}], protocol=protocol))
    hear(gateway, vendor)
    for van in ("a", "last"):
        vendor.publish(f"vans/{van}/horn", "1")
    watcher.expect("live/yard/like/last")
    assert sorted(message.topic for message in watcher.rest("live/+/like/a")) == [
        "live/lobby/like/a",
        "live/yard/like/a",
    ]


@pytest.mark.parametrize(
    ("reads", "writes", "loops"),
    [("acme", "acme", True), (None, None, True), ("acme", None, False), (None, "acme", False), ("acme", "b", False)],
)
def test_the_loop_check_knows_which_broker_a_topic_is_on(broker, vendor, reads, writes, loops):
    def on(name, rule):
        return {key: value for key, value in (rule | {"broker": name}).items() if value}

    settings = config(vendor, [on(reads, HORN)], [on(writes, LAMP | {"topic": "vans/{user}/horn"})])
    settings["brokers"]["b"] = {"url": f"mqtt://127.0.0.1:{broker.scope.port()}"}
    result = check(Gateway(broker, settings))
    assert (result.returncode, "would go round" in result.stderr) == (2 if loops else 0, loops), result.stderr


def test_a_rule_must_name_a_broker_that_is_listed(broker, vendor):
    result = check(Gateway(broker, config(vendor, [HORN | {"broker": "acne"}])))
    assert result.returncode == 2 and "Did you mean 'acme'?" in result.stderr


@both_protocols
def test_a_replay_of_5000_devices_is_not_cut_short(scope, start_gateway, protocol):
    vendor = Broker(scope).start()
    flood(vendor.port, [(f"vans/v{number}/state", "online") for number in range(5000)], retain=True)
    gateway = start_gateway(config(vendor, [STATE], protocol=protocol))
    wait_until(lambda: gateway.metric("members") == 5000, "every device", 3 * PATIENCE)


def test_a_huge_message_is_not_sent_to_us(vendor, start_gateway, watcher):
    gateway = start_gateway(config(vendor))
    hear(gateway, vendor)
    flood(vendor.port, [("vans/big/horn", "x" * 20_000_000), ("vans/a/horn", "1")])
    watcher.expect("live/lobby/like/a")
    assert vendor.log_lines("Dropping too large outgoing PUBLISH")

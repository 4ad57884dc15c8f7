"""What `gangway check --broker` says that a broker keeps, and that it disturbs nothing."""

import re
import subprocess

import pytest

from harness import GANGWAY, Broker, Gateway, wait_until

KEEPING = "max_queued_messages 2000\nupgrade_outgoing_qos true"
HORN = {"broker": "acme", "topic": "vans/{user}/horn", "signal": "like", "room": "lobby"}


def check(gateway):
    """Its lines, by their subjects."""
    command = [GANGWAY, "check", "--broker", "-c", gateway.config_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=50)
    assert (result.returncode, result.stderr) == (0, "")
    return dict(re.findall(r"(?m)^((?:brokers\.acme: )?[^:\n]*): (.*)", result.stdout))


def with_vendor(broker, vendor, **entry):
    return Gateway(broker, {"brokers": {"acme": {"url": vendor.url, **entry}}, "inputs": [HORN]})


@pytest.fixture
def broker(scope):
    return Broker(scope, KEEPING).start()


def assert_has_no_session_of_the_check(broker):
    (client_id,) = set(re.findall(r" as (gangwaycheck\w+)", broker.log))
    # Mosquitto logs whether each connection asked for a clean start.
    assert "c1," in broker.log_lines(f" as {client_id} ")[-1]
    command = ["mosquitto_sub", *broker.address, "-c", "-i", client_id, "-t", "unused", "-E"]
    subprocess.run(command, check=True, timeout=10)
    # The first number is the flag for a session that is present.
    assert broker.log_lines(f"Sending CONNACK to {client_id}")[-1].endswith("(0, 0)")
    assert any(line.endswith("(1, 0)") for line in broker.log_lines(f"Sending CONNACK to {client_id}"))


def test_each_shortfall_of_mosquittos_defaults_is_named_with_its_remedy(scope):
    lines = check(Gateway(Broker(scope).start()))
    assert lines["session"].startswith("kept for 3600 s")
    assert "exactly" in lines["takeover"]
    assert re.match("NOT kept.*upgrade_outgoing_qos", lines["QoS 0"])
    assert re.match("kept ONLY 1000 of 1100.*max_queued_messages", lines["queue"])


def test_the_setting_that_holds_back_other_messages_is_warned_of(scope):
    lines = check(Gateway(Broker(scope, "max_queued_messages 2000\nqueue_qos0_messages true").start()))
    assert re.match("kept, but NOT .*replace queue_qos0_messages", lines["QoS 0"])


@pytest.mark.parametrize(("backlog", "said"), [("2h", "kept for 7200 s"), (0, "none, since mqtt.backlog is 0")])
def test_it_asks_for_the_files_backlog(broker, backlog, said):
    assert check(Gateway(broker, {"mqtt": {"backlog": backlog}}))["session"].startswith(said)


def test_nodes_that_share_no_sessions_are_found_out(scope):
    nodes = [Broker(scope, f"{KEEPING}\nlog_type all").start() for _ in range(2)]
    command = [
        GANGWAY,
        "check",
        "--broker",
        "-c",
        Gateway(nodes[0], {"mqtt": {"url": [n.url for n in nodes]}}).config_path,
    ]
    output = subprocess.check_output(command, text=True, timeout=50)
    for here, there in (nodes, nodes[::-1]):
        assert f"{here.url}: next node: the session does NOT follow the leader to {there.url}" in output
        for client_id in set(re.findall(r" as (gangwaycheck\w+)", here.log)):
            assert "c1," in here.log_lines(f" as {client_id} ")[-1]


def test_it_leaves_no_session_on_our_broker(scope):
    broker = Broker(scope, f"{KEEPING}\nlog_type all").start()
    check(Gateway(broker))
    assert_has_no_session_of_the_check(broker)


@pytest.mark.parametrize(("protocol", "said"), [("5", "kept for 3600 s"), ("3.1.1", "kept, for as long as the broker")])
def test_on_another_broker_it_publishes_nothing_and_leaves_no_session(scope, broker, protocol, said):
    vendor = Broker(scope, "log_type all").start()
    vendor.publish("vans/a/horn", "1", retain=True)

    lines = check(with_vendor(broker, vendor, protocol=protocol))

    assert lines["brokers.acme: session"].startswith(said)
    assert "exactly" in lines["brokers.acme: takeover"]
    assert lines["brokers.acme: QoS 0 and queue"].startswith("not tried")
    assert len(vendor.log_lines("Received PUBLISH")) == 1
    assert_has_no_session_of_the_check(vendor)


@pytest.mark.parametrize(("entry", "said"), [({}, "not tried"), ({"qos": 0}, "nothing is sent again at QoS 0")])
def test_a_takeover_that_it_could_not_try_is_not_claimed(scope, broker, entry, said):
    vendor = Broker(scope).start()
    vendor.publish("vans/a/horn", "1", retain=True, qos=0)
    assert check(with_vendor(broker, vendor, **entry))["brokers.acme: takeover"].startswith(said)


@pytest.mark.parametrize("entry", [{}, {"client_id": "herd"}])
def test_it_does_not_throw_the_leader_off(scope, broker, entry):
    vendor = Broker(scope, "log_type all").start()
    gateway = with_vendor(broker, vendor, **entry).start()
    app = gateway.pusher_app("likes")
    vendor.expect_log("Sending SUBACK")
    connections = broker.log_lines("New client connected .* as gangway(?!check|-check|-probe)")

    check(gateway)

    vendor.publish("vans/a/horn", "1")
    assert app.expect("like").data == {"uuid": "a"}
    assert gateway.metric("broker_connects_total", broker="acme") == 1
    assert broker.log_lines("New client connected .* as gangway(?!check|-check|-probe)") == connections


def test_where_each_login_has_one_session_the_leaders_is_left_whole(scope, broker):
    vendor = Broker(scope, "log_type all\nuse_username_as_clientid true").start()
    gateway = with_vendor(broker, vendor, username="herd").start()
    vendor.expect_log("Sending SUBACK")
    assert gateway.stop() == 0
    vendor.publish("vans/a/horn", "1", "-u", "van")

    assert "one for each login" in check(gateway)["brokers.acme: session"]

    gateway.start()
    wait_until(lambda: gateway.metric("input_used_total") == 1, "the press that waited")

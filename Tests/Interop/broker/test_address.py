"""A broker's name that is not known yet, and a URL with the wrong scheme."""

import re
import socket
import subprocess
import threading
from contextlib import suppress

import pytest

from harness import Broker, Gateway

NAME = "broker.gangway.test"
OWN_NAMESPACE = ["unshare", "--map-root-user", "--mount"]


class NameServer:
    """On loopback. It answers `NAME` with 127.0.0.1 if it `knows`, and that any other name does not exist."""

    def __init__(self, scope, *, knows):
        self._knows = knows
        self._socket = scope.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._socket.bind(("127.0.0.1", 0))
        self._socket.settimeout(0.05)
        self.resolv_conf = f"nameserver 127.0.0.1:{self._socket.getsockname()[1]}\n"
        self._is_over = threading.Event()
        thread = threading.Thread(target=self._serve, daemon=True)
        thread.start()
        scope.callback(thread.join)
        scope.callback(self._is_over.set)

    def _serve(self):
        while not self._is_over.is_set():
            with suppress(TimeoutError):
                query, asker = self._socket.recvfrom(512)
                self._socket.sendto(self._answer(query), asker)

    def _answer(self, query):
        question = query[12 : query.index(0, 12) + 5]
        name = b"".join(bytes([len(label)]) + label for label in NAME.encode().split(b".")) + b"\0"
        exists = self._knows and question.lower().startswith(name)
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1" if exists and question[-4:-2] == b"\0\1" else b""
        header = query[:2] + bytes([0x81, 0x80 if exists else 0x83, 0, 1, 0, bool(record), 0, 0, 0, 0])
        return header + question + record


def gateway_with_files(broker, hosts, resolv_conf):
    """It sees those two files in place of the machine's."""
    if subprocess.run([*OWN_NAMESPACE, "true"], capture_output=True).returncode != 0:
        pytest.fail("this test needs user namespaces, as `make test` does")
    gateway = Gateway(broker, {"mqtt": {"url": f"mqtt://{NAME}:{broker.port}"}})
    script = 'mount --bind "$1" /etc/hosts && mount --bind "$2" /etc/resolv.conf && shift 2 && exec "$@"'
    gateway.command = [*OWN_NAMESPACE, "sh", "-c", script, "sh", str(hosts), str(resolv_conf), *gateway.command]
    return gateway.start(ready=False)


def assert_only_our_lines(gateway):
    assert [line for line in gateway.log.splitlines() if not re.match(r"\S+ (info|warning|error) ", line)] == []


@pytest.mark.parametrize("changed", ["hosts", "resolv.conf"])
def test_it_finds_a_broker_whose_name_becomes_known_after_it_starts(scope, broker, changed):
    hosts = scope.file("hosts", "127.0.0.1 localhost\n")
    resolv_conf = scope.file("resolv.conf", NameServer(scope, knows=False).resolv_conf)
    gateway = gateway_with_files(broker, hosts, resolv_conf)
    gateway.expect_log(f"cannot resolve '{NAME}'")

    with (hosts if changed == "hosts" else resolv_conf).open("r+") as file:
        file.write(f"127.0.0.1 localhost {NAME}\n" if changed == "hosts" else NameServer(scope, knows=True).resolv_conf)

    gateway.wait_until_ready()
    assert_only_our_lines(gateway)


def test_a_name_server_that_is_down_is_reported_in_our_own_words(scope, broker):
    hosts = scope.file("hosts", "127.0.0.1 localhost\n")
    silent = scope.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    silent.bind(("127.0.0.1", 0))
    lines = f"nameserver 127.0.0.1:{silent.getsockname()[1]}\noptions timeout:0.2 attempts:2 max-timeouts:1\n"
    gateway = gateway_with_files(broker, hosts, scope.file("resolv.conf", lines))
    gateway.expect_log(f"cannot resolve '{NAME}'")

    hosts.write_text(f"127.0.0.1 localhost {NAME}\n")

    gateway.wait_until_ready()
    assert_only_our_lines(gateway)


def test_plain_mqtt_to_a_tls_port_suggests_mqtts(scope, authority):
    port, identity = scope.port(), authority.server()
    broker = Broker(scope, f"listener {port} 127.0.0.1\ncertfile {identity.cert}\nkeyfile {identity.key}").start()

    gateway = Gateway(broker, {"mqtt": {"url": f"mqtt://127.0.0.1:{port}"}}).start(ready=False)

    assert "use mqtts://" in gateway.expect_log("cannot use the broker")


def test_tls_to_a_plain_port_suggests_mqtt(broker, authority):
    mqtt = {"url": f"mqtts://127.0.0.1:{broker.port}", "ca": authority.cert}

    gateway = Gateway(broker, {"mqtt": mqtt}).start(ready=False)

    assert "use mqtt://" in gateway.expect_log("cannot use the broker")


def test_tls_to_a_closed_port_does_not_blame_a_certificate(scope):
    broker = Broker(scope)

    gateway = Gateway(broker, {"mqtt": {"url": f"mqtts://127.0.0.1:{broker.port}"}}).start(ready=False)

    assert re.search("not listening|Connection refused", gateway.expect_log("cannot use the broker"))


def test_a_closed_port_does_not_suggest_tls(scope):
    gateway = Gateway(Broker(scope)).start(ready=False)

    assert "If that port" not in gateway.expect_log("cannot use the broker")

"""Logins and certificates, and what an operator is told about a broker that will not do."""

import socketserver
import subprocess
import threading

import pytest

from harness import Authority, Broker, Gateway, wait_until

PASSWORD = "correct horse"


def broker_with_login(scope):
    passwords = scope.file("passwords", "")
    subprocess.run(["mosquitto_passwd", "-b", passwords, "gangway", PASSWORD], check=True)
    return Broker(scope, f"password_file {passwords}").start()


def broker_with_tls(scope, authority, identity):
    """The broker, and the URL of its second listener, which demands a client certificate."""
    port = scope.port()
    settings = f"""
        listener {port} 127.0.0.1
        cafile {authority.cert}
        certfile {identity.cert}
        keyfile {identity.key}
        require_certificate true
        use_identity_as_username true
    """
    return Broker(scope, settings).start(), f"mqtts://localhost:{port}"


def assert_carries_signals(gateway):
    watcher = gateway.broker.watch("live/#")
    app = gateway.pusher_app("likes")
    app.join("ana")
    watcher.expect("live/lobby/presence/ana/+", online=True)
    gateway.broker.publish("live/lobby/like/van12")
    app.expect("like", {"uuid": "van12"})


def assert_says_once(gateway, pattern, attempts=None):
    """It keeps trying, and does not repeat itself. `attempts` counts the connections that the broker has seen."""
    attempts = attempts or (lambda: len(gateway.broker.log_lines("New connection|OpenSSL Error|connection .* failed")))
    line = gateway.expect_log(pattern)
    seen = attempts()
    wait_until(lambda: attempts() >= seen + 2, "it to try again")
    assert not gateway.ready
    assert gateway.log_lines(r" (warning|error) .*(broker|mqtt)") == [line]


def test_it_logs_in_with_a_password_from_the_environment(scope):
    broker = broker_with_login(scope)
    login = {"username": "gangway", "password": "${MQTT_PASSWORD}"}
    gateway = Gateway(broker, {"mqtt": login}, env={"MQTT_PASSWORD": PASSWORD}).start()

    assert_carries_signals(gateway)
    assert broker.log_lines("u'gangway'")
    assert PASSWORD not in gateway.log


def test_a_refused_login_is_named_without_the_password(scope):
    login = {"username": "gangway", "password": "wrong horse"}
    gateway = Gateway(broker_with_login(scope), {"mqtt": login}).start(ready=False)

    assert_says_once(gateway, "refused the login.*mqtt.password")
    assert "horse" not in gateway.log


def test_it_finds_the_broker_by_name_and_shows_a_client_certificate(scope, authority):
    broker, url = broker_with_tls(scope, authority, authority.server("localhost"))
    client = authority.client("gateway-7")
    mqtt = {"url": url, "ca": authority.cert, "cert": client.cert, "key": client.key}

    assert_carries_signals(Gateway(broker, {"mqtt": mqtt}).start())
    assert broker.log_lines("u'gateway-7'")


@pytest.mark.parametrize("fault", ["another name", "expired", "another authority", "no client certificate"])
def test_a_bad_certificate_is_named(scope, authority, fault):
    server = authority.server("other.invalid" if fault == "another name" else "localhost", expired=fault == "expired")
    broker, url = broker_with_tls(scope, authority, server)
    trusted = Authority(scope) if fault == "another authority" else authority
    client = {} if fault == "no client certificate" else vars(authority.client())

    gateway = Gateway(broker, {"mqtt": {"url": url, "ca": trusted.cert, **client}}).start(ready=False)

    assert_says_once(gateway, "certificate")


def test_a_broker_without_retain_is_named(scope):
    gateway = Gateway(Broker(scope, "retain_available false").start()).start(ready=False)

    assert_says_once(gateway, "retain_available")


def test_a_broker_without_mqtt_5_is_named(scope):
    connects = []

    class OldBroker(socketserver.BaseRequestHandler):
        def handle(self):
            connects.append(self.request.recv(4096))
            unacceptable_protocol_version = b"\x20\x02\x00\x01"
            self.request.sendall(unacceptable_protocol_version)

    broker = Broker(scope)
    mock = scope.enter_context(socketserver.TCPServer(("127.0.0.1", broker.port), OldBroker))
    threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
    scope.callback(mock.shutdown)

    assert_says_once(Gateway(broker).start(ready=False), "MQTT 5", lambda: len(connects))

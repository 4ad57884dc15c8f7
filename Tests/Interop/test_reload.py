"""SIGHUP."""

import ssl
from pathlib import Path
from signal import SIGHUP

import pytest
import requests
from pusher.errors import PusherBadAuth
from socketio.exceptions import ConnectionError as Refused

from harness import Gateway
from harness.waiting import wait_until

TASMOTA = {"format": "tasmota", "room": "lobby"}


def reload(gateway, changes=None):
    if changes is not None:
        gateway.configure(changes)
    before = len(gateway.log_lines("reloaded"))
    gateway.signal(SIGHUP)
    wait_until(lambda: len(gateway.log_lines("reloaded")) > before, "the reload")


def test_rooms_rules_and_secrets_change_under_clients_that_stay(broker, start_gateway, watcher):
    gateway = start_gateway({"inputs": [TASMOTA]})
    pusher, socketio, old_backend = gateway.pusher_app("likes"), gateway.socketio_app("ben"), gateway.pusher_server()
    pusher.join("ana")
    broker.publish("tele/gate/LWT", "Online", retain=True)
    socketio.expect("join", "gate")

    reload(
        gateway,
        {
            "pusher": {"secret": "another"},
            "socketio": {"secret": "another"},
            "rooms": {"stage": {"socketio": {"namespace": "/stage", "open": True}}},
            "inputs": [{"topic": "buttons/{user}", "signal": "like", "room": "lobby"}],
            "outputs": [{"topic": "hearts", "format": "text", "signals": "like"}],
        },
    )

    socketio.expect("disappear", "gate")
    broker.publish("buttons/red", "1")
    pusher.expect("like", {"uuid": "red"})
    socketio.expect("like", {"uuid": "red"})
    watcher.expect("hearts", "❤️")
    assert gateway.socketio_app(room="stage").client.connected
    assert set(gateway.pusher_app().join("cy")) == {"ana", "ben", "cy"}
    with pytest.raises(PusherBadAuth):
        old_backend.trigger("likes", "like", {})
    assert gateway.metric("mqtt_connects_total") == 1


def test_only_clients_that_have_lost_their_place_are_dropped(gateway):
    guest, holder = gateway.socketio_app(), gateway.socketio_app("ben")
    member, listener = gateway.pusher_app(), gateway.pusher_app("likes")
    member.join("ana")

    reload(gateway, {"rooms": {"lobby": {"socketio": {"open": False}, "pusher": {"presence": "presence-hall"}}}})

    guest.expect("disconnect")
    assert member.expect_close() == 4200
    holder.expect("disappear", guest.id)
    holder.expect("disappear", "ana")
    holder.emit("like")
    listener.expect("like", {"uuid": "ben"})
    with pytest.raises(Refused):
        gateway.socketio_app()


def test_privacy_and_guests_change_at_once(broker, gateway):
    app = gateway.socketio_app()
    reload(gateway, {"pusher": {"guests": False}, "rooms": {"lobby": {"socketio": {"receive": ["like"]}}}})
    broker.publish("live/lobby/location/van12", "1,2")
    assert app.rest() == []
    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 404


def test_a_bad_file_keeps_the_old_settings_and_says_why(gateway):
    reload(gateway, {"pusher": {"guests": False, "gests": True}})
    gateway.expect_log(r"old settings stay: .*bridge.yml:\d+: unknown key 'gests'")
    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 200


def test_a_setting_that_needs_a_restart_is_named_and_the_rest_is_taken(scope, gateway):
    reload(gateway, {"listen": [f"http://127.0.0.1:{scope.port()}"], "socketio": None, "log": {"format": "json"}})
    gateway.expect_log(r'^\{.*needs a restart.*: listen, turning socketio on or off"')
    assert gateway.socketio_app().client.connected


def test_a_certificate_and_a_secret_file_are_read_again(scope, broker, authority):
    old, new, secret = authority.server(), authority.server(), scope.file("secret", "first\n")
    gateway = Gateway(broker, {"pusher": {"secret": {"file": str(secret)}}})
    port = scope.port()
    secure = {"url": f"https://127.0.0.1:{port}", "cert": old.cert, "key": old.key}
    gateway.configure({"listen": [gateway.url, secure]})
    gateway.start()
    served = Path(old.cert).read_text()

    Path(old.cert).write_text(Path(new.cert).read_text())
    secret.write_text("second\n")
    reload(gateway)
    gateway.expect_log("old settings stay: cannot use the key")
    assert ssl.get_server_certificate(("127.0.0.1", port)) == served
    assert gateway.pusher_server(secret="first").trigger("a", "b", "c") == {}

    Path(old.key).write_text(Path(new.key).read_text())
    reload(gateway)
    assert ssl.get_server_certificate(("127.0.0.1", port)) == Path(new.cert).read_text()
    assert gateway.pusher_server(secret="second").trigger("a", "b", "c") == {}

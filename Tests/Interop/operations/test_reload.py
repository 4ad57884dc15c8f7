"""SIGHUP."""

import ssl
from pathlib import Path
from signal import SIGHUP, SIGTERM

import pytest
import requests
from pusher.errors import PusherBadAuth
from socketio.exceptions import ConnectionError as Refused

from harness import Gateway
from harness.flood import flood
from harness.waiting import wait_until

TASMOTA = {"format": "tasmota", "room": "lobby"}
OWNTRACKS = {"format": "owntracks", "room": "lobby"}


def test_rooms_rules_and_secrets_change_under_clients_that_stay(broker, start_gateway, watcher):
    gateway = start_gateway({"inputs": [TASMOTA]})
    pusher, socketio, old_backend = gateway.pusher_app("likes"), gateway.socketio_app("ben"), gateway.pusher_server()
    pusher.join("ana")
    broker.publish("tele/gate/LWT", "Online", retain=True)
    socketio.expect("join", "gate")

    gateway.reload(
        {
            "pusher": {"secret": ["another", "demo-secret"]},
            "socketio": {"secret": ["another", "demo-secret"]},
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
    gateway.reload({"pusher": {"secret": "another"}})
    assert {"ben", "cy"} <= set(gateway.pusher_app().join("cy"))
    with pytest.raises(PusherBadAuth):
        old_backend.trigger("likes", "like", {})
    assert gateway.metric("mqtt_connects_total") == 1


def test_only_clients_that_have_lost_their_place_are_dropped(gateway):
    guest, holder = gateway.socketio_app(), gateway.socketio_app("ben")
    member, listener = gateway.pusher_app(), gateway.pusher_app("likes")
    member.join("ana")

    gateway.reload({"rooms": {"lobby": {"socketio": {"open": False}, "pusher": {"presence": "presence-hall"}}}})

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
    gateway.reload({"pusher": {"guests": False}, "rooms": {"lobby": {"socketio": {"receive": ["like"]}}}})
    broker.publish("live/lobby/location/van12", "1,2")
    assert app.rest() == []
    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 404


def test_a_bad_file_keeps_the_old_settings_and_says_why(gateway):
    gateway.reload({"pusher": {"guests": False, "gests": True}})
    gateway.expect_log(r"old settings stay: .*bridge.yml:\d+: unknown key 'gests'")
    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 200


def test_a_setting_that_needs_a_restart_is_named_and_the_rest_is_taken(scope, gateway):
    gateway.reload({"listen": [f"http://127.0.0.1:{scope.port()}"], "socketio": None, "log": {"format": "json"}})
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
    gateway.reload()
    gateway.expect_log("old settings stay: cannot use the key")
    assert ssl.get_server_certificate(("127.0.0.1", port)) == served
    assert gateway.pusher_server(secret="first").trigger("a", "b", "c") == {}

    Path(old.key).write_text(Path(new.key).read_text())
    gateway.reload()
    assert ssl.get_server_certificate(("127.0.0.1", port)) == Path(new.cert).read_text()
    assert gateway.pusher_server(secret="second").trigger("a", "b", "c") == {}


def test_a_door_that_stays_on_keeps_its_lists(broker, start_gateway):
    gateway = start_gateway({"rooms": {"lobby": {"socketio": {"receive": ["like"]}}}})
    app = gateway.socketio_app()
    gateway.reload({"socketio": None, "rooms": {"lobby": {"socketio": None}, "{room}": {"socketio": None}}})
    broker.publish("live/lobby/location/van12", "1,2")
    assert app.rest() == []


def test_a_new_admin_token_holds_though_the_address_must_wait(scope, start_gateway):
    gateway = start_gateway({"admin": {"token": "old"}})
    gateway.reload({"admin": {"listen": f"http://127.0.0.1:{scope.port()}", "token": "new"}})
    gateway.expect_log("needs a restart.*: admin.listen$")
    for token, status in [("old", 401), ("new", 200)]:
        answer = requests.get(gateway.admin_url + "/metrics", headers={"Authorization": f"Bearer {token}"}, timeout=10)
        assert answer.status_code == status


@pytest.mark.parametrize(
    "changes",
    [{"outputs": [{"topic": "hearts", "format": "text"}]}, {"inputs": [TASMOTA, OWNTRACKS]}],
    ids=["output", "input"],
)
def test_an_input_that_is_the_same_remembers_names(broker, start_gateway, watcher, changes):
    gateway = start_gateway({"inputs": [OWNTRACKS]})
    broker.publish("owntracks/mirela/pixel/info", {"_type": "card", "name": "Mirela Vos"})
    gateway.settle()
    gateway.reload(changes)
    gateway.settle()
    broker.publish("owntracks/mirela/pixel", {"_type": "location", "lat": 1, "lon": 2})
    assert watcher.expect("live/lobby/location/mirela").json.get("name") == "Mirela Vos"


def test_an_input_that_is_the_same_misses_no_press(broker, start_gateway):
    gateway = start_gateway({"inputs": [{"topic": "buttons/{user}", "signal": "like", "room": "lobby"}]})
    gateway.settle()
    gateway.configure({"outputs": None})
    gateway.pause()
    gateway.signal(SIGHUP)
    # The broker sends only a few before they are acknowledged, so most are on their way at the reload.
    flood(broker.port, ((f"buttons/{number}", "1") for number in range(300)))
    gateway.resume()
    wait_until(lambda: gateway.metric("signals_total", signal="like") == 300, "every press")


def test_a_new_input_is_replayed_a_topic_that_another_has_already(broker, start_gateway, watcher):
    broker.publish("tele/gate/LWT", "Online", retain=True)
    gateway = start_gateway({"inputs": [TASMOTA]})
    watcher.expect("live/lobby/presence/gate/+", online=True)
    gateway.reload({"inputs": [TASMOTA, TASMOTA | {"room": "yard"}]})
    watcher.expect("live/yard/presence/gate/+", online=True)


def test_a_gateway_that_is_draining_says_that_it_does_not_reload(start_gateway):
    gateway = start_gateway({"shutdown": {"drain": "1h"}})
    gateway.signal(SIGTERM)
    wait_until(lambda: not gateway.ready, "readiness to go")
    gateway.reload()
    assert gateway.log_lines("reloaded") == gateway.log_lines("not reloaded.*the gateway is stopping")


def test_the_metrics_say_whether_the_latest_reload_was_refused(gateway):
    assert gateway.metric("reload_failed") == 0
    gateway.reload({"log": {"level": "loud"}})
    assert gateway.metric("reload_failed") == 1
    gateway.reload({"log": {"level": "info"}})
    assert gateway.metric("reload_failed") == 0

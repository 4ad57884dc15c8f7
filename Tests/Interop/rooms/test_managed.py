"""Rooms that a backend makes, changes and lists."""

import json
import subprocess

import pytest
import socketio
import websocket

from harness import GANGWAY, wait_until
from harness.streams import Service, streams
from harness.videosdk_app import ProtooApp
from harness.web import token


@pytest.fixture
def service(start_gateway):
    return Service(start_gateway(streams()))


@pytest.fixture
def third(service, start_gateway):
    """At a gateway that hears only the rooms that it has a use for."""
    start_gateway(streams())
    gateway = start_gateway(streams())
    assert not gateway.log_lines("hears all rooms")
    return Service(gateway)


def subscription_error(app, channel, member=None):
    auth = app._server.authenticate(channel, app.socket_id, member)
    app.send("pusher:subscribe", {"channel": channel, **auth})
    return app.expect("pusher:subscription_error", channel=channel).data


@pytest.mark.parametrize("where", ["service", "third"])
def test_no_door_lets_an_app_into_a_room_before_it_is_made(request, broker, service, where):
    here = request.getfixturevalue(where)
    gateway, claims = here.gateway, broker.watch("live/+/presence/#")
    app = gateway.pusher_app()

    assert subscription_error(app, "private-likes-s1")["code"] == "not_found"
    assert subscription_error(app, "presence-room-s2", {"user_id": "ana"})["code"] == "not_found"
    with pytest.raises(socketio.exceptions.ConnectionError):
        gateway.socketio_app("ana", "s3")
    with pytest.raises(websocket.WebSocketBadStatusException, match="404"):
        ProtooApp(gateway, "ana", "s4")
    for method, path in [("GET", "/events"), ("GET", ""), ("POST", "/like"), ("POST", "/presence")]:
        answer = here.request(method, f"/rooms/s5{path}", token("ana", room="s5"))
        assert (answer.status_code, answer.json()["code"]) == (404, "not_found")
    assert claims.rest() == []

    for number in range(6, 10):
        service.make(f"s{number}")
    app.join("ana", "presence-room-s6")
    gateway.socketio_app("ana", "s7")
    ProtooApp(gateway, "ana", "s8").join()
    here.viewer("s9", "ana")


def test_a_change_holds_for_apps_that_are_in_the_room_on_another_gateway(broker, service, third):
    service.make("s1", reactions={"allow": ["🔥"]}, http={"open": True}, socketio={"open": True})
    app, guest = third.gateway.socketio_app("ana", "s1"), third.gateway.socketio_app(None, "s1")
    page, guest_page = third.viewer("s1", "bo"), third.viewer("s1", None)
    assert "not among" in app.call("reaction", "🎉")["error"]

    broker.publish("live/s1/settings", {"reactions": {"allow": ["🎉"]}, "http": {"receive": ["like"]}}, retain=True)
    assert guest_page.expect("end").data["code"] == "reconfigured"
    guest.expect("disconnect")
    assert third.request("GET", "/rooms/s1/events", None).status_code == 401
    assert app.call("reaction", "🎉") == {"ok": True}
    app.emit("like")
    page.expect("like", user="ana")
    assert [event for event in page.inbox._items if event.name == "reaction"] == []


def test_settings_outlast_the_gateway_and_a_broker_that_forgets(broker, service):
    service.make("s1", data={"title": "${HOME} & 🎉"}, totals=False)
    service.gateway.restart()
    assert service.call("GET", "/rooms/s1")["settings"] == {"data": {"title": "${HOME} & 🎉"}, "totals": False}
    page = service.viewer("s1", "ana")

    broker.restart()
    wait_until(lambda: broker.retained("live/s1/settings"), "the settings to be restored")
    service.gateway.wait_until_ready()
    broker.publish("live/s1/like/bo")
    page.expect("like", user="bo")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"totls":true}', 400, "Did you mean 'totals'"),
        ('{"crowd":{"rate":0}}', 400, "'crowd.rate' cannot be '0'"),
        ('{"crowd":{"rate":"${PATH}"}}', 400, "cannot be '${PATH}'"),
        ('{"reactions":5}', 400, "Give an object"),
        ('{"pusher":{"open":true}}', 400, "unknown key 'open' in 'pusher'"),
        ('{"pusher":{"likes":"other"}}', 400, "unknown key 'likes'"),
        ('{"managed":false}', 400, "unknown key 'managed'"),
        ('{"until":"tomorrow"}', 400, "'until' is neither"),
        ("[]", 400, "a JSON object"),
        ("null", 400, "a JSON object"),
        (" ", 400, "a JSON object"),
        ('{"totals":', 400, "expected"),
        (json.dumps({"data": "x" * 17_000}), 413, "16384 bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_bad_settings_cost_only_that_change(broker, service, body, status, cause):
    service.make("s1", data=1)
    answer = service.request("PUT", "/rooms/s1", data=body)
    assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text

    errors = broker.watch("live/_errors")
    broker.publish("live/s1/settings", body, retain=True)
    assert cause in errors.inbox.next().json["reason"]
    wait_until(lambda: broker.retained("live/s1/settings")["live/s1/settings"].text == '{"data":1}', "the old ones")
    assert service.call("GET", "/rooms/s1")["settings"] == {"data": 1}


def test_bad_settings_that_come_while_no_gateway_runs_do_not_end_the_room(broker, service):
    service.make("s1", data=1)
    broker.publish("live/s1/totals", {"likes": 7}, retain=True)
    assert service.gateway.stop() == 0
    broker.publish("live/s1/settings", "{totals: true}", retain=True)
    service.gateway.start()
    wait_until(lambda: service.has("s1"), "the room")
    assert service.end("s1")["totals"]["likes"] == 7


def test_a_request_that_would_do_nothing_or_is_not_the_backends_is_refused(start_gateway):
    service = Service(start_gateway(streams({"videosdk": None})))
    for room, settings, cause in [
        ("lobby", {}, "not managed"),
        ("s1", {"videosdk": {"send": []}}, "no videosdk entry"),
        ("s1", {"until": "2020-01-01T00:00:00Z"}, "is over"),
    ]:
        answer = service.request("PUT", f"/rooms/{room}", json=settings)
        assert (answer.status_code, cause in answer.text) == (400, True)
    assert [service.request("DELETE", f"/rooms/{room}").status_code for room in ("lobby", "s1")] == [400, 404]

    service.make("s1", http={"open": True})
    routes = ["PUT /rooms/s1", "DELETE /rooms/s1", "GET /rooms", "POST /rooms/s1/events/poll", "GET /rooms/s1/bans"]
    for route in [*routes, "GET /bans", "PUT /bans/ana", "DELETE /bans/ana"]:
        statuses = [service.request(*route.split(), who).status_code for who in (None, token("ana", room="s1"))]
        assert statuses == [401, 403], route
    assert "settings" not in service.request("GET", "/rooms/s1", None).json()


def test_a_room_that_is_not_managed_takes_no_notice(broker, service):
    app, errors = service.gateway.socketio_app(), broker.watch("live/_errors")
    broker.publish("live/lobby/settings", {"socketio": {"open": False, "receive": []}}, retain=True)
    assert "not managed" in errors.inbox.next().json["reason"]
    broker.publish("live/lobby/settings", "", retain=True)
    broker.publish("live/lobby/like/ana")
    app.expect("like", {"uuid": "ana"})


def test_a_reload_that_makes_rooms_managed_puts_apps_out_and_deletes_nothing(broker, start_gateway):
    service = Service(start_gateway(streams({"managed": False})))
    page = service.viewer("s1", "ana")
    broker.publish("live/s1/totals", {"likes": 7}, retain=True)
    service.gateway.reload({"rooms": {"{room}": {"managed": True}}})
    page.expect("end", code="ended")
    service.make("s1")
    assert service.call("GET", "/rooms/s1")["stats"]["totals"]["likes"] == 7


@pytest.mark.parametrize("where", ["service", "third"])
def test_rooms_are_listed_in_pages_on_any_gateway(request, broker, service, where):
    here = request.getfixturevalue(where)
    names = [f"{kind}-{number:02}" for kind in ("gig", "talk") for number in range(12)]
    for name in names:
        service.make(name, data={"title": name})
    service.viewer("gig-00", "ana", "?present")
    service.viewer("gig-00", "bo")
    broker.publish("live/gig-00/like/ana")
    broker.publish("live/lobby/presence/kiosk", "online")
    broker.publish("live/unmade/presence/kiosk", "online")

    first = {"room": "gig-00", "members": 1, "viewers": 2, "totals": {"likes": 1, "reactions": {}}}
    wait_until(lambda: here.call("GET", "/rooms")["rooms"][0] == first | {"data": {"title": "gig-00"}}, "its figures")

    def walk(path):
        while path:
            page = here.call("GET", path)
            yield [room["room"] for room in page["rooms"]]
            path = page.get("next")

    assert sum(walk("/rooms?limit=7"), []) == sorted([*names, "lobby"])
    assert list(walk("/rooms?prefix=talk-0&limit=5")) == [names[12:17], names[17:22]]
    assert here.call("GET", "/rooms?prefix=lo") == {
        "rooms": [{"room": "lobby", "members": 1, "viewers": None, "totals": None, "data": None}]
    }
    broker.publish("live/lobby/presence/kiosk", "offline")
    service.end("gig-00")
    assert sum(walk("/rooms"), []) == names[1:]
    assert not (where == "third" and here.gateway.log_lines("hears all rooms"))


def test_try_says_what_settings_would_do(service):
    def tried(payload):
        command = [GANGWAY, "try", "-c", service.gateway.config_path, "live/s1/settings", payload]
        return subprocess.run(command, capture_output=True, text=True).stdout

    assert "s1 is made or changed" in tried('{"totals":true}')
    assert "Did you mean 'totals'" in tried('{"total":true}')

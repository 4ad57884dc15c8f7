"""Who can read and write under the sample, the file that `init` writes, and the examples."""

import subprocess
import time
from pathlib import Path

import pytest
import requests
import yaml

from harness import GANGWAY, PATIENCE, Gateway, wait_until
from harness.nginx import start_nginx
from harness.web import EventStream

ROOT = Path(__file__).parents[3]


def serve(broker, path):
    """A gateway with that file's doors and rooms, and none of the harness's."""
    shipped = yaml.safe_load(Path(path).read_text())
    gateway = Gateway(broker, {"pusher": None, "socketio": None, "rooms": None, "outputs": None})
    gateway.configure({key: value for key, value in shipped.items() if key not in ("mqtt", "listen", "admin", "log")})
    return gateway.start()


def bearer(credential):
    return {"Authorization": f"Bearer {credential}"}


def test_behind_nginx_the_samples_secret_opens_no_closed_room(broker):
    gateway = serve(broker, ROOT / "bridge.yml")
    proxy = f"http://127.0.0.1:{start_nginx([gateway], None)}"
    command = [GANGWAY, "token", "-c", ROOT / "bridge.yml", "--door", "http", "--room", "board", "--user", "ana"]
    token = subprocess.check_output(command, text=True).strip()

    def status(url, **headers):
        with requests.get(url, headers=headers, stream=True, timeout=PATIENCE) as response:
            return response.status_code

    for credential in ("demo-secret", token):
        for path in ("/rooms/board", "/rooms/board/events"):
            assert status(gateway.url + path, **bearer(credential)) == 200
            assert status(proxy + path, **bearer(credential)) == 401
            assert status(proxy + path, **bearer(credential), **{"X-Forwarded-For": ""}) == 401
    assert status(proxy + "/rooms/lobby") == 200


def test_the_likes_of_the_samples_closed_rooms_need_a_signature(broker):
    gateway = serve(broker, ROOT / "bridge.yml")
    stranger, member = gateway.pusher_app("likes-board"), gateway.pusher_app("private-likes-board")
    broker.publish("live/board/like/chair")
    member.expect("like", {"uuid": "chair"})
    assert stranger.rest() == []


@pytest.mark.parametrize(
    ("room", "likes", "presence"),
    [("stream", "private-stream", "presence-stream"), ("gig", "private-likes-gig", "presence-room-gig")],
)
def test_the_rooms_that_init_writes_are_fit_for_an_audience(scope, broker, watcher, room, likes, presence):
    path = scope.path("bridge.yml")
    subprocess.run([GANGWAY, "init", "-c", path], check=True)
    gateway = serve(broker, path)
    viewer, fan = gateway.pusher_app(likes), gateway.pusher_app(likes)
    viewer.join("ana", presence)
    assert list(fan.join("bo", presence)) == ["bo"]

    start = time.monotonic()
    fan.send("client-reaction", {"emoji": "buy now"}, presence)
    fan.expect("pusher:error")
    for _ in range(100):
        fan.send("client-like", {}, likes)
    fan.expect("pusher:error")
    fan.rest()
    gateway.settle(room)
    passed = len(watcher.rest(f"live/{room}/like/#"))
    assert 5 <= passed <= 6 + 5 * (time.monotonic() - start)
    wait_until(
        lambda: any(total.json["likes"] == passed for total in broker.retained(f"live/{room}/totals").values()),
        "the likes to be counted",
    )
    assert {event.name for event in viewer.rest()} <= {"like", "client-like", "stats"}


def test_the_hearts_room_counts_300_phones_at_one_address_and_bans_one_alone(broker):
    def arrive():
        stream = EventStream(first, "/rooms/stream/events", {})
        snapshot = stream.expect("snapshot").data
        stream.close()
        return snapshot

    def like(gateway, phone):
        url = f"{gateway.url}/rooms/stream/like?token={phone['guest']}"
        return requests.post(url, timeout=PATIENCE)

    def assert_bans_only_the_troll(gateway):
        refusal = like(gateway, troll)
        assert (refusal.status_code, refusal.json()["code"]) == (403, "banned")
        assert like(gateway, phones[1]).ok

    first, second = (serve(broker, ROOT / "docs/examples/hearts/bridge.yml") for _ in range(2))
    phones = [arrive() for _ in range(300)]
    assert len({phone["user"] for phone in phones}) == 300
    assert [like(first, phone).ok for phone in phones] == [True] * 300
    wait_until(
        lambda: any(total.json["likes"] == 300 for total in broker.retained("live/stream/totals").values()),
        "all to be counted",
    )

    troll = phones[0]
    stream = EventStream(second, f"/rooms/stream/events?token={troll['guest']}", {})
    broker.publish(f"live/stream/ban/{troll['user']}", "ban", retain=True)
    stream.expect("end", code="banned")
    assert_bans_only_the_troll(second)
    first.restart()
    assert_bans_only_the_troll(first)


def test_the_presence_board_shows_a_guest_no_position(broker):
    def ana():
        return requests.get(f"{gateway.url}/rooms/office/users/ana", timeout=PATIENCE).json()

    gateway = serve(broker, ROOT / "docs/examples/presence/bridge.yml")
    broker.publish("live/office/presence/ana", "online", retain=True)
    broker.publish("live/office/location/ana", "52.3731,4.8922", retain=True)
    gateway.settle("office")
    assert (ana()["online"], ana()["position"]) == (True, None)

    broker.publish("live/office/presence/ana", "offline", retain=True)
    seen = wait_until(lambda: broker.retained("live/office/seen/ana"), "her to be remembered")
    assert "52.3731" in seen["live/office/seen/ana"].text
    gateway.settle("office")
    assert (ana()["online"], ana()["position"]) == (False, None)

"""The console as a dispatcher uses it, in headless Chromium."""

import json
import time

import pytest
import websocket

from harness import PATIENCE, Broker
from harness.flood import flood

pytestmark = pytest.mark.timeout(120)

REMEMBERING = {"rooms": {"vans": {"presence": {"remember": "7d"}}}}
GPS = {"name": "gps", "topic": "gps/{user}", "signal": "location", "room": "vans"}
DAY = 86_400


def dated(age):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - age))


def find(browser, text):
    browser.evaluate("document.getElementById('filter').select()")
    browser.type(text)


def centre(box):
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Feed:
    """What a console is told, without a browser."""

    def __init__(self, scope, gateway):
        self.socket = websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=vans", PATIENCE)
        scope.callback(self.socket.shutdown)
        self.users = {}

    def until(self, kind, condition=lambda message: True):
        deadline = time.monotonic() + 6 * PATIENCE
        while time.monotonic() < deadline:
            message = json.loads(self.socket.recv())
            for user in message["users"] if message["type"] == "users" else []:
                self.users[user["user"]] = user
                if "state" not in user:
                    del self.users[user["user"]]
            if message["type"] == kind and condition(message):
                return message
        pytest.fail(f"no such message of the type {kind}")


def test_a_van_is_found_followed_and_remembered(browser, broker, start_gateway):
    fleet = [(f"live/vans/location/van{n}", f"52.{300 + n},4.{800 + n * 37 % 188}") for n in range(188)]
    flood(broker.port, fleet, retain=True)
    fix = {"lat": 52.1, "lon": 4.1, "speed": 10, "heading": 90, "load": "tulips", "time": dated(DAY)}
    broker.publish("live/vans/presence/v12", {"online": True, "name": "Tulip van"}, retain=True)
    broker.publish("live/vans/location/v12", fix, retain=True)
    depot = {"lat": 52.1, "lon": 4.1, "radius": 80}
    gateway = start_gateway({"rooms": {"vans": {"presence": {"remember": "7d"}, "zones": {"depot": depot}}}})
    # The browser's clock is years out.
    browser.call("Page.enable")
    browser.call("Page.addScriptToEvaluateOnNewDocument", source="Date.now = () => 1e12")
    browser.open(gateway.admin_url)
    browser.expect("#count-here", "189")
    assert browser.evaluate("location.hash") == "#vans"
    browser.expect("#quiet:not([hidden]) dd", "1")
    assert browser.texts("#roster [data-age=old] bdi") == ["Tulip van"]

    find(browser, "tulip")
    for fact in ("Online", "24 h ago", "36 km/h · 90° E", "depot", "loadtulips"):
        browser.expect("#card", fact)
    browser.expect(".ring[data-has-pin=true]", "Tulip van")
    assert centre(browser.box(".ring")) == pytest.approx(centre(browser.box("#map")), abs=2)
    assert browser.evaluate("location.hash") == "#vans/v12"

    browser.press("Escape")
    browser.expect("#card[hidden]", "Tulip van")
    browser.click_at(*centre(browser.box("#map")))
    browser.expect("#card:not([hidden])", "Tulip van")

    broker.publish("live/vans/presence/v12", "offline", retain=True)
    browser.expect("#card", "Has left")
    browser.click("#show-left")
    browser.expect("#roster li[data-age=left]", "Last seen")
    browser.expect("#card", "52.10000, 4.10000")
    browser.expect(".ring[data-age=left]", "Tulip van")

    find(browser, "van1")
    browser.expect("#card", "A position, but no presence")
    assert browser.texts("#card-name") == ["van1"]
    browser.press("ArrowDown")
    browser.expect("#roster [aria-selected=true]", "van10")

    browser.click("#fill")
    assert browser.box("#map")["bottom"] == 900
    browser.press("Escape")
    browser.press("Escape")
    assert browser.box("#map")["bottom"] < 900


def test_a_queue_shows_what_waits_and_for_how_long(scope, browser, broker, start_gateway):
    origin = f"http://127.0.0.1:{scope.port()}"
    gateway = start_gateway({"outputs": [{"url": origin + "/hush", "signals": "like"}]})
    browser.open(gateway.admin_url + "/#lobby")
    browser.expect("#sources li", "Up to date")
    flood(broker.port, [("live/lobby/like/ana", "")] * 3)
    browser.expect("#sources li", "waiting3delivered0")
    browser.expect("#sources .pill.bad", " s behind")
    assert browser.texts("#sources .address") == [origin]


def test_sources_show_their_counts_and_refusals_fold(scope, browser, broker, start_gateway):
    vendor = Broker(scope).start()
    config = {"brokers": {"acme": {"url": vendor.url}}, "inputs": [GPS | {"broker": "acme"}]}
    vendor.publish("gps/van0", "1,2", retain=True)
    gateway = start_gateway(config)
    browser.open(gateway.admin_url + "/#vans/van0")
    browser.expect("#card", "1.00000, 2.00000")
    flood(vendor.port, [(f"gps/van{n % 3}", f"{100 + n},4") for n in range(30)])
    browser.expect("#sources li", "heard31used1skipped0refused30")
    browser.expect("#sources .refusal", "gps/van2latitude is out of range")
    browser.expect("#refused li", "30 times · on 3 topics")
    assert len(browser.texts("#refused li")) == 1

    browser.expect("#sources li", "heard31published0unsent0connects1")
    vendor.kill()
    browser.expect("#sources li:last-child", "Away")
    browser.expect("#sources li:last-child .refusal", "Last refusal")

    follower = start_gateway(config | {"admin": {"token": "sesame", "watch_token": "peek"}})
    browser.open(follower.admin_url + "/?token=peek")
    browser.expect("#not-leading:not([hidden])", "The leader's console")
    browser.expect("#watching:not([hidden])", "Watching only")
    assert [browser.box(part)["width"] for part in ("#like", "#sanction-form", "#system")] == [0, 0, 0]


@pytest.mark.slow
def test_a_parked_van_that_still_reports_is_not_old(scope, broker, start_gateway):
    feed = Feed(scope, start_gateway({"inputs": [GPS]}))
    fix = {"lat": 1, "lon": 2, "time": dated(DAY)}
    broker.publish("gps/van12", fix)
    feed.until("users", lambda _: "van12" in feed.users)
    assert time.time() - feed.users["van12"]["at"] / 1000 == pytest.approx(DAY, abs=60)
    broker.publish("gps/van12", fix)
    feed.until("users", lambda _: time.time() - feed.users["van12"]["at"] / 1000 < 60)


@pytest.mark.slow
def test_of_many_who_have_left_the_last_are_listed_and_all_are_found(scope, broker, start_gateway):
    gateway = start_gateway(REMEMBERING)
    now = time.time()
    seen = [(f"live/vans/seen/van{n}", json.dumps({"last_seen": now - n, "name": f"Van {n}"})) for n in range(3000)]
    flood(broker.port, reversed(seen), retain=True, qos=0)
    gateway.settle()
    feed = Feed(scope, gateway)
    assert feed.until("users", lambda message: not message["bounds"]["isWalking"])["bounds"]["omitsSomeLeft"]
    assert feed.users.keys() == {f"van{n}" for n in range(500)}

    for text in ("van2999", "VAN 2999"):
        feed.socket.send(json.dumps({"find": text}))
        found = feed.until("found", lambda message: message["isOver"])
        assert [(user["user"], user["state"]) for user in found["users"]] == [("van2999", "left")]

    broker.publish("live/vans/seen/van0", "", retain=True)
    feed.until("users", lambda _: "van0" not in feed.users)


@pytest.mark.slow
def test_a_pin_fades_with_no_news(browser, broker, gateway):
    browser.open(gateway.admin_url)
    browser.expect("#state", "Live")
    broker.publish("live/lobby/location/van12", {"lat": 1, "lon": 2, "time": dated(292)})
    browser.expect("#roster [data-age=fresh]", "van12")
    browser.expect("#roster [data-age=stale]", "5 min ago", timeout=2 * PATIENCE)
    browser.expect("#quiet:not([hidden]) dd", "1")


@pytest.mark.slow
def test_zones_are_drawn_follow_a_reload_and_are_cut_short_when_many(browser, broker, start_gateway):
    def zones(circles):
        return {"rooms": {"vans": {"zones": circles}}}

    gateway = start_gateway(zones({"depot": {"lat": 52, "lon": 4, "radius": 200}}))
    browser.open(gateway.admin_url + "/#vans/van12")
    browser.expect(".zone-name", "depot")
    broker.publish("live/vans/location/van12", "52,4")
    browser.expect("#card-facts", "Zonesdepot")

    gateway.reload(zones({f"stop{n}": {"lat": 53 + n / 1000, "lon": 4, "radius": 30} for n in range(2100)}))
    browser.expect("#zone-key", "only the first 2,000 zones")

"""The console's alerts, zones and silent vans, in headless Chromium."""

import json
import time

import pytest

from harness import wait_until
from harness.flood import flood
from harness.streams import Service, streams

pytestmark = pytest.mark.timeout(120)

DEPOT = {"lat": 52, "lon": 4, "radius": 200}
HARBOUR = {"lat": 52.2, "lon": 4.3, "radius": 500}
IN_DEPOT, IN_HARBOUR, ON_THE_ROAD = (52, 4), (52.2, 4.3), (52.1, 4.1)
MARKUP = "<img src=x>"


def vans(**zones):
    zones = {"depot": DEPOT, "harbour": HARBOUR} | zones
    return {"rooms": {"vans": {"presence": {"remember": "7d"}, "zones": zones}}}


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(vans())


@pytest.fixture
def page(browser, gateway):
    browser.open(gateway.admin_url + "/#vans")
    browser.expect("#zone-key", "2 zones")
    return browser


def drive(broker, van, place, age=0, **fields):
    fix = {"lat": place[0], "lon": place[1], "time": time.time() - age}
    broker.publish(f"live/vans/location/{van}", fix | fields, retain=True)


def expect_list(browser, selector, texts):
    __tracebackhide__ = True
    wait_until(lambda: browser.texts(selector) == texts, f"{texts} in {selector}")


def focus(browser, selector):
    browser.evaluate(f"document.querySelector('{selector}').focus()")


def choose(browser, selector, value):
    browser.evaluate(f"document.querySelector('{selector}').value = {json.dumps(value)}")
    browser.evaluate(f"document.querySelector('{selector}').dispatchEvent(new Event('change'))")


def is_shown(browser, selector):
    return browser.box(selector)["width"] > 0


def test_a_watcher_who_comes_later_sees_the_alerts_and_picks_one_by_keyboard(browser, broker, watcher, start_gateway):
    gateway = start_gateway(vans() | {"admin": {"token": "sesame", "watch_token": "peek"}})
    drive(broker, "van1", ON_THE_ROAD, age=200, name="Tulip van")
    drive(broker, "van1", IN_DEPOT, age=130, name="Tulip van")
    watcher.expect("live/vans/zone/depot/van1", inside=True)
    drive(broker, "van1", ON_THE_ROAD, name="Tulip van")
    watcher.expect("live/vans/zone/depot/van1", "")

    browser.open(gateway.admin_url + "/?token=peek#vans")
    expect_list(browser, "#alerts .what", ["left depot", "entered depot"])
    expect_list(browser, "#alerts .who", ["Tulip van"] * 2)
    assert browser.texts("#alerts time")[1] == "2 min ago"

    focus(browser, "#alerts")
    browser.press("ArrowDown")
    browser.expect(".ring", "Tulip van")
    drive(broker, "van2", IN_HARBOUR)
    browser.expect("#alerts li:first-child", "first seen in harbour")
    assert browser.texts("#alerts [aria-selected=true] .what") == ["left depot"]
    browser.press("ArrowUp")
    browser.expect("#card-name", "van2")


def test_a_new_gateway_lists_the_latest_hundred_visits_that_are_going_on(
    browser, broker, watcher, gateway, start_gateway
):
    now = time.time()
    fixes = [(f"live/vans/location/van{n}", json.dumps({"lat": 52, "lon": 4, "time": now - n})) for n in range(130)]
    flood(broker.port, fixes, retain=True)
    wait_until(lambda: len(broker.retained("live/vans/zone/depot/+")) == 130, "the visits")
    follower = start_gateway(vans())
    for _ in range(2):
        browser.open(follower.admin_url + "/#vans")
        expect_list(browser, "#alerts .who", [f"van{n}" for n in range(100)])
        browser.open("about:blank")


def test_users_are_sorted_by_age_and_kept_to_a_zone_whatever_becomes_of_it(page, broker, gateway):
    for van, place, age in [("a", IN_DEPOT, 60), ("b", IN_HARBOUR, 120), ("c", IN_DEPOT, 0)]:
        drive(broker, van, place, age)
    broker.publish("live/vans/presence/desk", "online", retain=True)
    expect_list(page, "#roster bdi", ["a", "b", "c", "desk"])
    focus(page, "#order")
    page.press("ArrowDown")
    expect_list(page, "#roster bdi", ["b", "a", "c", "desk"])
    page.press("ArrowDown")
    expect_list(page, "#roster bdi", ["c", "a", "b", "desk"])
    drive(broker, "a", IN_DEPOT)
    expect_list(page, "#roster bdi", ["a", "c", "b", "desk"])

    choose(page, "#zone-filter", "depot")
    expect_list(page, "#roster bdi", ["a", "c"])
    expect_list(page, "#alerts .what bdi", ["depot"] * 2)
    drive(broker, "c", ON_THE_ROAD)
    expect_list(page, "#roster bdi", ["a"])

    view = page.box(".zone-name .marked")
    gateway.reload(vans(airport={"lat": 50, "lon": 3, "radius": 900}))
    expect_list(page, "#zone-filter option", ["Anywhere", "airport", "depot", "harbour"])
    assert page.texts("#zone-filter :checked") == ["depot"]
    assert page.box(".zone-name .marked") == view

    gateway.reload(vans(depot=None))
    page.expect("#zone-filter :checked", "depot (not on the map)")
    page.expect("#roster-note", "Nobody is in this zone.")
    page.press("Escape")
    expect_list(page, "#zone-filter option", ["Anywhere", "airport", "harbour"])
    assert len(page.texts("#roster li")) == 4


def test_search_finds_a_zone_shows_it_and_lists_who_is_in_it(page, broker):
    drive(broker, "van1", IN_HARBOUR)
    drive(broker, "van2", ON_THE_ROAD)
    page.expect("#roster", "harbour")
    focus(page, "#filter")
    page.type("HARB")
    page.expect("#roster .zone[aria-selected=true]", "1 inside")
    name, frame = page.box(".zone-name .marked"), page.box("#map")
    assert name["x"] + name["width"] / 2 == pytest.approx(frame["x"] + frame["width"] / 2, abs=3)
    assert frame["top"] < name["top"] < frame["top"] + frame["height"] / 3

    page.press("Enter")
    expect_list(page, "#roster bdi", ["van1"])
    assert page.texts("#zone-filter :checked") == ["harbour"]


def test_the_names_of_zones_and_users_stay_text(page, broker, gateway):
    gateway.reload(vans(**{MARKUP: {"lat": 1, "lon": 2, "radius": 100}}))
    drive(broker, "van1", (1, 2), name=MARKUP + "!")
    page.expect("#alerts .who", MARKUP)
    focus(page, "#filter")
    page.type(MARKUP)
    for place in ("#alerts .what", "#zone-filter", "#roster .zone", ".zone-name .marked"):
        page.expect(place, MARKUP)
    page.press("Enter")
    page.expect("#alerts-note", MARKUP)
    assert page.texts("main img") == []


def test_a_silent_van_stays_on_the_map_and_is_not_taken_for_a_live_one(page, broker):
    broker.publish("live/vans/presence/van1", "online", retain=True)
    drive(broker, "van1", ON_THE_ROAD, age=600)
    page.expect("#quiet:not([hidden]) dd", "1")
    page.expect(".leaflet-tooltip bdi:not(.left)", "van1")

    broker.publish("live/vans/presence/van1", "offline", retain=True)
    page.expect(".leaflet-tooltip .left", "van1")
    page.expect("#left-key:not([hidden])", "left")
    page.expect("#quiet[hidden] dd", "0")
    frame = page.box("#map")
    page.click_at(frame["x"] + frame["width"] / 2 - 15, frame["y"] + frame["height"] / 2 + 16)
    page.expect("#card:not([hidden])", "Has left")
    page.press("Escape")

    broker.publish("live/vans/presence/van1", "online", retain=True)
    drive(broker, "van1", ON_THE_ROAD)
    page.expect(".leaflet-tooltip bdi:not(.left)", "van1")
    page.expect("#left-key[hidden]", "left")


def test_a_room_keeps_the_focus_while_its_figures_and_its_rank_change(browser, start_gateway):
    service = Service(start_gateway(streams()))
    for room in ("first", "second"):
        service.make(room)
    service.viewer("first", "ana")
    browser.open(service.gateway.admin_url + "/#first")
    browser.expect("#room-list li:first-child", "first1 watching")
    focus(browser, '#room-list [href="#second"]')
    for user in ("bo", "cy"):
        service.viewer("second", user)
    browser.expect("#room-list li:first-child :focus", "second2 watching")


def test_a_fleet_has_no_hearts_until_they_are_sent_or_asked_for(page, broker, gateway):
    gateway.reload({"rooms": {"vans": {"totals": True}}})
    wait_until(lambda: is_shown(page, "#offer-cheers") and is_shown(page, "#score"), "the buttons to be folded away")
    assert not any(is_shown(page, part) for part in ("#like", "#emoji", "#count-likes", "#total-likes"))
    focus(page, "#offer-cheers")
    page.press("Enter")
    page.press("Enter")
    page.expect("#total-likes", "1")

    page.call("Page.reload")
    page.expect("#total-likes", "1")
    assert all(is_shown(page, part) for part in ("#like", "#emoji", "#count-likes", "#total-likes"))

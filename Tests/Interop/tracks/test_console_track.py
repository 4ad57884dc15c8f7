"""A track in the console, in headless Chromium, and the past that the demo gives it."""

import subprocess
from datetime import datetime, timedelta
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest

from harness.gateway import GANGWAY
from harness.waiting import wait_until
from harness.web import WebClient

pytestmark = pytest.mark.timeout(120)

ZONE = "Pacific/Auckland"
HOSTILE = '<img src=x onerror="window.owned=1"> &+'
YESTERDAY = datetime.now(ZoneInfo(ZONE)).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=1)
NINE = YESTERDAY.replace(hour=9).timestamp()


@pytest.fixture
def browser(browser):
    browser.call("Emulation.setTimezoneOverride", timezoneId=ZONE)
    browser.call("Emulation.setLocaleOverride", locale="en-GB")
    return browser


def record(watcher, recorder, user, fixes):
    watcher.publish(f"live/vans/location/{quote(user, safe='')}", fixes)
    wait_until(lambda: len(recorder.rows()) == len(fixes), "the fixes to be stored", 30)


def delivery():
    """Ten minutes north from nine o'clock, a stop of twenty, and ten more with a spike. Each minute is 556 m."""
    steps = [*range(10), *[10] * 21, *range(11, 21)]
    fixes = [{"lat": 52 + step * 0.005, "lon": 4, "time": NINE + 60 * minute} for minute, step in enumerate(steps)]
    fixes[35]["lon"] = 5
    return fixes


def focus(browser, selector):
    browser.evaluate(f"document.querySelector('{selector}').focus()")


def test_a_local_day_is_shown_and_walked_by_keyboard(browser, gateway, recorder, watcher):
    the_day_before = {"lat": 51, "lon": 4, "time": YESTERDAY.timestamp() - 1}
    record(watcher, recorder, "van", [the_day_before, *delivery()])
    browser.open(gateway.admin_url + "/#vans/van")
    browser.expect("#track-note", "Nothing was recorded for this user on")
    focus(browser, "#track-earlier")
    browser.press("Enter")
    browser.expect("#track-distance", "11.1 km")
    assert browser.texts("#track dd") == ["11.1 km", "20 min", "1"]
    assert browser.texts(".trail-stop span") == ["20 min"]
    assert browser.texts("#track-clock") == ["9:40"]

    focus(browser, "#track-time")
    for _ in range(4):
        browser.press("ArrowDown")
    before = browser.box(".trail-cursor")
    browser.press("ArrowDown")
    at_the_spike = browser.box(".trail-cursor")
    assert browser.texts(".moment *") == ["9:35", "33 km/h"]
    assert (at_the_spike["x"], at_the_spike["y"] > before["y"]) == (before["x"], True)

    focus(browser, "#track-stops button")
    browser.press("Enter")
    assert browser.texts(".moment *") == ["9:10", "Stopped for 20 min"]
    browser.resize(360, 740)
    wait_until(lambda: browser.evaluate("document.documentElement.scrollWidth") <= 360, "the page to fit a phone")
    browser.press("Escape")
    assert (browser.texts(".trail-stop"), browser.box("#track")["height"]) == ([], 0)


def test_every_page_of_a_long_track_is_read(browser, gateway, recorder, watcher):
    record(watcher, recorder, "van", [{"lat": 52 + n / 1e4, "lon": 4, "time": NINE + n} for n in range(10_801)])
    browser.open(gateway.admin_url + "/#vans/van")
    browser.expect("#track-note", "Nothing was recorded")
    browser.click("#track-earlier")
    browser.expect("#track-clock", "12:00")


def test_someone_who_is_not_listed_is_reached_by_their_id_which_stays_text(browser, gateway, recorder, watcher):
    for fix in delivery():
        watcher.publish(f"live/vans/late/{HOSTILE.replace('+', '%2B')}", fix)
    wait_until(lambda: len(recorder.rows()) == len(delivery()), "the fixes to be stored")
    browser.open(gateway.admin_url + "/#vans")
    browser.expect("#state", "Live")
    focus(browser, "#filter")
    browser.type(HOSTILE)
    browser.expect("#find-track", f"Show the track of {HOSTILE}")
    browser.press("Enter")
    browser.expect("#track-note", "Nothing was recorded")
    browser.click("#track-earlier")
    browser.expect("#track-distance", "11.1 km")
    assert browser.evaluate("window.owned") is None


def test_it_says_that_there_is_no_recorder_and_offers_nothing_in_a_room_without_tracks(browser, gateway):
    browser.open(gateway.admin_url + "/#vans/van")
    browser.expect("#track-note", "gangway record", 20)
    browser.evaluate("location.hash = 'lobby/ana'")
    browser.expect("#card-name", "ana")
    assert browser.box("#track")["height"] == 0


def test_the_demo_has_a_past_which_a_second_run_does_not_change(gateway, recorder, watcher):
    now = datetime.now().timestamp()
    # Rounds that begin or finish while the test runs are left out.
    recent = f"/users/van1/track?from={int(now) - 5 * 3600}&to={int(now) - 5400}"
    pasts = []
    for devices in ("1", "3"):
        command = [GANGWAY, "demo", "-c", gateway.config_path, "--room", "vans", "--seconds", "8"]
        subprocess.run([*command, "--devices", devices], check=True, timeout=30)
        pasts.append(WebClient(gateway).get(recent))
    assert pasts[0] == pasts[1]
    assert len(pasts[0]["stops"]) >= 8
    assert 10_000 < pasts[0]["distance"] < 60_000
    assert not any("spike" in point for point in pasts[0]["points"])

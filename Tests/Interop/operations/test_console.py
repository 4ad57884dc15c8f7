"""The console, in headless Chromium."""

import shlex
import subprocess
import time

import pytest
import websocket

from harness.flood import flood
from harness.gateway import GANGWAY
from harness.videosdk_app import VIDEOSDK
from harness.waiting import wait_until

pytestmark = pytest.mark.timeout(120)

HOSTILE = '<img src=x onerror="window.owned=1">'
SKY_HAS_INK = """(() => {
  const sky = document.getElementById("sky");
  return sky.getContext("2d").getImageData(0, 0, sky.width, sky.height).data.some(Boolean);
})()"""


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(VIDEOSDK)


@pytest.fixture
def page(browser, gateway):
    browser.open(gateway.admin_url)
    browser.expect("#state", "Live")
    return browser


def test_totals_are_shown_and_a_troll_is_muted_and_forgiven(page, gateway, broker, watcher):
    gateway.reload({"rooms": {"lobby": {"totals": True}}})
    broker.publish("live/lobby/like/ana")
    page.expect("#total-likes", "1")

    page.evaluate('document.getElementById("sanctioned").focus()')
    page.type("tr/oll")
    page.click("#sanction-form [value=mute]")
    assert watcher.expect("live/lobby/ban/tr%2Foll", state="mute").json["until"]
    page.expect("#sanctions code", "tr/oll")
    page.click("#sanctions button")
    watcher.expect("live/lobby/ban/tr%2Foll", "")


def test_a_room_is_shown_live(page, gateway, broker):
    gateway.pusher_app().join("ana")
    gateway.socketio_app("ben")
    broker.publish("live/lobby/presence/van12", {"online": True, "name": "Van 12"}, retain=True)
    broker.publish("live/lobby/location/van12", "52.3731,4.8922", retain=True)
    broker.publish("live/lobby/location/van13", "nan,nan")

    page.expect("#count-members", "3")
    page.expect("#roster", "Van 12")
    assert page.texts("#roster .door") == ["Pusher", "Socket.IO", "MQTT"]
    page.expect(".leaflet-tooltip", "Van 12")
    page.expect("#refused li", "live/lobby/location/van13latitude is not a number")
    page.expect("#gateways li", "this gateway · leader")

    assert not page.evaluate(SKY_HAS_INK)
    broker.publish("live/lobby/reaction/van12", "🎉")
    page.expect("summary", "reacts with 🎉")
    wait_until(lambda: page.evaluate(SKY_HAS_INK), "the emoji to float")
    page.click("summary")
    page.expect(".forms", "VideoSDK")
    mqtt, pusher, socketio, videosdk = (
        "".join(page.texts(f".forms [data-door={door}] pre")[0].split())
        for door in ("mqtt", "pusher", "socketio", "videosdk")
    )
    assert mqtt.startswith('live/lobby/reaction/van12{"signal":"reaction"')
    assert '"event":"client-reaction"' in pusher
    assert socketio == '["reaction",{"user":"van12","emoji":"🎉"}]'
    assert '"topic":"REACTION","message":"🎉"' in videosdk

    broker.publish("live/lobby/presence/van12", "offline", retain=True)
    page.expect("#count-pins", "0")
    broker.publish("live/yard/presence/crane", "online", retain=True)
    page.evaluate("location.hash = 'yard'")
    page.expect("#roster", "crane")
    page.expect("#count-members", "1")


def test_each_button_does_what_its_line_does_and_works_by_keyboard(page, gateway):
    app = gateway.socketio_app()
    page.evaluate("document.getElementById('user').select()")
    page.type("o'neil/2")
    events = [
        ("like", 1, "like", {"uuid": "o'neil/2"}),
        ("reaction", 2, "reaction", {"user": "o'neil/2", "emoji": "🎉"}),
        ("location", 6, "update", "o'neil/2:52.3731,4.8922"),
    ]
    for signal, tabs, *event in events:
        for _ in range(tabs):
            page.press("Tab")
        page.press("Enter")
        app.expect(*event)
        subprocess.run(shlex.split(page.texts(f"#{signal}-line")[0]), check=True, timeout=10)
        app.expect(*event)

    page.type("x")
    page.press("Enter")
    page.expect("#send-problem", "Not sent")


def test_what_users_write_stays_text(page, broker):
    broker.publish(f"live/lobby/presence/{HOSTILE}", {"online": True, "name": HOSTILE, "via": HOSTILE}, retain=True)
    broker.publish(f"live/lobby/location/{HOSTILE}", {"lat": 1, "lon": 2, HOSTILE: HOSTILE})
    broker.publish(f"live/lobby/reaction/{HOSTILE}", HOSTILE)
    broker.publish(f"live/lobby/location/{HOSTILE}", HOSTILE)

    for place in ("#roster", ".leaflet-tooltip", "#refused code", "summary .what"):
        page.expect(place, HOSTILE)
    page.click("#roster li")
    for place in ("#card-name", "#card-data dt", "#card-data dd", ".ring"):
        page.expect(place, HOSTILE)
    page.click("summary")
    page.expect(".forms", "onerror")
    assert page.evaluate("[window.owned, document.querySelectorAll('main img').length]") == [None, 0]


def test_it_comes_back_by_itself_and_fits_a_phone_in_light_and_dark(page, gateway, broker):
    broker.publish("live/lobby/presence/gone", "online", retain=True)
    page.expect("#roster", "gone")
    gateway.stop()
    page.expect("#state", "Reconnecting")
    broker.publish("live/lobby/presence/gone", "", retain=True)
    broker.publish(f"live/lobby/presence/{'w' * 128}", "online", retain=True)
    gateway.start()
    page.expect("#roster", "www")
    assert page.texts("#roster bdi") == ["w" * 128]
    broker.kill()
    page.expect("#state", "The broker is away")

    page.resize(360, 740)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for scheme, colour in [("dark", "rgb(10, 19, 24)"), ("light", "rgb(242, 245, 246)")]:
        page.prefer(scheme)
        background = "getComputedStyle(document.body).backgroundColor"
        wait_until(lambda colour=colour, script=background: page.evaluate(script) == colour, f"the {scheme} theme")


def test_the_page_does_not_grow_with_a_crowd_or_a_storm(browser, broker, start_gateway):
    flood(broker.port, ((f"live/lobby/presence/van{number}", "online") for number in range(10_000)), retain=True)
    gateway = start_gateway({"outputs": None})
    browser.open(gateway.admin_url)
    browser.expect("#count-members", "10,000")

    for batch in range(10):
        flood(broker.port, ((f"live/lobby/location/van{batch}{n}", f"52.{n},4.{n * 7 % 999}") for n in range(200)))
        flood(broker.port, [("live/lobby/like", "")] * 1000)
    browser.expect("#count-pins", "2,000", timeout=30)

    assert browser.evaluate("document.querySelectorAll('*').length") < 1000
    browser.expect("#roster-note", "Only 5,000 are listed")
    browser.evaluate("document.getElementById('filter').focus()")
    browser.type("van9999")
    browser.expect("#card-name", "van9999")
    assert browser.texts("#roster bdi") == ["van9999"]


def test_a_token_is_asked_for_until_it_is_right_and_the_room_is_kept(browser, start_gateway):
    def give(token):
        browser.evaluate("document.querySelector('input').focus()")
        browser.type(token)
        browser.press("Enter")

    gateway = start_gateway({"admin": {"token": "open sesame"}})
    browser.open(gateway.admin_url + "/#yard")
    browser.expect("button", "Open the console")
    assert browser.texts(".problem:not([hidden])") == []
    give("open barley")
    browser.expect(".problem:not([hidden])", "That is not the token.")
    browser.expect("button", "Open the console")
    give("open sesame")
    browser.expect("#state", "Live")
    browser.expect("#like-line", "live/yard/like")


def test_a_label_that_would_print_over_another_is_hidden(page, broker):
    for van, place in [("first", "1,2"), ("far", "3,4"), ("second", "1,2")]:
        broker.publish(f"live/lobby/location/{van}", place)
        page.expect(".leaflet-tooltip", van)
    assert page.texts(".leaflet-tooltip:not(.covered)") == ["first", "far"]


@pytest.mark.parametrize("field", ["user", "place"])
def test_no_line_is_shown_for_an_empty_field(page, field):
    page.evaluate(f"Object.assign(document.getElementById('{field}'), {{ value: '' }}).oninput()")
    assert page.texts("#location-line") == ["# A field is empty."]


def test_it_follows_a_reload_that_adds_tiles_or_a_token(page, gateway):
    tile = f"{gateway.url}/0/0/0.png"
    page.evaluate("window.isFirst = true")
    gateway.reload({"admin": {"tiles": gateway.url + "/{z}/{x}/{y}.png"}})
    wait_until(lambda: not page.evaluate("window.isFirst"), "the page to load again")
    page.expect("#state", "Live")
    page.evaluate(f"new Promise(done => Object.assign(new Image(), {{ onerror: () => done(), src: '{tile}' }}))")
    assert page.errors == []

    gateway.reload({"admin": {"token": "sesame"}})
    page.expect("label", "admin.token")


def test_one_console_too_many_says_so_and_waits_its_turn(scope, browser, gateway):
    others = [websocket.create_connection(f"ws://127.0.0.1:{gateway.admin_port}/feed?room=a", 10) for _ in range(16)]
    for other in others:
        scope.callback(other.shutdown)
    browser.open(gateway.admin_url)
    browser.expect("#state", "Too many consoles")
    others[0].shutdown()
    browser.expect("#state", "Live")


def test_a_pin_takes_a_new_name_and_colour(page, broker):
    colours = """(() => {
      const map = document.querySelector(".leaflet-overlay-pane canvas");
      return [...map.getContext("2d").getImageData(map.width / 2 - 40, map.height / 2 - 40, 80, 80).data].join();
    })()"""
    broker.publish("live/lobby/location/van12", "1,2")
    page.expect(".leaflet-tooltip", "van12")
    before = page.evaluate(colours)
    broker.publish("live/lobby/location/van12", {"lat": 1, "lon": 2, "name": "Van 12", "via": "pusher"})
    page.expect(".leaflet-tooltip", "Van 12")
    wait_until(lambda: page.evaluate(colours) != before, "another colour")


def test_the_forms_are_what_each_door_is_sent(page, gateway, broker):
    lobby = {"pusher": {"location": "private-van-{user}"}, "socketio": {"receive": ["like"]}}
    gateway.reload({"rooms": {"lobby": lobby}})
    broker.publish("live/lobby/location/12", "1,2")
    page.expect("summary", "is at 1, 2")
    page.click("summary")
    page.expect(".forms [data-door=pusher]", "private-van-12")
    page.expect(".forms [data-door=socketio]", "nothing: location is not in the room's receive list")


def test_demo_devices_are_real_and_leave_by_their_wills_or_in_good_order(gateway, broker):
    command = [GANGWAY, "demo", "-c", gateway.config_path, "--devices", "5"]
    with subprocess.Popen([*command, "--room", "yard"]) as killed:
        wait_until(lambda: gateway.metric("positions") == 5, "the demo's devices")
        killed.kill()
    wait_until(lambda: gateway.metric("members") == 0, "their wills")

    started = time.monotonic()
    subprocess.run([*command, "--seconds", "1"], check=True, timeout=20)
    assert time.monotonic() - started >= 1
    assert gateway.metric("signals_total", signal="location") >= 10
    assert broker.retained("live/lobby/+/+") == {}

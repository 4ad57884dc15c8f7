"""The console of a service whose rooms come and go."""

from harness import wait_until
from harness.browser import Browser
from harness.streams import Service, streams


def test_it_lists_the_live_rooms_and_shows_their_settings(scope, broker, start_gateway):
    service, browser = Service(start_gateway(streams())), Browser(scope)
    service.make("quiet")
    service.make("gig", reactions={"allow": ["🔥", "🎉"]}, data={"title": "<b>Live</b>"})
    for user in ("ana", "bo"):
        service.viewer("gig", user)
    browser.open(service.gateway.admin_url + "/#quiet")
    browser.expect("#room-list li:first-child", "gig2 watching")
    browser.expect("#settings-hint", "only those of bridge.yml")

    browser.click("#room-list a")
    wait_until(lambda: browser.texts("#settings dd") == ["🔥 🎉", "<b>Live</b>"], "its settings, as text")
    browser.evaluate("document.querySelector('#sanctioned').value = 'ana'")
    browser.click("#sanction-global")
    browser.click("#sanction-form [value=ban]")
    browser.expect("#sanctions li", "banned everywhere")
    browser.click("#sanctions button")
    wait_until(lambda: service.call("GET", "/bans") == {"bans": []}, "the ban to be lifted")

    service.end("gig")
    browser.expect("#settings-hint", "has ended")
    wait_until(lambda: browser.texts("#room-list b") == ["quiet", "lobby"], "the list")
    assert browser.errors == []


def test_a_ban_has_its_reason_a_room_its_end_and_the_list_its_count(scope, broker, start_gateway):
    service, browser = Service(start_gateway(streams())), Browser(scope)
    service.make("gig", until="2090-06-15T12:00:00Z")
    broker.publish("live/gig/ban/ana", {"state": "ban", "reason": "<b>spam</b>"}, retain=True)
    browser.open(service.gateway.admin_url + "/#gig")
    browser.expect("#sanctions .reason", "<b>spam</b>")
    browser.expect("#settings time", ", 2090")
    assert (browser.texts("#room-list b"), browser.texts("#rooms-note")) == (["gig", "lobby"], ["2 rooms"])
    assert browser.errors == []

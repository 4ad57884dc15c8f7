"""Server-Sent Events."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from harness import PATIENCE, wait_until
from harness.browser import Browser
from harness.flood import flood
from harness.http_server import serve_http
from harness.nginx import start_nginx
from harness.web import WebClient, token, vans


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(vans({"open": True}))


def users(events):
    return [(event.name, event.data["user"]) for event in events]


def test_a_snapshot_and_then_each_signal(broker, gateway):
    broker.publish("live/vans/location/van1", "1,2", retain=True)
    gateway.settle()
    stream = WebClient(gateway, token("ana")).listen()
    snapshot = stream.expect("snapshot", room="vans", members=[], recovered=False).data
    assert [position["user"] for position in snapshot["positions"]] == ["van1"]

    broker.publish("live/vans/reaction/bo", json.dumps({"emoji": "🎉", "name": "a\r\nevent: forged"}))
    broker.publish("live/vans/presence/bo", "online")
    broker.publish("live/vans/location/van1", "", retain=True)
    reaction, joined, ended = stream.rest()
    assert reaction.data["name"] == "a\r\nevent: forged" and joined.data["online"] and ended.data["ended"]
    assert users([reaction, joined, ended]) == [("reaction", "bo"), ("presence", "bo"), ("location", "van1")]


def test_a_present_stream_is_a_member_and_takes_its_position_with_it(broker, gateway):
    ana, backend = WebClient(gateway, token("ana", name="Ana")), WebClient(gateway)
    stream = ana.listen("?present")
    assert [member["name"] for member in stream.expect("snapshot").data["members"]] == ["Ana"]
    assert ana.post("/location", "1,2").ok
    stream.expect("location", user="ana")
    stream.close()
    wait_until(lambda: not backend.find("ana") and not broker.retained("live/vans/location/#"), "all to go")


def test_resuming(broker, gateway):
    guest = WebClient(gateway, None)
    first = guest.listen()
    place = first.expect("snapshot").id
    first.close()
    wait_until(lambda: gateway.metric("http_streams") == 0, "the stream to close")
    for user in ("a", "b"):
        broker.publish(f"live/vans/like/{user}")

    missed = guest.listen(after=place).rest()
    assert users(missed) == [("like", "a"), ("like", "b")]
    assert users(guest.listen(f"?last_event_id={missed[0].id}").rest()) == [("like", "b")]
    for unknown in ("elsewhere-0", place + "99", "x"):
        guest.listen(after=unknown).expect("snapshot", recovered=False)

    broker.restart()
    wait_until(lambda: len(gateway.log_lines("ready: ")) == 2, "the gateway to be back")
    guest.listen(after=place).expect("snapshot", recovered=False)


def test_the_log_is_no_way_round_a_new_receive_list(broker, gateway):
    guest = WebClient(gateway, None)
    stream = guest.listen()
    place = stream.expect("snapshot").id
    broker.publish("live/vans/location/van1", "1,2")
    stream.expect("location")

    gateway.reload(vans({"receive": ["like"]}))
    stream.expect("location", ended=True)
    guest.listen(after=place).expect("snapshot", positions=[])


def test_a_room_too_large_for_one_snapshot_comes_whole(broker, gateway):
    fleet = broker.watch()
    for number in range(50):
        fleet.publish(f"live/vans/location/van{number}", {"lat": 1, "lon": 2, "load": "x" * 30_000}, retain=True)
    gateway.settle()
    stream = WebClient(gateway).listen()
    first = stream.expect("snapshot", more=True).data["positions"]
    rest = [stream.expect("location").data for _ in range(50 - len(first))]
    assert len({position["user"] for position in first + rest}) == 50

    broker.publish("live/vans/like/a")
    place = stream.expect("like").id
    WebClient(gateway).listen().expect("snapshot")
    broker.publish("live/vans/like/b")
    assert users(WebClient(gateway).listen(after=place).rest()) == [("like", "b")]


def test_streams_that_share_a_snapshot_each_get_the_rest_once(broker, gateway):
    fleet = [f"van{number}" for number in range(2200)]
    for signal, payload in [("presence", "online"), ("location", "1,2")]:
        flood(broker.port, ((f"live/vans/{signal}/{van}", payload) for van in fleet), retain=True)
    wait_until(lambda: gateway.metric("positions") == len(fleet), "the fleet")

    for stream in [WebClient(gateway).listen() for _ in range(4)]:
        snapshot = stream.expect("snapshot", more=True).data
        rest = [stream.expect("location").data for _ in range(len(fleet) - len(snapshot["positions"]))]
        for signals in (snapshot["members"], snapshot["positions"] + rest):
            assert sorted(signal["user"] for signal in signals) == sorted(fleet)
        assert stream.rest() == []


def test_a_snapshot_says_who_is_in_a_zone(broker, start_gateway):
    gateway = start_gateway(vans(zones={"depot": {"lat": 1, "lon": 2, "radius": 80}}))
    customer = WebClient(gateway, token(follow="van1", zones=["*"]))
    stream = customer.listen()
    stream.expect("snapshot")
    for user in ("other", "van1"):
        broker.publish(f"live/vans/location/{user}", "1,2")
    assert stream.expect("zone", zone="depot", inside=True).data["user"] == "van1"
    assert [position["zones"] for position in customer.listen().expect("snapshot").data["positions"]] == [["depot"]]


def test_what_ends_a_stream(broker, gateway):
    brief, lasting, guest, backend = (
        WebClient(gateway, credential).listen()
        for credential in (token("a", seconds=2), token("b"), None, "backend-key")
    )
    brief.expect("end", reason="the token has expired")
    gateway.reload(vans({"open": False}))
    guest.expect("end")
    assert [event.name for event in lasting.rest()] == ["snapshot"]
    gateway.reload({"http": {"secret": "another"}})
    lasting.expect("end")
    assert gateway.stop() == 0
    backend.expect("end", reason="the gateway is stopping")
    for stream in (brief, lasting, guest, backend):
        stream.expect("closed")


@pytest.mark.timed
def test_streams_are_viewers_and_a_crowd_is_sampled(broker, start_gateway):
    gateway = start_gateway(vans({"open": True}, totals=True, crowd={"rate": 5}))
    stream, fans = WebClient(gateway, None).listen(), broker.watch()
    stream.expect("stats", viewers=1)
    for _ in range(200):
        fans.publish("live/vans/like/fan")
    stream.expect("stats", totals={"likes": 200, "reactions": {}})
    assert WebClient(gateway).get()["stats"]["viewers"] == 1
    assert 2 <= sum(event.name == "like" for event in stream.rest()) <= 20


def test_only_listed_origins_are_let_in(gateway):
    gateway.reload({"http": {"origins": ["https://example.com"]}})
    guest = WebClient(gateway, None)
    allowed = guest.request("OPTIONS", "/like", headers={"Origin": "https://example.com"})
    assert allowed.headers["Access-Control-Allow-Origin"] == "https://example.com"
    refused = guest.request("POST", "/like", headers={"Origin": "https://example.org"})
    assert refused.status_code == 403 and "Access-Control-Allow-Origin" not in refused.headers


class BlankPage(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<ul></ul>")


def test_chromium_listens_across_origins_behind_nginx_through_a_restart(scope, broker, gateway):
    room = f"http://127.0.0.1:{start_nginx([gateway], None)}/rooms/vans"
    browser = Browser(scope)
    browser.open(serve_http(scope, BlankPage, None))
    browser.expect("ul", "")
    browser.evaluate(f"""
        const source = new EventSource("{room}/events?token={token("ana")}");
        for (const name of ["snapshot", "like", "error"]) source.addEventListener(name, ({{ data }}) =>
            document.querySelector("ul").appendChild(document.createElement("li")).append(`${{name}} ${{data}}`));
    """)
    browser.expect("li", "snapshot")
    options = {"method": "POST", "headers": {"Authorization": f"Bearer {token('bo')}"}}
    browser.evaluate(f"fetch('{room}/like', {json.dumps(options)})")
    browser.expect("li", '"user":"bo"')

    assert gateway.stop() == 0
    wait_until(lambda: browser.texts("li").count("error undefined") >= 2, "a try while no gateway is up")
    broker.publish("live/vans/presence/van1", "online", retain=True)
    gateway.start()
    browser.expect("li", '"user":"van1"', 2 * PATIENCE)

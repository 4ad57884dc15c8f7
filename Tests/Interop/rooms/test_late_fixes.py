"""Whichever way a fix comes in, its date decides whether it moves the pin."""

import json
import time

import pytest

from harness.faults import leader_of
from harness.newcomer import lobby_of
from harness.videosdk_app import VIDEOSDK, ProtooApp
from harness.web import API_KEY, SECRET, WebClient, token

YEAR_2100 = 4_102_444_800
CONFIG = {
    "http": {"secret": SECRET, "api_key": API_KEY},
    "videosdk": VIDEOSDK["videosdk"],
    "rooms": VIDEOSDK["rooms"] | {"vans": {"http": {}}},
    "inputs": [{"topic": "gps/{user}", "signal": "location", "room": "lobby"}],
}


def by_own_topic(gateway):
    return lambda fix: gateway.broker.publish("live/lobby/location/ana", fix, retain=True)


def by_a_batch(gateway):
    sent = []

    def send(fix):
        sent.append(fix)
        gateway.broker.publish("live/lobby/location/ana", json.dumps(sent), retain=True)

    return send


def by_an_input(gateway):
    return lambda fix: gateway.broker.publish("gps/ana", fix)


def by_socketio(gateway):
    app = gateway.socketio_app("ana")
    return lambda fix: app.call("location", fix)


def by_pusher(gateway):
    app = gateway.pusher_app()
    app.join("ana")

    def send(fix):
        app.send("client-location", fix, "presence-chat")
        app.rest()

    return send


def by_pushers_api(gateway):
    return lambda fix: gateway.pusher_server().trigger("presence-chat", "client-location", fix | {"user": "ana"})


def by_videosdk(gateway):
    app = ProtooApp(gateway, "ana").join()
    return lambda fix: app.publish("LOCATION", f"{fix['lat']},{fix['lon']}", {"time": fix["time"]})


def fixes():
    """Each with the latitude at which the pin must then be."""
    now = time.time()
    dated = [(1, now - 5, 1), (2, now - 60, 1), (3, YEAR_2100, 3)]
    for lat, date, pinned in dated:
        yield {"lat": lat, "lon": 5, "time": date}, pinned
    yield {"lat": 4, "lon": 5, "time": time.time()}, 4
    yield {"lat": 6, "lon": 5, "time": time.time() + 240}, 6
    yield {"lat": 7, "lon": 5, "time": time.time()}, 7


@pytest.mark.parametrize(
    "way_in", [by_own_topic, by_a_batch, by_an_input, by_socketio, by_pusher, by_pushers_api, by_videosdk]
)
def test_a_late_fix_moves_no_pin_and_a_wrong_clock_silences_nobody(start_gateway, way_in):
    gateway = leader_of(start_gateway(CONFIG))
    gateway.settle()
    send = way_in(gateway)
    for fix, pinned in fixes():
        send(fix)
        assert lobby_of(gateway).positions["ana"]["lat"] == pinned


@pytest.mark.parametrize("query", ["", "?present"])
def test_the_same_holds_over_http_with_a_stream_open(start_gateway, query):
    gateway = start_gateway(CONFIG)
    ana = WebClient(gateway, token("ana"))
    ana.listen(query).expect("snapshot")
    for fix, pinned in fixes():
        assert ana.post("/location", json.dumps(fix)).ok
        gateway.settle("vans")
        assert [position["lat"] for position in WebClient(gateway).get()["positions"]] == [pinned]

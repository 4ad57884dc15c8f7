"""The routes of a track, and what comes of a drive."""

import csv
import json
import random
import subprocess
from itertools import pairwise
from urllib.parse import quote

import gpxpy
import pytest
import requests
from geographiclib.geodesic import Geodesic

from harness.streams import Service
from harness.tracks import START, fix, track
from harness.web import WebClient, token

EARTH = Geodesic.WGS84


def drive(seed):
    """Four legs with a stop of 20 minutes after each, as a receiver reports them, and their true length."""
    chance, fixes, metres = random.Random(seed), [], 0
    lat, lon, second, heading = chance.uniform(-60, 60), chance.uniform(-170, 170), 0, 0

    def report(error):
        off = EARTH.Direct(lat, lon, chance.uniform(0, 360), error)
        fixes.append(fix(second, round(off["lat2"], 7), round(off["lon2"], 7), accuracy=9))

    for _ in range(4):
        for step in range(100):
            heading += chance.gauss(0, 15)
            moved = EARTH.Direct(lat, lon, heading, length := chance.uniform(80, 200))
            lat, lon, second, metres = moved["lat2"], moved["lon2"], second + 10, metres + length * bool(fixes)
            if not 60 <= step < 63:
                report(3000 if step == 30 else abs(chance.gauss(0, 4)))
        for step in range(120):
            second += 10
            report(600 if step == 50 else abs(chance.gauss(0, 20)))
    return fixes, metres


@pytest.mark.usefixtures("recorder")
def test_distance_and_stops_are_not_fooled_by_jitter_spikes_or_dead_spots(gateway, watcher):
    for seed in range(8):
        fixes, metres = drive(seed)
        watcher.publish(f"live/vans/location/van{seed}", fixes)
        answer = track(gateway, len(fixes), user=f"van{seed}")
        assert answer["distance"] == pytest.approx(metres, rel=0.015), seed
        assert [stop["seconds"] for stop in answer["stops"]] == [pytest.approx(1200, abs=40)] * 4, seed
        assert sum("spike" in point for point in answer["points"]) == 8, seed


@pytest.mark.usefixtures("recorder")
def test_pages_files_and_one_fix_through_any_gateway(start_gateway, config, gateway, watcher):
    user = '=cmd|"/<b>&'
    fixes = [fix(10 * number, 52 + number / 1000, -0.00001, speed=11.1, altitude=-3.5) for number in range(3000)]
    watcher.publish("live/vans/location", [one | {"user": user} for one in fixes])
    path = f"/users/{quote(user, safe='')}/track"
    whole = track(gateway, 3000, user=quote(user, safe=""))
    metres = sum(EARTH.Inverse(a["lat"], 0, b["lat"], 0)["s12"] for a, b in pairwise(fixes))
    assert whole["distance"] == pytest.approx(metres, rel=0.005)

    other = start_gateway(config)
    backend, points, following = WebClient(other), [], f"/rooms/vans{path}?limit=1300"
    while following:
        page = Service(other).call("GET", following)
        assert page["distance"] == whole["distance"]
        points, following = points + page["points"], page.get("next")
    assert points == whole["points"]

    gpx = gpxpy.parse(backend.request("GET", path + "?format=gpx").text)
    assert (gpx.tracks[0].name, gpx.get_points_no()) == (user, 3000)
    assert gpx.length_2d() == pytest.approx(metres, rel=0.005)
    rows = list(csv.DictReader(backend.request("GET", path + "?format=csv").text.splitlines()))
    assert (len(rows), rows[0]["user"], rows[0]["lon"], rows[0]["altitude"]) == (3000, "'" + user, "-0.00001", "-3.5")
    line = backend.get(path + "?format=geojson")["features"][0]["geometry"]
    assert (line["type"], line["coordinates"][1]) == ("LineString", [-0.00001, 52.001])
    assert [backend.get(f"{path}?at={START + second}") for second in (-900_000, 14, 16)] == points[:3]


@pytest.mark.usefixtures("recorder")
def test_mosquitto_rr_is_answered_but_not_on_another_topic_of_ours(broker, gateway, watcher):
    watcher.publish("live/vans/location/van", fix(0, 52))
    expected = track(gateway, 1)

    def ask(answer_topic, question):
        command = ["mosquitto_rr", *broker.address, "-W", "2", "-t", "live/vans/track/van", "-e", answer_topic]
        return subprocess.run([*command, "-m", question], capture_output=True, text=True, check=False).stdout

    assert json.loads(ask("live/vans/track/van/mine", "{}")) == expected
    assert "'form' is unknown" in json.loads(ask("answers", '{"form":1}'))["error"]
    assert ask("live/vans/like/van", "{}") == ""


@pytest.mark.usefixtures("recorder")
@pytest.mark.parametrize(
    ("query", "status", "cause"),
    [
        ("from=2020-01-01T00:00:00Z", 400, "31 days"),
        ("from=yesterday", 400, "'from' is no time"),
        ("from=2026-01-02T00:00:00+01:00&to=2026-01-01T00:00:00Z", 400, "after 'to'"),
        ("format=kml", 400, "gpx"),
        ("form=1", 400, "takes only"),
        ("at=2026-01-01T00:00:00Z", 404, "no fix"),
    ],
)
def test_a_bad_question_is_refused_with_the_cause(gateway, query, status, cause):
    response = WebClient(gateway).request("GET", "/users/van/track?" + query)
    assert (response.status_code, cause in response.json()["error"]) == (status, True)


def test_only_the_api_key_and_the_console_read_it_and_without_a_recorder_they_are_told_why(start_gateway, config):
    gateway = start_gateway(config | {"admin": {"token": "full", "watch_token": "watch"}})
    for credential in (token("van"), token(follow="van"), None):
        assert WebClient(gateway, credential).request("GET", "/users/van/track").status_code in (401, 403)
    response = WebClient(gateway).request("GET", "/users/van/track")
    assert (response.status_code, "gangway record" in response.json()["error"]) == (503, True)
    assert Service(gateway).request("GET", "/rooms/lobby/users/van/track").status_code == 404
    for secret, status in (("full", 503), ("watch", 401)):
        headers = {"Authorization": f"Bearer {secret}"}
        assert (
            requests.get(f"{gateway.admin_url}/track?room=vans&user=van", headers=headers, timeout=9).status_code
            == status
        )

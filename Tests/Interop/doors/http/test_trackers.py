"""Each line of trackers.jsonl, whose results are model-labelled: what a phone app sends, and what must come of it."""

import json
import re
import time
from pathlib import Path

import pytest

from harness.web import WebClient, token, vans

CASES = [json.loads(line) for line in (Path(__file__).parent / "trackers.jsonl").read_text().splitlines()]


def dated(text, now):
    """With times in place of the likes of `{now-60}` and `{iso-60}`."""

    def write(match):
        moment = now + int(match[2])
        return str(moment) if match[1] == "now" else time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(moment))

    return re.sub(r"\{(now|iso)([+-]\d+)\}", write, text)


@pytest.mark.parametrize("case", CASES, ids=[case["why"] for case in CASES])
def test_a_report_becomes_a_position(start_gateway, watcher, case):
    gateway = start_gateway(vans())
    case = json.loads(dated(json.dumps(case), int(time.time())))
    request, then = case["request"], case["then"]
    phone = WebClient(gateway, token("van", **{key: int(value) for key, value in case.get("claims", {}).items()}))
    headers = {"Content-Type": request["content_type"]}
    response = phone.request(request["method"], "/track?" + request["query"], data=request["body"], headers=headers)
    assert response.status_code == then["status"]
    position = watcher.expect("live/vans/location/van").json
    found = position.get("data", {}) | position
    assert {key: found.get(key) for key in then["position"]} == then["position"]


def test_a_speed_whose_unit_is_unknown_is_left_out(start_gateway, watcher):
    phone = WebClient(start_gateway(vans()), token("van"))
    assert phone.post("/track", "latitude=52.1&longitude=5.2&speed=20").ok
    assert "speed" not in watcher.expect("live/vans/location/van", lat=52.1).json


def test_a_tracker_over_its_rate_is_told_to_try_again(start_gateway):
    phone = WebClient(start_gateway(vans() | {"limits": {"messages_per_second": 1}}), token("van"))
    assert {phone.request("GET", "/track?lat=1&lon=2").status_code for _ in range(10)} == {200, 503}

"""Each line of zone_files.jsonl, whose results are model-labelled: a file of zones, and where some fixes are."""

import json
from pathlib import Path

import pytest

from harness.web import WebClient, vans

CASES = [json.loads(line) for line in (Path(__file__).parent / "zone_files.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=[case["why"] for case in CASES])
def test_a_file_is_read_as_it_was_drawn(scope, broker, start_gateway, case):
    gateway = start_gateway(vans(zones={"drawn": {"file": str(scope.file(case["file_name"], case["file"]))}}))
    for number, point in enumerate(case["points"]):
        user = point.get("user", f"van{number}")
        broker.publish(f"live/vans/location/{user}", {key: point[key] for key in point.keys() - {"user", "zones"}})
        gateway.settle("vans")
        gateway.settle("vans")
        assert WebClient(gateway).find(user)["zones"] == point["zones"]

"""docs/guides/postgres.md, with its commands as they are written, on a real PostgreSQL."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests
import yaml
from standardwebhooks.webhooks import Webhook

from harness import PATIENCE, Gateway, Process, accepts_connections, wait_until
from harness.postgres import Postgres

ROOT = Path(__file__).parents[3]
FOLDER = ROOT / "docs/examples/postgres"
PAGE = (ROOT / "docs/guides/postgres.md").read_text()


def blocks(language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", PAGE)


class Recipe:
    def __init__(self, scope):
        self.database = Postgres(scope).start()
        port = scope.port()
        self.url = f"http://127.0.0.1:{port}/positions"
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.env = {**os.environ, "PATH": path, "DATABASE_URL": self.database.url, "BACKEND_PORT": str(port)}
        make_table, make_secret, run_backend = "".join(blocks("sh")).splitlines()
        self.shell(make_table)
        self.env["HOOK_SECRET"] = self.shell(f"{make_secret}; printenv HOOK_SECRET")
        self.backend = Process(scope, ["sh", "-c", f"cd '{FOLDER}' && exec {run_backend}"], self.env)
        self.backend.spawn()
        wait_until(lambda: accepts_connections(port), "the backend to listen")

    def shell(self, command):
        return subprocess.check_output(command, shell=True, cwd=FOLDER, env=self.env, text=True).strip()

    def gateway(self, broker):
        env = {name: self.env[name] for name in ("BACKEND_PORT", "HOOK_SECRET")}
        return Gateway(broker, yaml.safe_load(blocks("yaml")[0]), env=env).start()

    def headers(self, post, body, age=0):
        time = datetime.now(UTC) - timedelta(seconds=age)
        signature = Webhook(self.env["HOOK_SECRET"]).sign(post, time, body)
        return {"webhook-id": post, "webhook-timestamp": str(int(time.timestamp())), "webhook-signature": signature}

    def post(self, body, headers):
        return requests.post(self.url, body, headers=headers, timeout=PATIENCE).status_code

    def stored(self):
        return sorted(self.database.rows("SELECT device, lat FROM positions"))


@pytest.fixture
def recipe(scope):
    return Recipe(scope)


def batch(*positions):
    fixed = {"signal": "location", "room": "vans", "lon": 4, "time": "2026-12-25T09:00:00.000Z"}
    return json.dumps([fixed | {"user": user, "event_id": event, "lat": lat} for user, event, lat in positions])


def test_every_position_is_stored_once_though_the_database_is_away_and_the_gateway_is_killed(recipe, broker):
    def drive(latitudes):
        for lat in latitudes:
            for van in range(20):
                devices.publish(f"live/vans/location/van{van}", {"lat": lat, "lon": 4})
                sent.append((f"van{van}", lat))

    gateway, devices, sent = recipe.gateway(broker), broker.watch(), []
    drive(range(30))
    wait_until(lambda: recipe.stored() == sorted(sent), "the first positions")
    assert len(recipe.backend.log_lines("POST")) < len(sent) / 10

    recipe.database.shut_down()
    drive(range(30, 35))
    recipe.backend.expect_log('" 503 ')
    gateway.kill()
    drive(range(35, 40))
    recipe.database.start()
    gateway.start()

    wait_until(lambda: len(recipe.stored()) >= len(sent), "the other positions", 3 * PATIENCE)
    assert recipe.stored() == sorted(sent)
    assert [lat for _, lat, _ in recipe.database.rows(blocks("sql")[0].replace("time;", "time, lat"))] == [*range(40)]


def test_an_odd_device_and_a_position_that_ends_hold_up_nothing(recipe, broker):
    recipe.gateway(broker)
    broker.publish("live/vans/location/o'dd%00", {"lat": 1, "lon": 4, "event_id": "\0", "note": "\0"})
    broker.publish("live/vans/location/van12", "2,4", retain=True)
    broker.publish("live/vans/location/van12", "", retain=True)
    broker.publish("live/vans/location/van13", "3,4")
    wait_until(lambda: len(recipe.stored()) == 3, "the positions")
    assert recipe.stored() == [("o'dd␀", 1), ("van12", 2), ("van13", 3)]


def test_a_buffer_that_a_tracker_sends_twice_is_stored_once(recipe, broker):
    recipe.gateway(broker)
    start = int(datetime.now(UTC).timestamp()) - 60
    for count in (3, 3, 4):
        broker.publish(
            "live/vans/location/van12", [{"lat": lat, "lon": 4, "time": start + lat} for lat in range(count)]
        )
    wait_until(lambda: ("van12", 3) in recipe.stored(), "the last position")
    assert recipe.stored() == [("van12", lat) for lat in range(4)]


def test_a_repeat_is_dropped_in_any_batch_and_another_devices_id_is_no_repeat(recipe):
    first, second = batch(("van12", "a", 1), ("van12", "b", 2)), batch(("van12", "b", 2), ("van13", "b", 3))
    for post, body in [("first", first), ("first", first), ("second", second)]:
        assert recipe.post(body, recipe.headers(post, body)) == 204
    assert recipe.stored() == [("van12", 1), ("van12", 2), ("van13", 3)]


def test_a_post_that_is_unsigned_altered_or_old_is_refused(recipe):
    body = batch(("van12", "a", 1))
    for headers in ({}, recipe.headers("post", batch(("van12", "a", 2))), recipe.headers("post", body, age=600)):
        assert recipe.post(body, headers) == 401
    assert recipe.stored() == []


def test_the_page_quotes_its_own_file():
    assert blocks("yaml") == [(FOLDER / "bridge.yml").read_text()]

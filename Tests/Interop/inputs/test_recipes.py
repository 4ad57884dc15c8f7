"""Every recipe of docs/devices/fleets.md, run as it is written."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import Broker, Gateway

PAGE = (Path(__file__).parents[3] / "docs/devices/fleets.md").read_text()
RECIPES = re.findall(
    r"(?ms)^## ([^\n]*)\n(?:(?!^## ).)*?```yaml\n(- .*?)```\n```console\n(.*?)```\n```acl\n(.*?)```", PAGE
)


def test_every_family_has_a_recipe():
    formats = {rule.get("format") for _, rules, _, _ in RECIPES for rule in yaml.safe_load(rules)}
    families = (
        "owntracks zigbee2mqtt tasmota shelly esphome homie traccar meshtastic nmea geojson ttn chirpstack sparkplug"
    )
    assert len(RECIPES) == PAGE.count("```yaml\n- ")
    assert formats == {None, *families.split()}


@pytest.mark.parametrize(("rules", "session", "acl"), [pytest.param(*recipe[1:], id=recipe[0]) for recipe in RECIPES])
def test_a_recipe_does_what_it_shows(scope, rules, session, acl):
    rights = scope.file(
        "acl", f"topic readwrite #\ntopic readwrite $harness/#\nuser gangway\ntopic readwrite live/#\n{acl}"
    )
    broker = Broker(scope, f"acl_file {rights}").start()
    config = {"inputs": yaml.safe_load(rules), "outputs": None, "mqtt": {"username": "gangway"}}
    gateway = Gateway(broker, config).start()
    gateway.settle()
    watcher = broker.watch("live/+/like/#", "live/+/reaction/#", "live/+/presence/#", "live/+/location/#")

    for line in session.splitlines():
        if line.startswith("$ "):
            subprocess.run([*shlex.split(line[2:]), *broker.address], check=True, timeout=10)
            continue
        topic, shown = line.split(" ", 1)
        message = watcher.inbox.take(lambda message: "restated" not in message.properties, topic)
        assert re.fullmatch(re.escape(topic).replace("…", "[^/]+"), message.topic)
        assert message.payload == b"" if shown == "(null)" else json.loads(shown).items() <= message.json.items()

    assert gateway.metric("input_refused_total") == 0
    gateway.settle()
    assert [message for message in watcher.rest() if "restated" not in message.properties] == []

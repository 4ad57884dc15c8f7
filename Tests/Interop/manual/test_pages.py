"""The manual names only what exists."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import yaml

from harness import PATIENCE
from harness.web import EventStream

ROOT = Path(__file__).parents[3]
INTEROP = ROOT / "Tests/Interop"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_every_test_that_the_guarantees_name_exists():
    named = set(re.findall(r"`(test_\w+)`", (ROOT / "docs/operators/guarantees.md").read_text()))
    defined = {name for file in INTEROP.rglob("test_*.py") for name in re.findall(r"def (\w+)", file.read_text())}
    assert named
    assert named - defined == set()


def test_every_file_of_tests_that_the_guarantees_name_exists():
    named = re.findall(r"`((?!live/)(?:\w+/)+(?:test_\w+\.py)?)`", (ROOT / "docs/operators/guarantees.md").read_text())
    assert named
    assert [path for path in named if not (INTEROP / path).exists()] == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    pages = [*PAGES, ROOT / "CHANGELOG.md"]
    links = [(page, *link) for page in pages for link in re.findall(r"\]\(([^:)#]*)#?([^:)]*)\)", page.read_text())]
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page, path, anchor in links
        if not (target := page.parent / path if path else page).exists() or anchor and anchor not in anchors(target)
    ]
    assert links
    assert broken == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)}" not in readme] == []


def test_the_readmes_first_commands_do_what_it_says(broker, start_gateway):
    sample = yaml.safe_load((ROOT / "bridge.yml").read_text())
    gateway = start_gateway({key: sample[key] for key in ("http", "videosdk", "rooms")})
    stream = EventStream(gateway, re.findall(r"curl -N http://[^/]*([^`]*)", PAGES[0].read_text())[0], {})
    steps = re.findall(r"(?m)^\$ (.*)\ndata: (.*)", PAGES[0].read_text())
    assert len(steps) == 4
    for command, heard in steps:
        subprocess.run([*shlex.split(command), *broker.address], timeout=PATIENCE)
        shown = {key: value for key, value in json.loads(heard).items() if value != "…"}
        assert stream.expect(shown["signal"], **shown).data.keys() == json.loads(heard).keys()


def test_the_manuals_devices_and_wills_use_qos_1():
    files = [*PAGES, *(ROOT / "docs/examples").glob("*/run")]
    lines = [line for file in files for line in file.read_text().splitlines()]
    # Deleting a message that breaks the broker's clients is no device's work.
    publishes = [line for line in lines if re.search(r"mosquitto_pub .*-t (?!TOPIC)", line)]
    wills = [line for line in lines if "--will-topic" in line]
    assert publishes and wills
    assert [line for line in publishes if "-q 1" not in line] == []
    assert [line for line in wills if "--will-qos 1" not in line] == []

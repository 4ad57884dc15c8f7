"""The release's files, keys, commands, flags and metrics are all still there."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import GANGWAY, PATIENCE
from harness.gateway import merged

from .exceptions import REASONS
from .release import RELEASED, TREE

EVERY_KEY = Path(__file__).with_name("every_key.yml")
SECRET = "a-secret-of-some-length"


def run(program, *words, **options):
    return subprocess.run([program, *words], capture_output=True, text=True, timeout=PATIENCE, **options)


@pytest.fixture
def problems(tmp_path, authority):
    """What a program's `check` finds wrong with a text, given the files and variables that it names."""
    server = authority.server()
    files = {"ca": authority.cert, "cert": server.cert, "fullchain": server.cert, "key": server.key}
    for name, source in {**files, "privkey": server.key}.items():
        shutil.copy(source, tmp_path / f"{name}.pem")
    (tmp_path / "secret").write_text(SECRET + "\n")
    (tmp_path / "url").write_text("https://127.0.0.1:8443/hooks\n")

    def check(program, text):
        (tmp_path / "bridge.yml").write_text(text)
        names = re.findall(r"\$\{(\w+)\}", text)
        env = os.environ | {name: "http://127.0.0.1:8000/" if "URL" in name else SECRET for name in names}
        result = run(program, "check", cwd=tmp_path, env=env)
        return f"status {result.returncode}: {result.stderr}" if result.returncode else None

    return check


@pytest.mark.parametrize(
    "path", [TREE / "bridge.yml", TREE / "packaging/docker/bridge.yml", EVERY_KEY], ids=["sample", "docker", "all"]
)
def test_a_file_of_the_release_is_valid(problems, path):
    assert problems(RELEASED, path.read_text()) is None
    assert problems(GANGWAY, path.read_text()) is None


def test_the_file_that_its_init_writes_is_valid(scope, problems):
    path = scope.path("bridge.yml")
    assert run(RELEASED, "init", "-c", path).returncode == 0
    assert problems(GANGWAY, path.read_text()) is None


def test_every_example_of_its_manual_is_valid(problems):
    """One that is not a whole file is given the doors that it speaks of."""
    pages = "".join(page.read_text() for page in [TREE / "README.md", *sorted((TREE / "docs").rglob("*.md"))])
    examples = re.findall(r"(?s)```yaml\n(.*?)```", pages)
    doors = {"pusher": {"app_id": "1", "key": "key", "secret": "secret"}, "socketio": {}, "videosdk": {"secret": "s"}}
    assert len(examples) > 20
    for text in examples:
        if problems(RELEASED, text):
            part = yaml.safe_load(text)
            text = yaml.safe_dump(merged(doors, {"inputs": part} if isinstance(part, list) else part))
        assert problems(RELEASED, text) is None, text
        assert problems(GANGWAY, text) is None, text


def offered_by(schema, path=()):
    """The path of every key, with `*` for a name of the user's, and of every choice, as a last level of `=choice`."""
    yield path
    yield from ((*path, f"={choice}") for choice in schema.get("enum", []))
    for key, child in {**schema.get("properties", {}), "*": schema.get("additionalProperties")}.items():
        if isinstance(child, dict):
            yield from offered_by(child, (*path, key))
    for child in [*schema.get("anyOf", []), *schema.get("oneOf", []), *filter(None, [schema.get("items")])]:
        yield from offered_by(child, path)


def schema_of(program):
    return set(offered_by(json.loads(run(program, "generate", "schema").stdout)))


def test_every_key_and_choice_of_its_schema_is_in_todays():
    released = schema_of(RELEASED)
    assert {("rooms", "*", "pusher", "likes"), ("log", "level", "=debug")} <= released
    assert released - schema_of(GANGWAY) == set()


def test_the_file_of_every_key_lacks_none():
    keys = {path for path in schema_of(RELEASED) if path and not path[-1].startswith("=")}

    def used_by(value, path=()):
        yield path
        for item in value if isinstance(value, list) else []:
            yield from used_by(item, path)
        for key, item in value.items() if isinstance(value, dict) else []:
            yield from used_by(item, (*path, key if (*path, key) in keys else "*"))

    assert keys - set(used_by(yaml.safe_load(EVERY_KEY.read_text()))) == set()


def command_line_of(program):
    """Each command with each of its flags, the formats that those list, and what can be generated."""
    overview = run(program, "--help").stdout
    helps = {command: run(program, command, "--help").stdout for command in re.findall(r"(?m)^  (\w+)  ", overview)}
    offers = {(command,) for command in helps}
    for command, text in {**helps, "": overview}.items():
        for flags in re.findall(r"(?m)^  (-[\w-]+(?:, -[\w-]+)*)", text):
            offers |= {(command, flag) for flag in flags.split(", ")}
    for flag, formats in re.findall(r"(?m)^  (--from|--to) .*: (.*)", helps["translate"]):
        offers |= {("translate", flag, name) for name in formats.split(", ")}
    return offers | {("generate", what) for what in re.search(r"generate (\S+)", helps["generate"])[1].split("|")}


def test_every_command_and_flag_is_still_there():
    released = command_line_of(RELEASED)
    assert {("run", "-c"), ("", "--version"), ("translate", "--from", "nmea"), ("generate", "man")} <= released
    assert released - command_line_of(GANGWAY) == set()


def test_every_metric_keeps_its_name_type_and_labels(scope, start_gateway):
    nobody = f"http://127.0.0.1:{scope.port()}"
    config = {
        "pusher": {"webhooks": [nobody]},
        "videosdk": {"secret": "demo-secret"},
        "rooms": {"lobby": {"videosdk": {"relay": {"room": "abcd", "token": "token", "api_url": nobody}}}},
    }

    def metrics_of(program):
        text = re.sub(r'version="[^"]*"', "version", start_gateway(config, program=program).admin("/metrics").text)
        series = {line.rsplit(" ", 1)[0] for line in text.splitlines() if not line.startswith("#")}
        return series | set(re.findall(r"(?m)^# TYPE .*", text))

    released = metrics_of(RELEASED)
    assert {"gangway_relays_connected", "# TYPE gangway_pusher_webhook_queue gauge"} <= released
    assert released - metrics_of(GANGWAY) == set()


def test_each_exception_names_a_test_of_the_release_and_gives_a_reason():
    def is_sound(name, reason):
        file, test = name.partition("[")[0].split("::")
        return reason.strip() and f"def {test}(" in (TREE / "Tests/Interop" / file).read_text()

    assert [name for name, reason in REASONS.items() if not is_sound(name, reason)] == []

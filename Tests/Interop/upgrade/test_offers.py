"""Each release's files, keys, commands, metrics, routes and topics are all still there."""

import json
from pathlib import Path

import pytest
import yaml

from harness import GANGWAY

from .files import Checker
from .offers import KINDS
from .recording import RECORDINGS

EVERY_KEY = Path(__file__).with_name("every_key.yml").read_text()

each_release = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda recording: recording.folder.name)


@each_release
@pytest.mark.parametrize("kind", KINDS)
def test_nothing_that_a_release_offered_is_lost(scope, recording, kind):
    offered = set(json.loads(recording.offers_path.read_bytes())[kind.__name__])
    assert len(offered) > 10
    assert offered - kind(GANGWAY, recording, scope) == set()


@each_release
def test_the_samples_and_examples_of_a_release_are_valid(scope, recording):
    checker, files = Checker(GANGWAY, scope), json.loads(recording.files_path.read_bytes())
    assert len(files) > 20
    assert {name: problems for name, text in files.items() if (problems := checker.problems(text))} == {}


def test_the_file_of_every_key_is_valid(scope):
    assert Checker(GANGWAY, scope).problems(EVERY_KEY) is None


@each_release
def test_the_file_of_every_key_lacks_none(recording):
    keys = {path for path in json.loads(recording.offers_path.read_bytes())["keys"] if "=" not in path}

    def used_by(value, path):
        yield path
        for item in value if isinstance(value, list) else []:
            yield from used_by(item, path)
        for key, item in value.items() if isinstance(value, dict) else []:
            yield from used_by(item, f"{path}.{key}" if f"{path}.{key}" in keys else f"{path}.*")

    assert keys - set(used_by(yaml.safe_load(EVERY_KEY), "")) == set()

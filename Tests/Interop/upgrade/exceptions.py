"""A pytest plugin for the release's own tests, which leaves out those in exceptions.toml."""

import tomllib
from pathlib import Path

import pytest

REASONS: dict[str, str] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())


def is_excepted(item: pytest.Item) -> bool:
    return item.nodeid in REASONS or item.nodeid.partition("[")[0] in REASONS


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    config.hook.pytest_deselected(items=[item for item in items if is_excepted(item)])
    items[:] = [item for item in items if not is_excepted(item)]

"""Fixtures. Whatever a test starts through them is stopped when it ends, last first."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

pytest.register_assert_rewrite("harness")

from harness import Authority, Broker, Gateway, Scope, Watcher  # noqa: E402
from harness.browser import Browser  # noqa: E402

os.environ["no_proxy"] = "127.0.0.1,localhost"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """A test that uses `within` holds the gateway to a time, so it is `timed` without saying so."""
    for item in items:
        if "within" in item.function.__code__.co_names:
            item.add_marker(pytest.mark.timed)


@pytest.fixture
def scope(tmp_path: Path) -> Iterator[Scope]:
    with Scope(tmp_path) as scope:
        yield scope


@pytest.fixture
def broker(scope: Scope) -> Broker:
    """A running Mosquitto with default settings. For others, override this with `Broker(scope, settings).start()`."""
    return Broker(scope).start()


@pytest.fixture
def start_gateway(broker: Broker) -> Callable[..., Gateway]:
    """Starts one more gateway on `broker`, given changes to the example configuration, and waits until it is ready."""

    def start(config: dict[str, Any] | None = None, **options: Any) -> Gateway:
        return Gateway(broker, config, **options).start()

    return start


@pytest.fixture
def gateway(start_gateway: Callable[..., Gateway]) -> Gateway:
    """A ready gateway with the example configuration."""
    return start_gateway()


@pytest.fixture
def watcher(broker: Broker) -> Watcher:
    """An MQTT 5 client that hears every topic."""
    return broker.watch("#")


@pytest.fixture
def authority(scope: Scope) -> Authority:
    return Authority(scope)


@pytest.fixture
def browser(scope: Scope) -> Iterator[Browser]:
    browser = Browser(scope)
    yield browser
    assert browser.errors == []

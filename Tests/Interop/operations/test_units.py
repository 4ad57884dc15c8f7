"""The systemd units, as they are installed. `make test-machine` runs them under a real systemd."""

import socket
import subprocess
from pathlib import Path

import pytest

from harness import GANGWAY, Gateway

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="module")
def units(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    subprocess.run([ROOT / "packaging/install", GANGWAY, prefix], check=True, timeout=50)
    return prefix / "lib/systemd/system"


def settings(unit, key):
    return [line.partition("=")[2] for line in unit.read_text().splitlines() if line.startswith(f"{key}=")]


@pytest.mark.parametrize("name", ["gangway.service", "gangway@b.service"])
def test_systemd_accepts_it(units, name):
    verified = subprocess.run(["systemd-analyze", "verify", "--man=no", units / name], capture_output=True, text=True)
    assert (verified.returncode, [line for line in verified.stderr.splitlines() if "gangway" in line]) == (0, [])


def test_a_further_gateways_own_variables_are_required_and_come_last(units):
    files = settings(units / "gangway@.service", "EnvironmentFile")
    assert files == ["-/etc/gangway/environment", "/etc/gangway/%i.environment"]


@pytest.mark.parametrize("name", ["gangway.service", "gangway@.service"])
def test_a_gateway_that_cannot_listen_yet_is_started_again_without_limit(units, broker, name):
    gateway = Gateway(broker)
    with socket.create_server(("127.0.0.1", gateway.port)):
        gateway.spawn()
        status = gateway.wait()

    assert status not in (0, *map(int, settings(units / name, "RestartPreventExitStatus")))
    assert settings(units / name, "Restart") == ["on-failure"]
    assert settings(units / name, "StartLimitIntervalSec") == ["0"]

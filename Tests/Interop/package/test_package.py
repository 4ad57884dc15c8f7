"""The Debian package, unpacked and run away from the checkout. `make test-package` builds it first."""

import subprocess
from pathlib import Path

import pytest
import requests

from harness import Broker, Gateway

BUILD = Path(__file__).parents[3] / ".build"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout


@pytest.fixture
def usr(tmp_path):
    output("dpkg-deb", "--extract", max(BUILD.glob("gangway_*.deb"), key=lambda file: file.stat().st_mtime), tmp_path)
    return tmp_path / "usr"


def test_it_does_the_main_job_with_no_swift_and_no_checkout(scope, usr):
    program = usr / "bin/gangway"
    assert "swift" not in output("ldd", program).lower()
    broker = Broker(scope)
    gateway = Gateway(broker, arguments=["--with-broker"])
    gateway.command[0] = str(program)
    gateway.start()
    pusher, socketio, mirror = gateway.pusher_app("likes"), gateway.socketio_app(), broker.watch("mirror/videosdk")

    broker.publish("live/lobby/reaction/van12", "🎉")
    requests.post(gateway.url + "/like", {"uuid": "phone"}, timeout=10)

    socketio.expect("reaction", {"user": "van12", "emoji": "🎉"})
    pusher.expect("like", {"uuid": "phone"})
    mirror.expect("mirror/videosdk", message="🎉")
    assert "<title>Gangway</title>" in gateway.admin("/").text
    assert "Leaflet" in gateway.admin("/leaflet.js").text
    assert gateway.stop() == 0


@pytest.mark.parametrize("name", ["gangway.service", "gangway@.service", "gangway-recorder.service"])
def test_systemd_accepts_the_unit_and_finds_it_hardened(usr, name):
    unit = usr / "lib/systemd/system" / name
    unit.write_text(unit.read_text().replace("/usr/bin/gangway", str(usr / "bin/gangway")))
    verified = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True)
    assert (verified.returncode, [line for line in verified.stderr.splitlines() if "gangway" in line]) == (0, [])
    output("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def test_the_manual_and_completions_are_there(usr):
    assert "gangway run" in output("zcat", usr / "share/man/man1/gangway.1.gz")
    script = "source $0; COMP_WORDS=(gangway run --w); COMP_CWORD=2; _gangway; echo ${COMPREPLY[@]}"
    assert output("bash", "-c", script, usr / "share/bash-completion/completions/gangway") == "--with-broker\n"
    assert (usr / "share/doc/gangway/docs/operators/configuration.md").exists()

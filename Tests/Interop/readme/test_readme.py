"""The README's first screen, command by command, with the sample as it is. `make test-readme` runs it."""

import json
import re
import shlex
import socket
import subprocess
from pathlib import Path

import requests

from harness import GANGWAY, PATIENCE, Process, wait_until

ROOT = Path(__file__).parents[3]
README = (ROOT / "README.md").read_text()
# The namespace's root has no other user for Mosquitto to become.
AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]


def command_of_make_run():
    """With the program under test, which has been built already."""
    assert re.search(r"(?m)^make run\b", README)
    make = ["make", "--silent", "--dry-run", "--assume-old=build", "run"]
    program, *arguments = subprocess.run(make, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split()
    assert program == ".build/release/gangway"
    return [GANGWAY, *arguments]


def heard_by(page):
    lines = [json.loads(line.removeprefix("data: ")) for line in page.log_lines(r"^data: .*\}$")]
    return [data for data in lines if "signal" in data]


def shows(printed, heard):
    """The README writes … for what differs from one run to the next."""
    return printed.keys() == heard.keys() and all(value in ("…", heard[key]) for key, value in printed.items())


def test_the_commands_do_what_the_readme_says(scope):
    interfaces = [name for _, name in socket.if_nameindex()]
    assert interfaces == ["lo"], "the sample has fixed ports, so it needs a network of its own: run `make test-readme`"
    (scope.directory / "bridge.yml").write_text((ROOT / "bridge.yml").read_text())
    gateway = Process(scope, [*AS_A_USER, *command_of_make_run()])
    gateway.spawn()
    gateway.expect_log("this gateway leads")
    page = Process(scope, shlex.split(re.findall(r"`(curl -N [^`]*)`", README)[0]))
    page.spawn()
    page.expect_log("event: snapshot")

    steps = re.findall(r"(?m)^\$ (.*)\ndata: (.*)", README)
    assert len(steps) == 4
    for command, printed in steps:
        subprocess.run(command, shell=True, timeout=PATIENCE)
        wanted = json.loads(printed)
        wait_until(lambda wanted=wanted: any(shows(wanted, heard) for heard in heard_by(page)), printed)

    console = re.findall(r"the console at <([^>]*)>", README)[0]
    assert "<title>Gangway</title>" in requests.get(console, timeout=PATIENCE).text
    assert page.stop() and gateway.stop() == 0

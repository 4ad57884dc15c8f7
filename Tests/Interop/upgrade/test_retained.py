"""What the released gateway retains opens whole in today's, on the same broker."""

import re
import shutil
from signal import SIGKILL, SIGTERM

import pytest

from harness.faults import leader_of

from .opening import LASTING, OF_A_RUN, only_devices_remain
from .record import record
from .recording import RECORDINGS, Recording, retained_on
from .release import RELEASED
from .scene import populate

LATEST = RECORDINGS[-1]


@pytest.fixture
def released(broker):
    gateway = LATEST.gateway(broker, RELEASED)
    populate(gateway)
    return gateway


@pytest.mark.parametrize("check", OF_A_RUN)
def test_what_its_apps_hold_opens_whole_while_it_runs(broker, released, check):
    check(LATEST.gateway(broker), retained_on(broker))


@pytest.mark.parametrize("number", [SIGTERM, SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("check", [*LASTING, only_devices_remain])
def test_what_outlasts_it_opens_whole(broker, released, check, number):
    stored = retained_on(broker)
    released.stop(number)
    check(leader_of(LATEST.gateway(broker)), stored)


def test_the_latest_recording_is_of_this_release(tmp_path):
    def outline(recording):
        return [
            (re.sub(r"(/@|/_gateways/|/history/.*/).*", r"\1", message.topic), sorted(message.properties))
            for message in recording.read()
        ]

    shutil.copy(LATEST.folder / "bridge.yml", tmp_path)
    record(RELEASED, Recording(tmp_path))
    assert outline(Recording(tmp_path)) == outline(LATEST)

"""What each release retained opens whole, once its last gateway has stopped."""

import pytest

from harness.backend import Backend
from harness.faults import leader_of, let_absence_tell
from harness.web import WebClient

from .opening import OF_THE_FLEET, OF_THE_LOBBY
from .recording import RECORDINGS
from .scene import AWAY, DEPOT

WITH_A_FLEET = [recording for recording in RECORDINGS if "vans" in recording.config["rooms"]]
CASES = [(recording, check) for recording in RECORDINGS for check in OF_THE_LOBBY]
CASES += [(recording, check) for recording in WITH_A_FLEET for check in OF_THE_FLEET]


def name_of(value):
    return value.folder.name if value in RECORDINGS else None


@pytest.mark.parametrize(("recording", "check"), CASES, ids=name_of)
def test_what_a_release_retained_opens_whole(broker, recording, check):
    stored = recording.replay(broker)
    gateway = leader_of(recording.gateway(broker))
    check(gateway, stored)
    assert gateway.log_lines("ignored|refused a payload") == gateway.log_lines("harness-fence")


@pytest.mark.parametrize("recording", WITH_A_FLEET, ids=name_of)
def test_no_alert_is_repeated_and_the_next_one_is_sent(scope, broker, recording):
    recording.replay(broker)
    alerts = Backend(scope)
    gateway = leader_of(recording.gateway(broker, alerts=alerts))
    let_absence_tell()

    broker.publish("live/vans/location/van1", DEPOT | {"speed": 1}, retain=True)
    broker.publish("live/vans/reaction/olga", "👋")
    assert alerts.next(1) == ["olga reaction"]

    broker.publish("live/vans/location/van1", AWAY, retain=True)
    assert alerts.next(1) == ["van1 leave"]
    broker.publish("live/vans/presence/van1", "offline", retain=True)
    assert alerts.next(1) == ["van1 offline"]
    assert WebClient(gateway).find("van1")["online"] is False

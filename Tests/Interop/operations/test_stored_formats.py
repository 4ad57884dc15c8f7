"""What each release retained opens whole. It is replayed from upgrade/recordings, so no release has to be built."""

import pytest

from harness import wait_until
from upgrade.opening import LASTING, OF_A_RUN, only_devices_remain
from upgrade.recording import RECORDINGS

pytestmark = pytest.mark.parametrize("recording", RECORDINGS, ids=lambda recording: recording.folder.name)


def lead(gateway):
    wait_until(lambda: gateway.metric("leader"), "the gateway to lead")
    return gateway


@pytest.mark.parametrize("check", OF_A_RUN + LASTING)
def test_what_a_release_retained_opens_whole(broker, recording, check):
    stored = recording.replay(broker)
    gateway = lead(recording.gateway(broker))
    check(gateway, stored)
    assert gateway.log_lines("ignored|refused") == gateway.log_lines("harness-fence")


def test_what_its_run_held_is_swept_once_that_has_ended(broker, recording):
    stored = recording.replay(broker)
    gateway = lead(recording.gateway(broker))
    (heartbeat,) = [message.topic for message in stored if message.topic.startswith("live/_gateways/")]
    broker.publish(heartbeat, "", retain=True)
    only_devices_remain(gateway, stored)

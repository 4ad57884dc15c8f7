"""`kill -9` of the only gateway leaves no ghost."""

import re
import time

import pytest

from harness import Crowd, wait_until
from harness.faults import CLAIMS, POSITIONS, located_crowd, within


def test_a_plain_subscriber_sees_100_members_leave_within_a_second(broker, gateway):
    Crowd(gateway).join(100)
    wait_until(lambda: len(broker.retained(CLAIMS)) == 100, "the claims")
    subscriber = broker.subscribe(CLAIMS, "-t", "live/_status")
    subscriber.expect_log("^live/_status online")

    with within(1, "all 100 have left"):
        gateway.kill()
        wait_until(lambda: len(set(subscriber.log_lines(r"/presence/.* \(null\)$"))) == 100, "all to leave")
        subscriber.expect_log("^live/_status offline")

    # A subscriber count has no will: it expires, unless a leader sweeps it first.
    lasting = re.compile(r"/stats$|/_tables/(app_id|history|(outputs|sessions|cursors)/.*)$")
    left = {topic: message for topic, message in broker.retained("live/#").items() if not lasting.search(topic)}
    counts = [left.pop(topic) for topic in list(left) if "/subscribers/@" in topic]
    assert all(count.expiry for count in counts)
    assert {topic: message.text for topic, message in left.items()} == {"live/_status": "offline"}


@pytest.fixture
def crowded(broker, gateway):
    """A gateway with 2,000 members, each with a position. A device has both too."""
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    located_crowd(gateway, 2000)
    wait_until(lambda: gateway.metric("positions") == gateway.metric("members") == 2001, "the positions", 30)
    return gateway


def remains(broker):
    held = broker.retained(CLAIMS) | broker.retained(POSITIONS)
    return [message for topic, message in held.items() if not topic.endswith("/van12")]


def assert_only_the_device_is_left(broker):
    assert list(broker.retained(CLAIMS)) == ["live/lobby/presence/van12"]
    assert list(broker.retained(POSITIONS)) == ["live/lobby/location/van12"]


@pytest.mark.slow
def test_the_next_gateway_sweeps_2000_claims_and_positions(broker, crowded, start_gateway):
    crowded.kill()
    assert len(remains(broker)) >= 1900 + 2000, "only the first hundred members have wills"

    with within(20, "the next gateway has swept"):
        successor = start_gateway()
        assert (successor.metric("members"), successor.metric("positions")) == (1, 1)
        wait_until(lambda: successor.metric("mqtt_published_total") >= 3900, "the sweep", 20)

    wait_until(lambda: not remains(broker), "the last deletions")
    assert_only_the_device_is_left(broker)


@pytest.mark.slow
@pytest.mark.timeout(200)
def test_with_no_gateway_2000_claims_and_positions_expire_within_two_minutes(broker, crowded):
    with within(120, "all have expired"):
        crowded.kill()
        started = time.monotonic()
        longest = max(message.expiry for message in remains(broker))
        # The broker says nothing when a message expires, and a look costs a replay.
        time.sleep(started + longest - time.monotonic())
        wait_until(lambda: not remains(broker), "the last to expire")

    assert_only_the_device_is_left(broker)

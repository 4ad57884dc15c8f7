"""Subscribers are told how many they are."""

import pytest

COUNTS = {"pusher": {"subscription_counts": True}}
COUNT = "pusher_internal:subscription_count"


def test_sockets_are_counted_across_gateways(start_gateway):
    first, second = start_gateway(COUNTS), start_gateway(COUNTS)
    ana = first.pusher_app("news")
    assert ana.expect(COUNT, channel="news").frame["data"] == '{"subscription_count":1}'
    ben = second.pusher_app("news")
    for app in (ana, ben):
        app.expect(COUNT, {"subscription_count": 2})
    second.kill()
    ana.expect(COUNT, {"subscription_count": 1})


def test_nothing_is_told_on_presence_or_unless_asked_for(start_gateway):
    member = start_gateway(COUNTS).pusher_app()
    member.join("ana")
    assert [event for event in member.rest() if event.channel == "presence-chat"] == []
    assert start_gateway().pusher_app("news").rest() == []


@pytest.mark.slow
def test_a_crowd_is_told_only_the_latest_number(start_gateway):
    gateway = start_gateway(COUNTS)
    first, *_ = [gateway.pusher_app("news") for _ in range(104)]
    first.expect(COUNT, {"subscription_count": 104}, timeout=10)
    told = [event.data["subscription_count"] for event in first.rest() if event.channel == "news"]
    assert told == list(range(1, 102))

"""Cache channels give each new subscriber their last event."""

import pytest

from harness import wait_until

RECORD = "live/_doors/pusher/cache-x/cache"
MISS = "pusher:cache_miss"


def replayed(gateway, channel="cache-x"):
    return [(event.name, event.frame["data"]) for event in gateway.pusher_app(channel).rest()]


@pytest.mark.parametrize("channel", ["cache-x", "private-cache-x", "presence-cache-x"])
def test_a_miss_and_then_the_last_event_follow_the_acknowledgement(start_gateway, channel):
    first, second = start_gateway(), start_gateway()
    member = {"user_id": "ana"} if channel.startswith("presence-") else None
    early, late = first.pusher_app(), second.pusher_app()
    early.subscribe(channel, member)
    assert early.expect(MISS, channel=channel).frame["data"] == "{}"
    for price in "12":
        first.pusher_server().trigger(channel, "price", price, late.socket_id)
    second.settle()

    late.send(
        "pusher:subscribe", {"channel": channel, **first.pusher_server().authenticate(channel, late.socket_id, member)}
    )
    assert late.inbox.next().name == "pusher_internal:subscription_succeeded"
    assert [(event.name, event.data) for event in late.rest()] == [("price", 2)]


@pytest.mark.parametrize("data", [' {"é": 1.50}\n', "", "\x01" * 65536], ids=["json", "empty", "largest"])
def test_an_event_from_mqtt_survives_a_crash_byte_for_byte(gateway, watcher, data):
    watcher.publish("live/_doors/pusher/cache-x/event/App\\Events%2FPrice", data)
    assert 1790 < watcher.expect(RECORD, "App\\Events/Price\n" + data).expiry <= 1800
    gateway.kill()
    gateway.start()
    assert replayed(gateway) == [("App\\Events/Price", data)]


def test_the_broker_ends_with_the_last_of_a_burst(broker, start_gateway, watcher):
    first, second = start_gateway(), start_gateway()
    for number in range(200):
        watcher.client.publish("live/_doors/pusher/cache-x/event/n", str(number), 1)
    watcher.expect(RECORD, "n\n199")
    assert replayed(first) == replayed(second) == [("n", "199")]
    assert broker.retained(RECORD)[RECORD].text == "n\n199"


def test_a_subscriber_who_comes_before_the_state_is_loaded_gets_no_false_miss(broker, gateway, watcher):
    gateway.pusher_server().trigger("cache-x", "price", "1")
    watcher.expect(RECORD)
    gateway.stop()
    broker.pause()
    app = gateway.start(ready=False).pusher_app("cache-x", "cache-y")
    broker.resume()
    app.expect("price", 1)
    app.expect(MISS, channel="cache-y")
    assert app.rest() == []


def test_a_client_event_is_not_cached(gateway, watcher):
    gateway.pusher_app("private-cache-x").send("client-typing", {}, "private-cache-x")
    watcher.expect("live/_doors/pusher/private-cache-x/event/client-typing")
    assert replayed(gateway, "private-cache-x") == [(MISS, "{}")]


def test_a_like_is_cached_if_its_channel_is(broker, start_gateway, watcher):
    gateway = start_gateway({"rooms": {"lobby": {"pusher": {"likes": "cache-x"}}}})
    broker.publish("live/lobby/like/van12")
    watcher.expect(RECORD)
    assert replayed(gateway) == [("like", '{"uuid":"van12"}')]


def test_mqtt_may_set_and_clear_the_record_but_not_spoil_it(gateway, watcher):
    watcher.publish(RECORD, "price\n1", retain=True)
    watcher.publish(RECORD, "pusher:error\n1", retain=True)
    gateway.expect_log("ignored the cache of cache-x")
    assert replayed(gateway) == [("price", "1")]
    watcher.publish(RECORD, "", retain=True)
    gateway.settle()
    assert replayed(gateway) == [(MISS, "{}")]


def test_the_oldest_event_makes_room(broker, start_gateway, watcher):
    gateway = start_gateway({"pusher": {"cached_channels": 2}})
    for channel in ("cache-x", "cache-y", "cache-z"):
        gateway.pusher_server().trigger(channel, "price", "1")
        watcher.expect(f"live/_doors/pusher/{channel}/cache")
    wait_until(lambda: not broker.retained(RECORD), "the oldest record to go")
    assert gateway.metric("pusher_cached_events") == 2
    assert replayed(gateway) == [(MISS, "{}")]


@pytest.mark.parametrize("limit", [{"cached_channels": 1}, {"cache_size": 1500}])
def test_a_reload_changes_the_limits(gateway, limit):
    gateway.reload({"pusher": limit})
    for channel in ("cache-x", "cache-y"):
        gateway.pusher_server().trigger(channel, "price", "1" * 1000)
    gateway.settle()
    assert gateway.metric("pusher_cached_events") == 1

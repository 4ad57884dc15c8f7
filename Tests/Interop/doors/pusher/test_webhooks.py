"""Webhooks, each validated by the official server SDK."""

import base64
import subprocess

import pytest

from harness import GANGWAY, Gateway, wait_until
from harness.faults import leader_of
from harness.webhooks import WebhookReceiver


@pytest.fixture
def receiver(scope):
    return WebhookReceiver(scope)


def hooks(*receivers):
    return {"pusher": {"webhooks": list(receivers)}}


def only(receiver, *events, **options):
    return {"url": receiver.url, "events": list(events), **options}


def occupied(channel):
    return {"name": "channel_occupied", "channel": channel}


def rest(receiver, gateway):
    app = gateway.pusher_app()
    return receiver.events.rest(lambda fence: app.send("pusher:subscribe", {"channel": fence}))


def leader_first(*gateways):
    wait_until(lambda: all(gateway.metric("gateways") == len(gateways) for gateway in gateways), "all to meet")
    wait_until(lambda: sum(gateway.metric("leader") for gateway in gateways) == 1, "one leader")
    return sorted(gateways, key=lambda gateway: -gateway.metric("leader"))


def test_two_gateways_tell_each_arrival_and_departure_once(start_gateway, receiver):
    config = hooks({"url": receiver.url, "channel_prefix": "presence-"})
    leader, other = leader_first(start_gateway(config), start_gateway(config))
    ana, again = other.pusher_app(), leader.pusher_app()
    ana.join("ana", "presence-a")
    again.join("ana", "presence-a")
    member = {"channel": "presence-a", "user_id": "ana"}
    receiver.events.take((occupied("presence-a")).__eq__, "channel_occupied")
    assert receiver.next(1) == [{"name": "member_added", **member}]

    reloading = other.pusher_app()
    reloading.join("ben", "presence-b")
    receiver.next(2)
    reloading.drop()
    wait_until(lambda: not leader.pusher_server().users_info("presence-b")["users"], "ben to leave")
    leader.pusher_app().join("ben", "presence-b")

    ana.drop()
    again.close()
    assert sorted(receiver.next(2), key=len) == [
        {"name": "channel_vacated", "channel": "presence-a"},
        {"name": "member_removed", **member},
    ]


def test_client_events_are_told_whether_or_not_they_are_signals(start_gateway, broker, receiver):
    config = hooks(only(receiver, "client_event"))
    _, other = leader_first(start_gateway(config), start_gateway(config))
    app = other.pusher_app("private-a")
    app.join("ana")
    other.pusher_server().trigger("private-a", "client-of-the-backend", {})
    other.pusher_server().trigger("private-a", "shipped", {}, app.socket_id)
    broker.publish("live/lobby/reaction/van12", "🎉")
    app.expect("client-reaction")
    app.send("client-typing", {"a": 1}, "private-a")
    app.send("client-reaction", {"emoji": "🎉"}, "presence-chat")
    sent = {"name": "client_event", "socket_id": app.socket_id}
    assert receiver.next(2) == [
        {**sent, "channel": "private-a", "event": "client-typing", "data": '{"a":1}'},
        {**sent, "channel": "presence-chat", "event": "client-reaction", "data": '{"emoji":"🎉"}', "user_id": "ana"},
    ]


def test_misses_on_two_gateways_are_one_webhook(start_gateway, receiver):
    config = hooks(only(receiver, "cache_miss"))
    leader, other = leader_first(start_gateway(config), start_gateway(config))
    other.pusher_server().trigger("cache-full", "price", "1")
    for gateway in (other, leader, other):
        gateway.pusher_app("cache-empty", "cache-full").expect("pusher:cache_miss", channel="cache-empty")
    other.pusher_app("cache-last")
    assert receiver.next(2) == [{"name": "cache_miss", "channel": name} for name in ("cache-empty", "cache-last")]


def test_the_subscription_count_is_the_sum_over_gateways(start_gateway, receiver):
    config = hooks(only(receiver, "subscription_count"))
    for gateway in leader_first(start_gateway(config), start_gateway(config)):
        gateway.pusher_app("orders")
    wanted = {"name": "subscription_count", "channel": "orders", "subscription_count": 2}
    receiver.events.take(wanted.__eq__, "a count of two")


def test_a_new_leader_repeats_nothing_and_tells_what_went_with_the_old(broker, start_gateway, receiver):
    config = hooks(only(receiver, "channel_occupied", "channel_vacated"))
    leader, other = leader_first(start_gateway(config), start_gateway(config))
    other.pusher_app("stays")
    assert receiver.next(1) == [occupied("stays")]
    leader.pusher_app("goes")
    assert receiver.next(1) == [occupied("goes")]
    wait_until(lambda: other.pusher_server().channel_info("goes")["occupied"], "the other to hear of it")
    leader.settle()
    wait_until(
        lambda: not broker.retained("live/_gateways/_tables/posts/#"),
        "the leader to record that its posts were answered",
    )
    leader.kill()
    assert receiver.events.next(timeout=10) == {"name": "channel_vacated", "channel": "goes"}
    assert rest(receiver, other) == []


def test_what_happened_without_the_broker_is_told_when_it_is_back(start_gateway, broker, receiver):
    gateway = start_gateway(hooks(only(receiver, "channel_occupied")))
    gateway.pusher_app("before")
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss the broker")
    gateway.pusher_app("during")
    broker.start()
    assert receiver.next(2) == [occupied("before"), occupied("during")]
    assert rest(receiver, gateway) == []


def test_webhooks_outlast_a_crash_and_the_next_gateway_tells_only_the_difference(start_gateway, broker, receiver):
    config = hooks(only(receiver, "member_added", "member_removed"))
    broker.publish("live/lobby/presence/before", "online", retain=True)
    gateway = leader_of(start_gateway(config))
    receiver.answering.clear()
    for user in ("stays", "goes"):
        broker.publish(f"live/lobby/presence/{user}", "online", retain=True)
    wait_until(lambda: len(broker.retained("live/_gateways/_tables/pusher-said/#")) == 3, "all to be on record")
    first = receiver.requests.next()
    gateway.kill()
    receiver.answering.set()
    receiver.next(1)
    broker.publish("live/lobby/presence/goes", "offline", retain=True)
    broker.publish("live/lobby/presence/comes", "online", retain=True)

    gateway = start_gateway(config)
    told = [receiver.events.next(timeout=30) for _ in range(4)]
    assert [(event["name"], event["user_id"]) for event in told] == [
        ("member_added", "stays"),
        ("member_added", "goes"),
        ("member_added", "comes"),
        ("member_removed", "goes"),
    ]
    assert receiver.requests.next().headers["webhook-id"] == first.headers["webhook-id"]

    assert gateway.stop() == 0
    gateway.configure({"pusher": {"webhooks": None}})
    gateway.start()
    wait_until(lambda: not broker.retained("live/_gateways/_tables/pusher-said/#"), "the table to be cleared", 30)


def test_a_filtered_batch_is_signed_as_it_is_sent(start_gateway, scope, receiver):
    everything = WebhookReceiver(scope)
    config = hooks(everything.url, only(receiver, "channel_occupied", channel_prefix="a", batch=True))
    app = start_gateway(config).pusher_app()
    for channel in ("a1", "b", "a2"):
        app.send("pusher:subscribe", {"channel": channel})
    request = receiver.requests.next()
    assert request.events == [occupied("a1"), occupied("a2")]
    assert request.headers["Content-Type"] == "application/json"
    assert [everything.requests.next().events for _ in range(3)] == [[occupied(name)] for name in ("a1", "b", "a2")]


def test_a_failed_webhook_is_repeated_in_order_and_its_url_is_not_logged(start_gateway, scope):
    receiver = WebhookReceiver(scope, 500)
    url = receiver.url.replace("//", "//ana:hush1@") + "/hush2?token=hush3"
    gateway = start_gateway(hooks({"url": url, "events": ["channel_occupied"]}))
    gateway.pusher_app("a", "b")
    assert receiver.next(2) == [occupied("a"), occupied("b")]
    request = receiver.requests.next()
    assert request.path == "/hooks/hush2?token=hush3"
    assert request.headers["Authorization"] == "Basic " + base64.b64encode(b"ana:hush1").decode()
    assert "it answered 500" in gateway.log
    assert "hush" not in gateway.log + gateway.admin("/metrics").text


def test_a_receiver_that_hangs_or_is_down_costs_only_its_own_events(start_gateway, scope, receiver):
    hung = WebhookReceiver(scope)
    hung.answering.clear()
    down = f"http://127.0.0.1:{scope.port()}"
    gateway = start_gateway(hooks(only(hung, "channel_occupied", queue=2), down, only(receiver, "channel_occupied")))
    gateway.pusher_app(*"abcde")
    assert receiver.next(5) == [occupied(channel) for channel in "abcde"]
    assert gateway.metric("pusher_webhook_events_total", receiver="1", outcome="overflowed") == 3
    assert gateway.metric("pusher_webhook_failures_total", receiver="2") >= 1
    assert "is full" in gateway.log
    hung.answering.set()
    assert hung.next(2) == [occupied("a"), occupied("e")]


def test_a_request_times_out_and_does_not_hold_up_a_stop(start_gateway, receiver):
    receiver.answering.clear()
    gateway = start_gateway(hooks(only(receiver, "channel_occupied", timeout="200ms")))
    gateway.pusher_app("a")
    assert receiver.requests.next().events == receiver.requests.next().events == [occupied("a")]
    assert gateway.stop() == 0
    assert "Timeout" in gateway.log
    assert "wait on the broker for the next leader" in gateway.log


@pytest.mark.slow
def test_a_stopping_gateway_does_not_sit_out_a_long_pause(start_gateway, scope):
    receiver = WebhookReceiver(scope, 500, 500, 500, 500)
    gateway = start_gateway(hooks(only(receiver, "channel_occupied")))
    gateway.pusher_app("a")
    gateway.expect_log("again in 8 s", timeout=20)
    assert gateway.stop() == 0
    assert receiver.next(1) == [occupied("a")]


def test_check_loads_a_receivers_ca(scope, broker):
    ca = scope.file("ca.pem", "no certificate\n")
    gateway = Gateway(broker, hooks({"url": "https://127.0.0.1:1/hooks", "ca": str(ca)}))
    result = subprocess.run([GANGWAY, "check", "-c", gateway.config_path], capture_output=True, text=True)
    assert result.returncode != 0
    assert str(ca) in result.stderr


def test_an_https_receiver_is_verified(start_gateway, scope, authority):
    trusted, unknown = (WebhookReceiver(scope, identity=authority.server()) for _ in range(2))
    gateway = start_gateway(hooks(only(trusted, "channel_occupied", ca=authority.cert), unknown.url))
    gateway.pusher_app("a")
    assert trusted.next(1) == [occupied("a")]
    wait_until(lambda: "certificate" in gateway.log, "the other to be refused")
    assert gateway.metric("pusher_webhook_events_total", receiver="2", outcome="delivered") == 0


def test_a_bad_receiver_is_named_without_its_url(broker):
    gateway = Gateway(broker, hooks({"url": "127.0.0.1/hush", "events": ["joined"]}))
    result = subprocess.run([GANGWAY, "check", "-c", gateway.config_path], capture_output=True, text=True)
    assert "'pusher.webhooks.url' is not an HTTP URL" in result.stderr
    assert "member_added" in result.stderr
    assert "hush" not in result.stdout + result.stderr

"""The rest of the HTTP API, driven by the official server SDK, and by hand where other SDKs differ from it."""

import hashlib
import hmac
import json
import time

import pytest
import requests
from pusher.errors import PusherBadAuth, PusherBadRequest, PusherBadStatus

from harness import PATIENCE, wait_until


def call(gateway, method, path, query=(), body="", prefix=""):
    """As Node's and PHP's SDKs do it: no `body_md5` without a body, and no prefix in the signature."""
    query = [*query, ("auth_key", "demo-key"), ("auth_timestamp", int(time.time())), ("auth_version", "1.0")]
    if body:
        query.append(("body_md5", hashlib.md5(body.encode()).hexdigest()))
    text = "&".join(f"{name}={value}" for name, value in sorted(query, key=lambda pair: pair[0]))
    signature = hmac.new(b"demo-secret", f"{method}\n{path}\n{text}".encode(), "sha256").hexdigest()
    url = f"{gateway.url}{prefix}{path}?{text}&auth_signature={signature}"
    return requests.request(method, url, data=body, timeout=PATIENCE)


def test_channels_and_users_are_answered_over_all_gateways(start_gateway):
    first, second = start_gateway(), start_gateway()
    for gateway, user in ((first, "ana"), (second, "ana"), (second, "ben")):
        app = gateway.pusher_app("a=b;c,d@e")
        app.join(user)
        app.join(user, "presence-other")
    server = first.pusher_server()
    wait_until(lambda: len(server.users_info("presence-other")["users"]) == 2, "the last member")
    assert server.channels_info() == {"channels": {"a=b;c,d@e": {}, "presence-chat": {}, "presence-other": {}}}
    assert server.channels_info("presence-c", ["user_count"]) == {"channels": {"presence-chat": {"user_count": 2}}}
    assert server.channels_info("none") == {"channels": {}}
    sockets = {"occupied": True, "subscription_count": 3}
    wait_until(lambda: server.channel_info("a=b;c,d@e", ["subscription_count"]) == sockets, "the other's count")
    assert server.channel_info("empty") == {"occupied": False}
    counts = {"occupied": True, "user_count": 2, "subscription_count": 3}
    wait_until(lambda: server.channel_info("presence-chat", ["user_count", "subscription_count"]) == counts, "counts")
    for channel in ("presence-chat", "presence-other"):
        assert server.users_info(channel) == {"users": [{"id": "ana"}, {"id": "ben"}]}


def test_a_cache_is_answered_by_any_gateway(start_gateway):
    first, second = start_gateway().pusher_server(), start_gateway().pusher_server()
    assert second.channel_info("cache-a", ["cache"]) == {"occupied": False, "cache": None}
    first.trigger("cache-a", "price", "12")
    wait_until(lambda: second.channel_info("cache-a", ["cache"])["cache"], "the cache")
    assert second.channel_info("cache-a", ["cache"])["cache"] == {"data": "12", "ttl": pytest.approx(1800, abs=30)}


def test_a_question_that_does_not_fit_is_refused(gateway):
    server = gateway.pusher_server()
    for cause, ask in {
        "filter_by_prefix": lambda: server.channels_info(attributes=["user_count"]),
        "no user_count": lambda: server.channel_info("a", ["user_count"]),
        "no cache": lambda: server.channel_info("a", ["cache"]),
        "no attribute 'size'": lambda: server.channel_info("a", ["size"]),
        "only a presence channel": lambda: server.users_info("a"),
    }.items():
        with pytest.raises(PusherBadRequest, match=cause):
            ask()
    assert call(gateway, "GET", "/apps/1/events").status_code == 405
    assert call(gateway, "GET", "/apps/1/channels/a/b").status_code == 404
    with pytest.raises(PusherBadAuth):
        gateway.pusher_server(secret="another").channels_info()
    with pytest.raises(PusherBadAuth):
        gateway.pusher_server(secret="another").terminate_user_connections("ana")


def test_nothing_is_answered_while_the_broker_is_away(broker, gateway):
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss the broker")
    server = gateway.pusher_server()
    for ask in (server.channel_info, server.channels_info, server.users_info, server.terminate_user_connections):
        with pytest.raises(PusherBadStatus, match="503"):
            ask("presence-chat")


def test_a_batch_keeps_its_order_and_is_refused_whole(gateway):
    app, server = gateway.pusher_app("a", "b"), gateway.pusher_server()
    batch = [
        {"channel": "a", "name": "first", "data": {}, "info": "subscription_count,user_count"},
        {"channel": "a", "name": "skipped", "data": {}, "socket_id": app.socket_id},
        {"channel": "b", "name": "second", "data": "2"},
    ]
    with pytest.raises(PusherBadRequest, match=r"batch\[3\].*reserved"):
        server.trigger_batch([*batch, {"channel": "a", "name": "pusher:error", "data": ""}])
    with pytest.raises(PusherBadRequest, match="up to 10"):
        server.trigger_batch(batch * 4)
    assert server.trigger_batch(batch) == {"batch": [{"subscription_count": 1}, {}, {}]}
    assert server.trigger_batch(batch[2:]) == server.trigger_batch([]) == {}
    assert [event.name for event in app.rest()] == ["first", "second", "second"]


def test_a_trigger_answers_info_and_takes_its_parameters_from_the_query_too(gateway):
    app = gateway.pusher_app("a")
    app.join("ana")
    query = [("channels[]", "presence-chat"), ("channels[]", "a"), ("info", "user_count")]
    answer = call(gateway, "POST", "/apps/1/events", query, json.dumps({"name": "shipped", "data": "1"}))
    assert answer.json() == {"channels": {"presence-chat": {"user_count": 1}, "a": {}}}
    assert [event.channel for event in app.rest()] == ["presence-chat", "a"]


def test_a_get_may_be_signed_with_or_without_the_digest_of_its_empty_body(gateway):
    for query in ([], [("body_md5", hashlib.md5(b"").hexdigest())]):
        assert call(gateway, "GET", "/apps/1/channels", query).json() == {"channels": {}}


def test_the_path_prefix_may_be_left_out_of_the_signature(start_gateway):
    gateway = start_gateway({"pusher": {"path_prefix": "/ws"}})
    app = gateway.pusher_app("a")
    body = r'{"name":"a\/b","data":"\ud83c\udf89","channels":["a"],"socket_id":null}'
    for prefix, path in (("/ws", "/apps/1/events"), ("", "/ws/apps/1/events"), ("", "/apps/1/events")):
        answer = call(gateway, "POST", path, body=body, prefix=prefix)
        assert (answer.status_code, answer.json()) == (200, {})
        app.expect("a/b", "🎉")
    assert call(gateway, "POST", "/apps/1/events", body=body, prefix="/other").status_code == 404


def test_a_user_is_terminated_on_another_gateway_by_either_route(start_gateway):
    first, second = start_gateway(), start_gateway()
    server = second.pusher_server()
    apps = {user: first.pusher_app() for user in ("ana", "bé n", "cy")}
    for user, app in apps.items():
        data = json.dumps({"id": user})
        signature = hmac.new(b"demo-secret", f"{app.socket_id}::user::{data}".encode(), "sha256").hexdigest()
        app.send("pusher:signin", {"auth": f"demo-key:{signature}", "user_data": data})
        app.expect("pusher:signin_success")
    assert server.terminate_user_connections("ana") == {}
    assert call(second, "POST", "/apps/1/users/bé n/terminate_connections", body="{}").json() == {}
    assert apps["ana"].expect_close() == apps["bé n"].expect_close() == 4009
    apps["cy"].subscribe("#server-to-user-cy")
    server.send_to_user("cy", "hello", {})
    apps["cy"].expect("hello")
    assert server.channels_info() == {"channels": {}}

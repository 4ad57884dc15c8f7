"""Outputs that post to a URL."""

import base64
import threading
import time
from signal import SIGTERM

import pytest

from harness import wait_until
from harness.backend import Backend
from harness.faults import leader_of

KEY = bytes(range(200, 232))
BINARY_SECRET = "whsec_" + base64.b64encode(KEY).decode()


def likes_to(url, **keys):
    return {"url": url, "signals": "like", "payload": "{user}"} | keys


def like(broker, *users):
    for user in users:
        broker.publish(f"live/lobby/like/{user}")


def test_a_post_is_signed_and_its_retry_has_the_same_id(scope, broker, start_gateway):
    backend, plain, unsigned = Backend(scope, 503), Backend(scope), Backend(scope)
    url = backend.url.replace("//", "//ops:hunter2@") + "?key=sesame"
    outputs = [{"url": url, "secret": BINARY_SECRET}, {"url": plain.url, "secret": "s3cret"}, likes_to(unsigned.url)]
    gateway = start_gateway({"outputs": outputs, "log": {"level": "debug"}})
    like(broker, "ana", "bo")

    posts = refused, again, second = [backend.posts.next() for _ in range(3)]
    assert [post.json["user"] for post in posts if post.is_signed_with(KEY)] == ["ana", "ana", "bo"]
    assert refused.headers["webhook-id"] == again.headers["webhook-id"] != second.headers["webhook-id"]
    assert refused.headers["webhook-timestamp"] < again.headers["webhook-timestamp"]
    assert (again.path, again.headers["Content-Type"]) == ("/hooks?key=sesame", "application/json")
    assert again.headers["Authorization"] == "Basic " + base64.b64encode(b"ops:hunter2").decode()
    assert abs(int(again.headers["webhook-timestamp"]) - time.time()) < 300

    assert plain.posts.next().is_signed_with(b"s3cret")
    post = unsigned.posts.next()
    assert (post.text, post.headers["Content-Type"]) == ("ana", "text/plain; charset=utf-8")
    assert "webhook-signature" not in post.headers
    assert gateway.log_lines("it answered 503") and gateway.metric("output_failures_total", output="1") == 1
    assert not any(word in gateway.log + gateway.admin("/metrics").text for word in ("hunter2", "sesame", "/hooks"))


def test_a_post_is_signed_with_each_secret_that_is_listed(scope, broker, start_gateway):
    backend = Backend(scope)
    gateway = start_gateway({"outputs": [likes_to(backend.url, secret=[BINARY_SECRET, "s3cret"])]})
    like(broker, "ana")
    post = backend.posts.next()
    assert (post.is_signed_with(KEY), post.is_signed_with(b"s3cret")) == (True, True)

    gateway.reload({"outputs": [likes_to(backend.url, secret=[BINARY_SECRET])]})
    like(broker, "bo")
    post = backend.posts.next()
    assert (post.is_signed_with(KEY), post.is_signed_with(b"s3cret")) == (True, False)


def test_a_stuck_url_loses_only_its_own_oldest(scope, broker, start_gateway):
    stuck, healthy = Backend(scope), Backend(scope)
    stuck.answering.clear()
    nobody = f"http://127.0.0.1:{scope.port()}/"
    gateway = start_gateway({"outputs": [likes_to(stuck.url, queue=2), likes_to(nobody), likes_to(healthy.url)]})
    like(broker, *"abcde")
    assert healthy.next(5) == list("abcde")
    assert gateway.metric("output_events_total", output="1", outcome="overflowed") == 3
    assert gateway.metric("output_queue", output="2") == 5
    stuck.answering.set()
    wait_until(lambda: gateway.metric("output_queue", output="1") == 0, "the queue to empty")
    like(broker, "f")
    assert stuck.next(3) == list("aef")


def test_only_a_trusted_certificate_is_posted_to(scope, broker, start_gateway, authority):
    backend = Backend(scope, identity=authority.server("127.0.0.1"))
    outputs = [likes_to(backend.url, payload="untrusting"), likes_to(backend.url, ca=authority.cert)]
    gateway = start_gateway({"outputs": outputs})
    like(broker, "ana", "bo")
    wait_until(lambda: gateway.metric("output_failures_total", output="1") > 0, "the refusal")
    assert backend.next(2) == ["ana", "bo"]


def test_queued_posts_outlast_a_reload_and_are_sent_before_the_exit(scope, broker, start_gateway):
    kept, changed, removed = backends = [Backend(scope) for _ in range(3)]
    for backend in backends:
        backend.answering.clear()
    gateway = start_gateway({"outputs": [likes_to(removed.url), likes_to(kept.url), likes_to(changed.url)]})
    app = gateway.pusher_app()
    like(broker, *"abc")
    gateway.settle()
    gateway.reload({"outputs": [likes_to(kept.url), likes_to(changed.url, payload="{user}!")]})
    like(broker, "d")
    gateway.settle()
    assert gateway.metric("output_queue", output="1") == 4 and gateway.metric("output_queue") == 8
    assert gateway.log_lines("gave up on 3 events that waited for output 1")
    assert gateway.metric("posts_orphaned_total") == 3

    gateway.signal(SIGTERM)
    app.expect_close()
    for backend in backends:
        backend.answering.set()
    assert gateway.wait() == 0
    assert (kept.next(4), changed.next(4)) == (list("abcd"), [*"abc", "d!"])


@pytest.mark.slow
def test_a_stopping_gateway_does_not_sit_out_a_long_pause(scope, broker, start_gateway):
    backend = Backend(scope, 500, 500, 500, 500)
    gateway = start_gateway({"outputs": [likes_to(backend.url)]})
    like(broker, "ana")
    backend.next(4)
    wait_until(lambda: gateway.log_lines("again in 8 s"), "the long pause")
    assert gateway.stop() == 0
    assert backend.next(1) == ["ana"] and not gateway.log_lines("wait on the broker")


@pytest.mark.slow
def test_a_restart_posts_nothing_that_has_not_changed(scope, broker, start_gateway):
    backend = Backend(scope)
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    rule = {"url": backend.url, "signals": ["presence", "location", "zone", "stats"]}
    stats = broker.watch("live/lobby/stats")
    rooms = {"lobby": {"zones": {"depot": {"lat": 1, "lon": 2, "radius": 80}}}}
    gateway = start_gateway({"rooms": rooms, "outputs": [rule]})
    assert backend.posts.next().json["reason"] == "first"
    gateway.restart()
    stats.rest()
    stats.inbox.take(lambda message: message.payload, "the new leader's first second")
    broker.publish("live/lobby/location/van12", "", retain=True)
    ending = backend.posts.next().json
    assert ending.pop("event_id") and ending.pop("time")
    assert ending == {"signal": "location", "room": "lobby", "user": "van12", "ended": True}
    assert backend.posts.next().json["reason"] == "ended"


def test_a_handover_loses_and_repeats_no_post(scope, broker, start_gateway):
    backend, counter = Backend(scope), Backend(scope)
    broker.publish("live/lobby/presence/parked", "online", retain=True)
    outputs = [
        likes_to(backend.url, signals=["like", "presence"]),
        {"url": counter.url, "signals": "stats", "payload": "{likes}"},
    ]
    first, second = (start_gateway({"outputs": outputs}) for _ in range(2))
    assert leader_of(first, second) is first
    device, sent, is_over = broker.watch(), [], threading.Event()

    def send():
        while not is_over.wait(0.02):
            sent.append(str(len(sent)))
            device.publish(f"live/lobby/like/{sent[-1]}")

    sender = threading.Thread(target=send)
    sender.start()
    try:
        posted = backend.next(5)
        assert first.stop() == 0
        wait_until(lambda: second.metric("output_events_total", output="1") > 0, "the new leader's posts")
    finally:
        is_over.set()
        sender.join()

    assert sorted(posted + backend.next(len(sent) - 5)) == sorted(sent)
    like(broker, "last")
    assert backend.next(1) == ["last"]
    counted = 0
    while counted < len(sent) + 1:
        counted += int(counter.posts.next().text)
    assert (counted, counter.next(1)) == (len(sent) + 1, ["0"])

"""Posts that wait on the broker."""

import re
import subprocess
import time
from pathlib import Path
from signal import SIGTERM

import yaml

from harness import Broker, wait_until
from harness.backend import Backend
from harness.faults import leader_of
from harness.flood import flood
from harness.recorder import Recorder

ALERTS = Path(__file__).parents[3] / "docs/examples/production/alerts.yml"
ROWS = "live/_gateways/_tables/posts/#"


def likes_to(url, **keys):
    return {"outputs": [{"url": url, "signals": "like"} | keys]}


def like(broker, *users):
    flood(broker.port, [(f"live/lobby/like/{user}", "") for user in users])


def users(backend, count):
    return [backend.posts.next(timeout=30).json["user"] for _ in range(count)]


def await_queue(gateway, count):
    wait_until(lambda: gateway.metric("output_queue") == count, f"{count} events to wait")


def test_posts_outlast_a_crash_in_order_and_their_rows_hold_no_secret(scope, broker, start_gateway):
    backend = Backend(scope)
    backend.answering.clear()
    config = likes_to(backend.url.replace("//", "//ops:hunter2@") + "?key=sesame", secret="s3cret")
    gateway = leader_of(start_gateway(config))
    sent = [f"u{number}" for number in range(700)]
    like(broker, *sent)
    await_queue(gateway, len(sent))
    first = backend.posts.next()
    gateway.settle()
    gateway.kill()

    stored = "".join(topic + row.text for topic, row in broker.retained("live/_gateways/_tables/#").items())
    assert "u699" in stored
    assert not any(word in stored for word in ("hunter2", "sesame", "s3cret", "127.0.0.1", "hooks"))

    backend.answering.set()
    start_gateway(config)
    again = backend.posts.next(timeout=30)
    assert (again.headers["webhook-id"], again.text) == (first.headers["webhook-id"], first.text)
    assert again.json["event_id"] and again.json["time"]
    assert users(backend, len(sent) - 1) == sent[1:]
    wait_until(lambda: not broker.retained(ROWS), "the rows to be struck")


def test_a_stopping_leader_awaits_its_answer_so_that_the_next_repeats_nothing(scope, broker, start_gateway):
    backend = Backend(scope)
    backend.answering.clear()
    first, second = (start_gateway(likes_to(backend.url)) for _ in range(2))
    assert leader_of(first, second) is first
    like(broker, *"abc")
    assert users(backend, 1) == ["a"]
    first.signal(SIGTERM)
    first.expect_log("closing sockets")
    time.sleep(1)
    backend.answering.set()
    assert first.wait() == 0
    like(broker, "last")
    assert users(backend, 3) == ["b", "c", "last"]


def test_the_last_gateway_posts_that_its_own_apps_have_gone(scope, broker, start_gateway):
    backend = Backend(scope)
    gateway = leader_of(start_gateway({"outputs": [{"url": backend.url, "signals": "presence", "payload": "{event}"}]}))
    gateway.pusher_app().join("ana")
    assert backend.next(1) == ["online"]
    assert gateway.stop() == 0
    assert backend.next(1) == ["offline"] and not broker.retained(ROWS)


def test_a_bad_post_is_reported_and_410_stops_the_output_until_a_reload(scope, broker, start_gateway):
    backend = Backend(scope, 400, 422, 413, 410)
    gateway, errors = start_gateway(likes_to(backend.url)), broker.watch("live/_errors")
    like(broker, "bad", "good")
    assert users(backend, 4) == ["bad", "bad", "bad", "good"]
    assert errors.inbox.next().json["reason"] == "output 1 gave up on an event from 'lobby/bad': it answered 413"
    wait_until(lambda: gateway.metric("output_stopped"), "the stop")
    assert (gateway.metric("output_events_total", outcome="rejected"), gateway.metric("output_queue")) == (1, 1)
    gateway.reload()
    assert users(backend, 1) == ["good"]
    await_queue(gateway, 0)


def test_retry_after_sets_the_pause(scope, broker, start_gateway):
    gateway = start_gateway(likes_to(Backend(scope, 429, retry_after="120").url))
    like(broker, "ana")
    gateway.expect_log("again in 120 s: it answered 429")


def test_a_device_that_flaps_does_not_cost_another_its_event(scope, broker, start_gateway):
    config = {"url": f"http://127.0.0.1:{scope.port()}/", "signals": "presence", "batch": 1000}
    gateway = leader_of(start_gateway({"outputs": [config]}))
    flaps = [("live/lobby/presence/flap", state) for state in ("online", "offline")] * 3000
    van = [("live/lobby/presence/van", state) for state in ("online", "offline")]
    for messages in (flaps, van, flaps):
        flood(broker.port, messages)
    wait_until(lambda: gateway.metric("output_events_total", outcome="overflowed") == 2002, "the overflow", 60)
    assert gateway.metric("output_queue_percent") == 100
    wait_until(lambda: len(broker.retained(ROWS)) < 1000, "the rows to be merged", 30)

    backend = Backend(scope)
    gateway.reload({"outputs": [config | {"url": backend.url}]})
    events = []
    while len(events) < 10_000:
        events += backend.posts.next().json
    assert [event["online"] for event in events if event["user"] == "van"] == [True, False]


def test_positions_come_in_batches_and_in_order(scope, broker, start_gateway):
    backend = Backend(scope)
    leader_of(start_gateway({"outputs": [{"url": backend.url, "signals": "location", "batch": 500}]}))
    flood(broker.port, [(f"live/lobby/location/van{number % 50}", f"1,{number / 100}") for number in range(5000)])
    batches = []
    while sum(map(len, batches)) < 5000:
        batches.append(backend.posts.next().json)
    events = [event for batch in batches for event in batch]
    assert [event["lon"] for event in events] == [number / 100 for number in range(5000)]
    assert len({event["event_id"] for event in events}) == 5000 and max(map(len, batches)) == 500


def test_events_for_another_broker_outlast_its_absence_and_a_crash(scope, broker, start_gateway):
    vendor = Broker(scope, f"persistence true\npersistence_location {scope.path('')}/").start()
    listen = ["mosquitto_sub", *vendor.address, "-c", "-i", "lamp", "-q", "1", "-t", "lamp"]
    subprocess.run([*listen, "-E"], check=True, timeout=10)
    vendor.stop()
    rule = {"broker": "acme", "topic": "lamp", "signals": "like", "payload": "{user}"}
    config = {"brokers": {"acme": {"url": vendor.url}}, "outputs": [rule]}
    gateway = leader_of(start_gateway(config))
    sent = [f"u{number}" for number in range(300)]
    like(broker, *sent)
    await_queue(gateway, len(sent))
    gateway.settle()
    gateway.kill()

    vendor.start()
    start_gateway(config)
    assert subprocess.check_output([*listen, "-C", str(len(sent))], text=True, timeout=30).split() == sent
    wait_until(lambda: not broker.retained(ROWS), "the rows to be struck")


def test_the_alerts_name_real_metrics_and_fire_before_a_loss(scope, start_gateway):
    url = f"http://127.0.0.1:{scope.port()}/"
    tracks = {"path": str(scope.directory / "tracks")}
    gateway = start_gateway(
        likes_to(url) | {"pusher": {"webhooks": [url]}, "tracks": tracks, "rooms": {"lobby": {"tracks": "1d"}}}
    )
    metrics = gateway.admin("/metrics").text + Recorder(gateway).start().get("/metrics")
    assert set(re.findall(r"gangway_\w+", ALERTS.read_text())) <= set(re.findall(r"# TYPE (\w+)", metrics))

    def firing(name, minute, *outputs):
        alerts = [{"exp_labels": {"output": output}} for output in outputs]
        return {"alertname": name, "eval_time": f"{minute}m", "exp_alerts": alerts}

    series = {
        'oldest_seconds{output="1"}': "0+60x10",
        'retry_seconds{output="1"}': "86400x10",
        'oldest_seconds{output="2"}': "0+60x10",
        'retry_seconds{output="2"}': "300x10",
        'queue_percent{output="1"}': "0+10x10",
    }
    case = {
        "interval": "1m",
        "input_series": [{"series": f"gangway_output_{name}", "values": values} for name, values in series.items()],
        "alert_rule_test": [
            firing("GangwayPostsAreLate", 2),
            firing("GangwayPostsAreLate", 3, "2"),
            firing("GangwayPostsAreLate", 6, "1", "2"),
            firing("GangwayQueueIsFilling", 5),
            firing("GangwayQueueIsFilling", 6, "1"),
        ],
    }
    cases = scope.file("cases.yml", yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [case]}))
    subprocess.run(["promtool", "test", "rules", cases], check=True, timeout=30)

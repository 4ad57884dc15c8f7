"""A message that the broker or libmosquitto will not take costs that message, and the log says why.

The libraries differ in what they tolerate. `make test-newer-library` runs these on the stricter one.
"""

import socket

import pytest

from harness import PATIENCE, Broker, Gateway, wait_until

CHANNEL = "private-orders"
EVENTS = f"live/_doors/pusher/{CHANNEL}/event/#"


def test_events_of_every_size_around_max_packet_size_are_sent_or_refused(scope):
    broker = Broker(scope, "max_packet_size 2000").start()
    gateway = Gateway(broker).start()
    watcher, app = broker.watch(EVENTS), gateway.pusher_app(CHANNEL)
    sizes = range(1820, 1960)

    for size in sizes:
        app.send("client-note", "x" * size, CHANNEL)
    app.send("client-last", "small", CHANNEL)

    watcher.expect(f"live/_doors/pusher/{CHANNEL}/event/client-last")
    sent, refusals = watcher.rest(), app.rest()
    assert sent and refusals and len(sent) + len(refusals) == len(sizes)
    assert all(event.name == "pusher:error" and "max_packet_size" in event.data["message"] for event in refusals)
    assert gateway.metric("mqtt_connects_total") == 1


def test_a_trigger_over_max_packet_size_is_told_so(scope):
    gateway = Gateway(Broker(scope, "max_packet_size 2000").start()).start()
    app, server = gateway.pusher_app("orders"), gateway.pusher_server()

    with pytest.raises(Exception, match="max_packet_size"):
        server.trigger("orders", "large", "x" * 3000)
    server.trigger("orders", "small", "x")

    assert [event.name for event in app.rest()] == ["small"]


def test_an_output_over_max_packet_size_is_dropped_and_named(scope):
    broker = Broker(scope, "max_packet_size 400").start()
    outputs = [{"room": "lobby", "topic": "mirror/" + "x" * size, "format": "pusher"} for size in range(280, 400)]
    gateway = Gateway(broker, {"outputs": outputs}).start()
    watcher = broker.watch("mirror/#", "live/_status")
    watcher.expect("live/_status", "online")

    broker.publish("live/lobby/like/van12")

    watcher.expect("mirror/+")
    gateway.expect_log("dropped a message on mirror/")
    gateway.settle()
    assert 1 + len(watcher.rest("mirror/#")) + gateway.metric("mqtt_unsent_total", reason="rejected") == len(outputs)
    assert gateway.metric("mqtt_connects_total") == 1


def test_an_event_over_message_size_limit_is_dropped_and_named_and_the_rest_go_on(scope):
    broker = Broker(scope, "message_size_limit 2000").start()
    gateway = Gateway(broker).start()
    watcher, app = broker.watch(EVENTS), gateway.pusher_app(CHANNEL)

    for number in range(3):
        app.send("client-large", str(number) * 5000, CHANNEL)
    app.send("client-small", "x", CHANNEL)

    watcher.expect(f"live/_doors/pusher/{CHANNEL}/event/client-small")
    gateway.expect_log("dropped a message on .*client-large: .*(packet too large|twice.*message_size_limit)")
    wait_until(lambda: gateway.metric("mqtt_unsent_total", reason="rejected") == 3, "all three to be dropped")
    gateway.wait_until_ready()
    assert gateway.metric("mqtt_connects_total") <= 3


def test_a_member_over_message_size_limit_does_not_end_run_after_run(scope):
    broker = Broker(scope, "message_size_limit 600").start()
    gateway = Gateway(broker).start()
    app = gateway.pusher_app()
    member = {"user_id": "ana", "user_info": {"story": "x" * 800}}
    signed = gateway.pusher_server().authenticate("presence-chat", app.socket_id, member)

    app.send("pusher:subscribe", {"channel": "presence-chat", **signed})

    gateway.expect_log("dropped a message on .*presence/ana.*(packet too large|twice.*message_size_limit)")
    gateway.wait_until_ready()
    assert list(gateway.pusher_app().join("ben")) == ["ben"]
    assert gateway.metric("mqtt_connects_total") <= 3


def retain_with_payload_format_2(broker, topic):
    """Whether the broker took it. No client library would send it."""

    def packet(kind, body):
        return bytes([kind, len(body)]) + body

    connect = packet(0x10, b"\0\4MQTT\5\2\0\x3c\0\0\0")
    publish = packet(0x33, len(topic).to_bytes(2) + topic.encode() + b"\0\1" + b"\2\1\2" + b"online")
    with socket.create_connection(("127.0.0.1", broker.port), PATIENCE) as device:
        for data in (connect, publish):
            device.sendall(data)
            answer = device.recv(256)
    return answer[:1] == b"\x40"


def test_a_retained_message_with_an_invalid_property_is_read_or_explained(broker):
    topic = "live/lobby/presence/van12"
    if not retain_with_payload_format_2(broker, topic):
        pytest.skip("this broker checks the property itself")

    gateway = Gateway(broker).start(ready=False)

    wait_until(lambda: gateway.ready or gateway.log_lines(" error "), "it to be ready or to complain")
    if gateway.ready:
        assert "van12" in gateway.pusher_app().join("ana")
    else:
        gateway.expect_log('invalid MQTT 5 property.*"A broken connection" in broker.md')
        broker.publish(topic, "", retain=True)
        gateway.wait_until_ready()
    assert "Unknown error" not in gateway.log

"""Connections are bounded by the configuration and by the process's descriptors."""

import os
import re
import resource
import socket

import pytest
import requests
import websocket

from harness import PATIENCE, Bystanders, Gateway, wait_until


def start_with_descriptors(broker, soft, hard):
    gateway = Gateway(broker)
    gateway.command[:0] = ["prlimit", f"--nofile={soft}:{hard}"]
    return gateway.start()


def connect(gateway):
    return gateway.scope.enter_context(socket.create_connection(("127.0.0.1", gateway.port), PATIENCE))


def test_a_connection_over_the_limit_gets_503_until_another_leaves(start_gateway):
    gateway = start_gateway({"limits": {"connections": 3}})
    others, last = Bystanders(gateway), gateway.pusher_app()
    with pytest.raises(websocket.WebSocketBadStatusException) as refusal:
        gateway.pusher_app()
    assert (refusal.value.status_code, refusal.value.resp_headers["retry-after"]) == (503, "5")
    assert gateway.metric("connections_refused_total") == 1
    assert others.are_unaffected()
    last.close()
    wait_until(lambda: gateway.metric("connections") == 2, "the socket to close")
    assert gateway.pusher_app().socket_id


def test_the_soft_descriptor_limit_is_raised_to_the_hard_one(broker):
    gateway = start_with_descriptors(broker, 64, 1000)
    assert resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE) == (1000, 1000)
    for _ in range(100):
        connect(gateway)
    wait_until(lambda: gateway.metric("connections") == 100, "all to be accepted")


def test_clients_cannot_take_the_descriptors_that_the_broker_and_health_checks_need(broker):
    gateway = start_with_descriptors(broker, 128, 128)
    gateway.expect_log("`ulimit -Hn` is 128, which leaves room for 8 connections")
    allowed = int(re.search(r"up to (\d+) connections", gateway.log)[1])
    others = Bystanders(gateway)
    crowd = [connect(gateway) for _ in range(200)]
    assert crowd[-1].recv(100).startswith(b"HTTP/1.1 503 ")
    assert gateway.metric("connections") == allowed
    assert others.are_unaffected()
    broker.restart()
    wait_until(lambda: gateway.metric("mqtt_connects_total") == 2 and gateway.ready, "the gateway to reconnect")


def test_running_out_of_descriptors_delays_newcomers_and_harms_nobody(gateway):
    others = Bystanders(gateway)
    plenty = resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE)
    few = max(map(int, os.listdir(f"/proc/{gateway.pid}/fd"))) + 1
    resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE, (few, plenty[1]))
    crowd = [connect(gateway) for _ in range(30)]
    crowd[-1].sendall(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
    gateway.expect_log("cannot accept connections .* Too many open files")
    assert others.socketio.call("like") == {"ok": True}
    others.pusher.expect("like", {"uuid": "bystander"})

    resource.prlimit(gateway.pid, resource.RLIMIT_NOFILE, plenty)
    assert crowd[-1].recv(100).startswith(b"HTTP/1.1 200 ")
    assert requests.get(gateway.url, timeout=PATIENCE).status_code == 200
    assert others.are_unaffected()

"""The receivers lose nothing themselves, or the oracle would blame the gateways for it."""

import pytest
import requests

from harness import PATIENCE, wait_until
from harness.faults import SavingBroker

from .clock import Clock
from .receivers import Backend, Subscriber


def test_a_subscriber_gets_what_came_before_it_was_back_from_a_restart(scope):
    broker = SavingBroker(scope).start()
    subscriber = Subscriber(broker, Clock(), "out")
    for number in range(3):
        broker.restart()
        broker.publish("out", {"n": number})
    wait_until(lambda: {arrival.body["n"] for arrival in subscriber.arrivals["out"]} == {0, 1, 2}, "every message")


def test_only_a_post_that_was_answered_with_200_has_arrived(scope):
    backend = Backend(scope, Clock())
    session = scope.enter_context(requests.Session())

    def post(*numbers):
        return session.post(f"{backend.url}/batch", json=[{"n": n} for n in numbers], timeout=PATIENCE).status_code

    assert post(1, 2) == 200
    with backend.failing():
        assert post(3) == 503
    with backend.refusing():
        for _ in ("over the old connection", "over a new one"):
            with pytest.raises(requests.ConnectionError):
                post(4)
    assert post(5) == 200
    assert [arrival.body["n"] for arrival in backend.arrivals["/batch"]] == [1, 2, 5]

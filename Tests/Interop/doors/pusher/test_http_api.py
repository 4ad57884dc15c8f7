"""POST /apps/<id>/events, driven by the official server SDK."""

import pytest
import requests
from pusher.errors import PusherBadAuth, PusherBadRequest, PusherBadStatus

from harness import PATIENCE, wait_until


def test_a_trigger_reaches_each_channel_and_mqtt_untouched(gateway, watcher):
    app = gateway.pusher_app("a=b;c", "private-d")
    assert gateway.pusher_server().trigger(["a=b;c", "private-d"], "App\\Events\\Shipped", "not JSON 🎉") == {}
    for channel in ("a=b;c", "private-d"):
        app.expect("App\\Events\\Shipped", "not JSON 🎉", channel=channel)
        watcher.expect(f"live/_doors/pusher/{channel}/event/App\\Events\\Shipped", "not JSON 🎉")
    assert app.rest() == []


@pytest.mark.parametrize(("channel", "event"), [("orders", "shipped"), ("likes", "like")])
def test_the_named_socket_is_skipped_on_any_gateway(start_gateway, channel, event):
    first, second = start_gateway(), start_gateway()
    ana, ben = first.pusher_app(channel), first.pusher_app(channel)
    second.pusher_server().trigger(channel, event, {"uuid": "ana"}, ana.socket_id)
    ben.expect(event, {"uuid": "ana"})
    assert ana.rest() == []


def test_a_bad_call_is_refused_with_its_cause(gateway):
    app = gateway.pusher_app("orders")
    with pytest.raises(PusherBadAuth, match="auth_signature"):
        gateway.pusher_server(secret="another").trigger("orders", "shipped", {})
    with pytest.raises(PusherBadStatus, match="404.*no app has this id"):
        gateway.pusher_server(app_id="2").trigger("orders", "shipped", {})
    with pytest.raises(PusherBadRequest, match="reserved"):
        gateway.pusher_server().trigger("orders", "pusher:error", {})
    unsigned = requests.post(f"{gateway.url}/apps/1/events", json={}, timeout=PATIENCE)
    assert unsigned.status_code == 401
    assert app.rest() == []


def test_a_trigger_is_refused_while_the_broker_is_away(broker, gateway):
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss the broker")
    with pytest.raises(PusherBadStatus, match="503"):
        gateway.pusher_server().trigger(["likes", "orders"], "like", {"uuid": "ana"})

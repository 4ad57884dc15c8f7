"""An app is refused what nobody else would see as it was meant."""

import pytest

from harness import Broker, Bystanders, Gateway
from harness.engineio_wire import open_websocket


@pytest.fixture(params=["max_packet_size", "message_size_limit"])
def narrow(request, scope):
    """A gateway on a broker that takes nothing over 2,000 bytes."""
    return Gateway(Broker(scope, f"{request.param} 2000").start()).start()


def test_a_pusher_member_whose_claim_is_too_large_for_the_broker_is_refused(narrow):
    others, app = Bystanders(narrow), narrow.pusher_app()
    member = {"user_id": "ana", "user_info": {"note": "x" * 3000}}
    auth = narrow.pusher_server().authenticate("presence-chat", app.socket_id, member)
    app.send("pusher:subscribe", {"channel": "presence-chat", **auth})

    assert "broker" in app.expect("pusher:error").data["message"]
    assert [event for event in app.rest() if event.name == "pusher_internal:subscription_succeeded"] == []
    assert set(app.join("ana")) == {"ana", "bystander"}
    # libmosquitto 2.0.18 and later break the connection at a message_size_limit. The like must cross all the same.
    assert others.are_unaffected() or narrow.log_lines("broke the connection to the broker twice")


def test_a_second_socket_with_too_large_a_claim_costs_the_first_nothing(narrow):
    first, second = narrow.pusher_app(), narrow.pusher_app()
    first.join("ana")
    member = {"user_id": "ana", "user_info": {"note": "x" * 3000}}
    auth = narrow.pusher_server().authenticate("presence-chat", second.socket_id, member)
    second.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    second.inbox.next()
    narrow.settle()

    assert narrow.pusher_app().join("ben")["ana"] == {"name": "ana"}
    first.expect("pusher_internal:member_added")


def test_half_a_surrogate_pair_is_no_reaction(gateway, watcher):
    listener, pusher, socketio = gateway.socketio_app(), gateway.pusher_app(), open_websocket(gateway)
    pusher.join("ana")

    watcher.publish("live/lobby/reaction/van12", r'{"emoji":"\ud83d"}')
    assert "half" in watcher.expect("live/_errors", topic="live/lobby/reaction/van12").json["reason"]
    pusher.send("client-reaction", {"emoji": "\ud83d"}, "presence-chat")
    socketio.send("40")
    socketio.send(r'421["reaction","\ude00"]')
    while not (packet := socketio.recv()).startswith("431"):
        pass

    assert "half" in packet
    gateway.settle()
    assert [event for event in listener.rest() if event.name == "reaction"] == []


def test_a_socketio_member_whose_claim_is_too_large_for_the_broker_is_refused(narrow):
    app = open_websocket(narrow, f"&token={narrow.socketio_token('ana', name='x' * 3000)}")
    app.send("40")
    _opening, answer = app.recv(), app.recv()
    assert answer.startswith("44") and "broker" in answer
    narrow.settle()
    assert narrow.metric("members") == 0

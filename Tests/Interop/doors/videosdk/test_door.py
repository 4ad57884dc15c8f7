"""The VideoSDK door, frame by frame. The real package is in `isolated/`."""

import pytest
import requests
import websocket

from harness import PATIENCE, wait_until
from harness.videosdk_app import VIDEOSDK, ProtooApp, videosdk_token

HISTORY = "live/_doors/videosdk/lobby/history/#"


@pytest.fixture
def gateway(start_gateway):
    return start_gateway(VIDEOSDK)


def with_history(**limits):
    return VIDEOSDK | {"videosdk": {"secret": "demo-secret", "history": limits}}


def test_the_first_call_names_this_host_or_is_an_error(gateway):
    url, token = gateway.url + "/infra/v1/meetings/server-init-config", {"Authorization": videosdk_token()}
    answer = requests.post(url, json={"roomId": "lobby"}, headers=token, timeout=PATIENCE)
    assert answer.json()["data"]["baseUrl"] == f"127.0.0.1:{gateway.port}"
    assert requests.post(url, json={"roomId": "lobby"}, timeout=PATIENCE).status_code == 401
    assert requests.post(url, json={}, headers=token, timeout=PATIENCE).status_code == 400


def test_a_socket_checks_its_own_token_and_none_is_logged(start_gateway):
    gateway = start_gateway(VIDEOSDK | {"log": {"level": "debug"}})
    for token, reason in [
        (videosdk_token("another secret"), "signature"),
        (videosdk_token(None, "none"), "HS256"),
        (videosdk_token(exp=1), "expired"),
        (videosdk_token(exp=None), "no exp"),
        (videosdk_token(permissions=None), "allow_join"),
        (videosdk_token(roomId="attic"), "another room"),
        (videosdk_token(participantId="ben"), "another participant"),
    ]:
        with pytest.raises(websocket.WebSocketBadStatusException, match=f"401.*{reason}"):
            ProtooApp(gateway, "ana", token=token)
    ProtooApp(gateway, "ana", token=videosdk_token(roomId="lobby", participantId="ana")).join()
    assert "eyJ" not in gateway.log


def test_a_sender_hears_itself_until_it_unsubscribes_and_other_rooms_hear_nothing(gateway):
    ana, ben = ProtooApp(gateway, "ana").join("REACTION"), ProtooApp(gateway, "ben", "attic").join("REACTION")
    ana.publish("REACTION", "🎉", {"x": 1}, persist=True)
    heard = ana.expect("pubsubMessage", message="🎉", senderId="ana", payload={"x": 1})
    ana.request("pubsubUnsubscribe", topic="REACTION")
    ana.publish("REACTION", "🔥")
    assert ana.messages() == ben.messages() == []
    assert ana.request("pubsubSubscribe", topic="REACTION")["data"]["messages"] == [heard]


def test_a_persisted_reaction_is_in_the_history_before_anyone_hears_it(broker, gateway):
    watcher = broker.watch(HISTORY, "live/lobby/reaction/#")
    ProtooApp(gateway, "ana").join().publish("REACTION", "🎉", persist=True)
    record, signal = watcher.inbox.next(), watcher.inbox.next()
    assert record.topic == f"live/_doors/videosdk/lobby/history/REACTION/{signal.json.get('event_id')}"


def test_a_reaction_for_a_few_is_no_signal(start_gateway, watcher):
    first, second = start_gateway(VIDEOSDK), start_gateway(VIDEOSDK)
    ben, cy = ProtooApp(second, "ben").join("REACTION"), ProtooApp(second, "cy").join("REACTION")
    ProtooApp(first, "ana").join().publish("REACTION", "🎉", sendOnly=["ben", "ben"])
    ben.expect("pubsubMessage", message="🎉")
    assert ben.messages() == cy.messages() == watcher.rest("live/lobby/reaction/#") == []


def test_a_device_publishes_on_any_topic(broker, gateway, watcher):
    ana = ProtooApp(gateway, "ana").join("CHAT")
    topic = "live/_doors/videosdk/lobby/event/CHAT"
    broker.publish(topic, "hello")
    broker.publish(topic, {"message": "psst", "senderId": "van12", "sendOnly": ["ana"]})
    broker.publish(topic, {"message": "unclear", "sendOnly": "ben"})
    ana.expect("pubsubMessage", message="hello", senderId="anonymous")
    ana.expect("pubsubMessage", message="psst", senderId="van12")
    watcher.expect("live/_errors", reason="sendOnly must be a list of participant ids")
    assert ana.messages() == []


@pytest.mark.parametrize("limit", [{"messages": 2}, {"size": 2500}])
def test_history_keeps_the_newest_here_and_on_the_broker(broker, start_gateway, limit):
    ana = ProtooApp(start_gateway(with_history(**limit)), "ana").join()
    for text in "abcd":
        ana.publish("CHAT", text, persist=True)
    wait_until(lambda: sorted(m.json["message"] for m in broker.retained(HISTORY).values()) == ["c", "d"], "eviction")
    assert ana.subscribe("CHAT") == ["c", "d"]


def test_history_is_restored_to_a_broker_that_has_lost_it(broker, gateway):
    ana = ProtooApp(gateway, "ana").join()
    ana.publish("CHAT", "kept", persist=True)
    before = wait_until(lambda: broker.retained(HISTORY), "the record")
    wait_until(lambda: broker.retained("live/_gateways/_tables/history"), "the tables' history")
    gateway.settle()
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss the broker")
    broker.start()
    after = wait_until(lambda: broker.retained(HISTORY), "the record to be restored")
    assert {topic: m.text for topic, m in after.items()} == {topic: m.text for topic, m in before.items()}


def test_history_expires(broker, start_gateway):
    ana = ProtooApp(start_gateway(with_history(lifetime="1s")), "ana").join("CHAT")
    ana.publish("CHAT", "brief", persist=True)
    ana.expect("pubsubMessage")
    wait_until(lambda: not broker.retained(HISTORY) and not ana.subscribe("CHAT"), "the message to expire")


def test_a_bad_request_is_refused_with_its_cause_and_the_socket_stays(gateway):
    ana = ProtooApp(gateway, "ana")
    assert "join" in ana.publish("CHAT", "early")["errorReason"]
    ana.join("CHAT")
    assert "65536 bytes" in ana.publish("CHAT", "x" * 65536)["errorReason"]
    assert "object" in ana.publish("CHAT", "x", [1])["errorReason"]
    assert "no media" in ana.request("produce")["errorReason"]
    assert not ana.publish("LOCATION", "nowhere")["ok"]
    assert ana.messages() == []


def test_a_malformed_frame_ends_the_socket_and_its_presence(gateway):
    ana, ben = ProtooApp(gateway, "ana").join(), ProtooApp(gateway, "ben").join(metaData={"seat": 7})
    ana.expect("newPeer", id="ben", metaData={"seat": 7})
    ben.socket.send("{")
    assert ben.closes.next() == 1008
    ben.drop()
    ana.expect("peerClosed", peerId="ben")
    gateway.stop()
    assert ana.closes.next() == 1012


def test_a_device_is_told_what_is_wrong_with_its_json(start_gateway, watcher):
    start_gateway(VIDEOSDK)
    watcher.publish("live/_doors/videosdk/lobby/event/CHAT", "{oops}")
    assert watcher.expect("live/_errors").payload.count(b"malformed JSON") == 1

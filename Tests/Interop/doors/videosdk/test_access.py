"""Who may take which participant id on the VideoSDK door, and with which secret."""

import pytest
import requests

from harness import PATIENCE, wait_until
from harness.stream import lobby
from harness.videosdk_app import VIDEOSDK, ProtooApp, videosdk_token


def unnamed(gateway, user):
    return ProtooApp(gateway, user, token=videosdk_token())


def named(gateway, user, **claims):
    return ProtooApp(gateway, user, token=videosdk_token(participantId=user, **claims))


def test_adding_a_secret_closes_nothing_and_removing_one_ends_what_it_admitted(start_gateway):
    gateway = start_gateway(VIDEOSDK | {"videosdk": {"secret": "old"}})
    ana = named(gateway, "ana", secret="old").join("CHAT")
    gateway.reload({"videosdk": {"secret": ["new", "old"]}})
    ben = named(gateway, "ben", secret="new").join("CHAT")
    assert ana.publish("CHAT", "hello")["ok"]
    gateway.reload({"videosdk": {"secret": "new"}})
    assert ana.closes.next() == 1012
    assert ben.messages() == ["hello"]


def test_the_public_secret_proves_nothing_through_a_proxy(start_gateway):
    url = start_gateway(VIDEOSDK).url + "/infra/v1/meetings/server-init-config"
    headers = {"Authorization": videosdk_token(), "X-Forwarded-For": "192.0.2.1"}
    answer = requests.post(url, json={"roomId": "lobby"}, headers=headers, timeout=PATIENCE)
    assert answer.status_code == 401 and "public" in answer.text


def test_a_token_that_names_nobody_cannot_join_as_someone_who_is_there(start_gateway):
    first, second = start_gateway(VIDEOSDK), start_gateway(VIDEOSDK)
    ana = unnamed(first, "ana").join("CHAT")
    for gateway in (first, second):
        other = unnamed(gateway, "ana")
        assert "participantId" in other.request("join")["errorReason"]
        assert other.closes.next() == 1008
    assert ana.publish("CHAT", "still here")["ok"]


def test_nor_stay_beside_them_in_a_room_that_lists_nobody(start_gateway):
    first, second = (start_gateway(lobby(videosdk={"send": ["reaction"]})) for _ in range(2))
    ana = unnamed(first, "ana").join("CHAT")
    other = unnamed(second, "ana")
    other.request("join")
    assert other.closes.next() == 1008
    assert ana.publish("CHAT", "still here")["ok"]


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_whoever_proves_an_id_takes_it_from_one_who_did_not(start_gateway, is_elsewhere):
    gateway = start_gateway(VIDEOSDK)
    early = unnamed(start_gateway(VIDEOSDK) if is_elsewhere else gateway, "ana").join("CHAT")
    tabs = [named(gateway, "ana").join("CHAT") for _ in range(2)]
    assert early.closes.next() == 1008
    tabs[0].publish("CHAT", "psst", sendOnly=["ana"])
    assert [tab.messages() for tab in tabs] == [["psst"], ["psst"]]


def test_earlier_messages_for_an_id_are_only_for_a_token_that_names_it(start_gateway):
    gateway = start_gateway(VIDEOSDK)
    ben = ProtooApp(gateway, "ben").join()
    ben.publish("CHAT", "psst", persist=True, sendOnly=["ana"])
    ben.publish("CHAT", "hello", persist=True)
    assert unnamed(gateway, "ana").join().subscribe("CHAT") == ["hello"]
    assert named(gateway, "ana").join().subscribe("CHAT") == ["psst", "hello"]


def test_a_client_that_lost_its_link_returns_within_the_grace_with_its_token(start_gateway):
    gateway, token = start_gateway(lobby(presence={"grace": "60s"})), videosdk_token()
    ProtooApp(gateway, "ana", token=token).join().drop()
    wait_until(lambda: gateway.metric("gangway_videosdk_sockets") == 0, "the socket to be missed")
    assert not ProtooApp(gateway, "ana", token=videosdk_token(apikey="other")).request("join")["ok"]
    ProtooApp(gateway, "ana", token=token).join()


def test_a_name_and_info_in_the_token_win_over_the_clients(start_gateway):
    gateway = start_gateway(VIDEOSDK)
    ben = ProtooApp(gateway, "ben").join()
    named(gateway, "ana", name="Ana", info={"role": "viewer"}).join(displayName="Host", metaData={"role": "host"})
    ben.expect("newPeer", id="ana", displayName="Ana", metaData={"role": "viewer"})
    named(gateway, "cy").join(metaData={"role": "host"})
    ben.expect("newPeer", id="cy", metaData={"role": "host"})
    assert "host" not in repr(gateway.pusher_app().join("dee"))


def test_a_like_is_not_answered_ok_without_the_broker(broker, start_gateway):
    gateway = start_gateway(VIDEOSDK)
    ana = unnamed(gateway, "ana").join()
    broker.stop()
    wait_until(lambda: not gateway.ready, "the gateway to miss the broker")
    assert not ana.publish("REACTION", "❤️")["ok"]

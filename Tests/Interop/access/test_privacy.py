"""A room's `send` and `receive` lists, and a channel for one user's position."""

import pytest
import requests
from pusher.errors import PusherForbidden

from harness.videosdk_app import VIDEOSDK, ProtooApp
from harness.waiting import wait_until

VANS = {"rooms": {"lobby": {"pusher": {"location": "private-van-{user}"}}}}


def narrowed(door, **lists):
    return {"rooms": {"lobby": {door: lists}}}


def seen(app):
    return [(event.name, event.data) for event in app.rest()]


def test_a_customer_sees_one_van_and_can_send_nothing_there(broker, start_gateway, watcher):
    gateway = start_gateway(VANS)
    broker.publish("live/lobby/location/12", "1,2", retain=True)
    broker.publish("live/lobby/location/a%2F=", "3,4", retain=True)
    gateway.settle()
    customer, other, member = (
        gateway.pusher_app(*channels) for channels in (["private-van-12"], ["private-van-a=2F=3D"], [])
    )
    member.join("ana")
    broker.publish("live/lobby/location/12", "5,6", retain=True)

    assert seen(customer) == [("client-location", {"lat": 1, "lon": 2}), ("client-location", {"lat": 5, "lon": 6})]
    assert [(event.user_id, event.data) for event in other.rest()] == [("a/=", {"lat": 3, "lon": 4})]
    assert seen(member) == []
    assert seen(gateway.pusher_app("private-van-=312")) == []

    customer.send("client-location", {"lat": 9, "lon": 9}, "private-van-12")
    assert "receive-only" in customer.expect("pusher:error").data["message"]
    assert watcher.rest("live/_doors/pusher/private-van-12/event/#") == []


def test_a_channel_in_the_template_never_carries_two_users(broker, start_gateway):
    gateway = start_gateway({"rooms": {"{room}": {"pusher": {"location": "private-{room}-{user}"}}}})
    app = gateway.pusher_app("private-a-b-c")
    broker.publish("live/a-b/location/c", "1,1")
    broker.publish("live/a/location/b-c", "2,2")
    assert [event.user_id for event in app.rest()] == ["b-c"]


def test_what_is_not_received_is_not_replayed_either(broker, start_gateway):
    gateway = start_gateway(narrowed("pusher", receive=["like"]))
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    app, dispatcher = gateway.pusher_app("likes"), gateway.socketio_app()

    assert list(app.join("ana")) == ["ana"]
    broker.publish("live/lobby/reaction/van12", "🎉")
    broker.publish("live/lobby/location/van12", "3,4")
    broker.publish("live/lobby/presence/van13", "online")
    broker.publish("live/lobby/like/van12")

    assert seen(app) == [("like", {"uuid": "van12"})]
    assert [name for name, _ in seen(dispatcher)] == ["update", "join", "reaction", "update", "join", "like"]
    assert len(gateway.pusher_server().users_info("presence-chat")["users"]) == 4


def test_an_app_that_sees_only_positions_sees_them_end(broker, start_gateway):
    app = start_gateway(narrowed("socketio", receive=["location", "like"])).socketio_app()
    for user in ("van12", "walker"):
        broker.publish(f"live/lobby/presence/{user}", "online", retain=True)
    broker.publish("live/lobby/location/van12", "1,2")
    for user in ("van12", "walker"):
        broker.publish(f"live/lobby/presence/{user}", "offline", retain=True)
    assert seen(app) == [("update", "van12:1,2"), ("disappear", "van12")]


def test_what_may_not_be_sent_is_refused_on_every_way_in(start_gateway, watcher):
    gateway = start_gateway({"rooms": {"lobby": {"pusher": {"send": []}, "socketio": {"send": ["reaction"]}}}})
    pusher, socketio = gateway.pusher_app(), gateway.socketio_app()
    pusher.join("ana")

    pusher.send("client-reaction", {"emoji": "🎉"}, "presence-chat")
    assert "send list" in pusher.expect("pusher:error").data["message"]
    assert "send list" in socketio.call("like")["error"]
    assert requests.post(gateway.url + "/like", {"uuid": "ana"}, timeout=10).status_code == 403
    with pytest.raises(PusherForbidden):
        gateway.pusher_server().trigger("likes", "like", {"uuid": "ana"})
    socketio.call("reaction", "👏")

    pusher.expect("client-reaction", {"emoji": "👏"})
    assert [message.topic.split("/")[2] for message in watcher.rest("live/lobby/+/+/#")] == ["reaction"]


def test_the_send_list_holds_for_a_pusher_event_that_is_no_readable_signal(start_gateway):
    gateway = start_gateway(narrowed("pusher", send=["presence"]))
    ana, ben = gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    ben.join("ben")
    ana.send("client-location", {"at": [1, 2]}, "presence-chat")
    assert "send list" in ana.expect("pusher:error").data["message"]
    assert seen(ben) == []


def test_the_send_list_holds_for_a_videosdk_message_for_a_few(start_gateway):
    gateway = start_gateway({**VIDEOSDK, **narrowed("videosdk", room="lobby", send=["presence", "like"])})
    ana, ben = ProtooApp(gateway, "ana").join(), ProtooApp(gateway, "ben").join("REACTION", "LOCATION")
    for topic, message in [("REACTION", "🎉"), ("LOCATION", "1,2"), ("LOCATION", "the dock")]:
        assert "send list" in str(ana.publish(topic, message, sendOnly=["ben"]))
    assert ana.publish("REACTION", "❤️", sendOnly=["ben"])["ok"]
    ben.expect("pubsubMessage", message="❤️")
    assert ben.messages() == []


def test_the_position_of_an_unseen_app_ends_with_its_socket(broker, start_gateway):
    gateway = start_gateway(narrowed("socketio", send=["location", "like"]))
    sender, receiver = gateway.socketio_app("ana"), gateway.socketio_app("ben")
    sender.emit("location", "1,2")
    receiver.expect("update", "ana:1,2")
    sender.close()
    receiver.expect("disappear", "ana")
    wait_until(lambda: not broker.retained("live/lobby/+/+/#"), "the position to be deleted")


@pytest.mark.parametrize(
    ("room", "heard"),
    [
        ({"receive": ["presence"]}, []),
        ({"location": "private-van-{user}"}, ["client-reaction", "like"]),
        ({}, ["client-location", "client-reaction", "like"]),
    ],
)
def test_a_pusher_event_that_is_no_readable_signal_is_held_back_by_its_name(start_gateway, room, heard):
    gateway = start_gateway(narrowed("pusher", **room))
    app = gateway.pusher_app("likes")
    app.join("ana")
    for name in ("client-location", "client-reaction"):
        gateway.pusher_server().trigger("presence-chat", name, {"at": [1, 2]})
    for name in ("like", "other"):
        gateway.pusher_server().trigger("likes", name, [1])
    assert [name for name, _ in seen(app)] == [*heard, "other"]


def test_the_receive_list_holds_for_videosdk_messages_that_are_kept_or_for_a_few(start_gateway):
    gateway = start_gateway({**VIDEOSDK, **narrowed("videosdk", room="lobby", receive=["presence", "like"])})
    ana, ben = ProtooApp(gateway, "ana").join(), ProtooApp(gateway, "ben").join("REACTION", "LOCATION")
    for options in ({"persist": True}, {"persist": True, "sendOnly": ["ben"]}):
        for topic, message in [("REACTION", "🎉"), ("LOCATION", "1,2"), ("REACTION", "❤️")]:
            assert ana.publish(topic, message, **options)["ok"]
    gateway.settle()
    assert ben.messages() == ["❤️", "❤️"]
    later = ProtooApp(gateway, "ben").join()
    assert (later.subscribe("REACTION"), later.subscribe("LOCATION")) == (["❤️", "❤️"], [])


def test_without_presence_a_login_lists_only_the_caller(start_gateway):
    gateway = start_gateway(narrowed("pusher", receive=["like"]))
    for name in ("ana", "ben"):
        users = requests.post(gateway.url + "/users", {"name": name}, timeout=10).json()["users"]
        assert [user["name"] for user in users.values()] == [name]
        gateway.settle()


@pytest.mark.parametrize(("signal", "payload"), [("location", ""), ("presence", "offline")])
def test_a_follower_is_told_that_a_position_has_ended(broker, start_gateway, signal, payload):
    gateway = start_gateway(VANS)
    broker.publish("live/lobby/presence/12", "online", retain=True)
    broker.publish("live/lobby/location/12", "1,2", retain=True)
    gateway.settle()
    app = gateway.pusher_app("private-van-12")
    app.expect("client-location")
    broker.publish(f"live/lobby/{signal}/12", payload, retain=True)
    gateway.settle()
    assert [(e.name, e.user_id, e.data) for e in app.rest()] == [("client-location-ended", "12", {"user_id": "12"})]

"""Devices and Pusher apps are members of one roster."""

import signal

ADDED, REMOVED = "pusher_internal:member_added", "pusher_internal:member_removed"


def test_an_app_member_is_a_retained_claim_until_it_unsubscribes(broker, gateway, watcher):
    app = gateway.pusher_app()
    assert app.join("ana", level=3) == {"ana": {"name": "ana", "level": 3}}
    [claim] = broker.retained("live/lobby/presence/#").values()
    assert claim.holds(None, {"user": "ana", "online": True, "via": "pusher", "info": {"name": "ana", "level": 3}})
    assert app.rest() == []
    app.unsubscribe("presence-chat")
    watcher.expect(claim.topic, "")


def test_a_device_is_a_member_whose_id_and_info_are_strings(broker, gateway):
    ana = gateway.pusher_app()
    ana.join("ana")
    broker.publish("live/lobby/presence/12", {"online": True, "info": {"battery": 80}}, retain=True)
    ana.expect(ADDED, {"user_id": "12", "user_info": {"name": "12", "id": "12", "battery": "80"}})
    assert gateway.pusher_app().join("ben")["12"] == {"name": "12", "id": "12", "battery": "80"}
    broker.publish("live/lobby/presence/12", "offline", retain=True)
    ana.expect(REMOVED, {"user_id": "12"})


def test_killing_a_device_that_holds_a_will_removes_it(broker, gateway):
    app = gateway.pusher_app()
    app.join("ana")
    device = broker.subscribe("live/lobby/like/#", will=("live/lobby/presence/van12", "offline"))
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    app.expect(ADDED, {"user_id": "van12", "user_info": {"name": "van12", "id": "van12"}})
    assert device.stop(signal.SIGKILL) == -signal.SIGKILL
    app.expect(REMOVED, {"user_id": "van12"})


def test_a_user_with_two_sockets_is_one_member(gateway):
    ana, phone, tablet = (gateway.pusher_app() for _ in range(3))
    ana.join("ana")
    phone.join("ben")
    assert tablet.join("ben").keys() == {"ana", "ben"}
    phone.unsubscribe("presence-chat")
    assert phone.rest() == tablet.rest() == []
    assert [event.name for event in ana.rest()] == [ADDED]
    tablet.drop()
    ana.expect(REMOVED, {"user_id": "ben"})


def test_a_numeric_id_is_always_sent_as_a_string(gateway):
    ana, ten = gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    roster = ten.subscribe("presence-chat", {"user_id": 10})["presence"]
    assert (sorted(roster["ids"]), roster["hash"]["10"], roster["count"]) == (["10", "ana"], None, 2)
    assert ana.expect(ADDED).data["user_id"] == "10"
    ten.close()
    ana.expect(REMOVED, {"user_id": "10"})


def test_a_channel_that_no_room_names_has_one_roster_across_gateways(start_gateway, watcher):
    ana, ben = start_gateway().pusher_app(), start_gateway().pusher_app()
    ana.join("ana", "presence-team")
    assert ben.join("ben", "presence-team").keys() == {"ana", "ben"}
    watcher.expect("live/_doors/pusher/presence-team/presence/ben/+", online=True)
    ana.expect(ADDED, {"user_id": "ben", "user_info": {"name": "ben"}}, channel="presence-team")
    ben.send("client-reaction", {"emoji": "🎉"}, "presence-team")
    ana.expect("client-reaction", {"emoji": "🎉"}, user_id="ben")
    assert watcher.rest("live/+/reaction/#") == []


def test_a_client_event_and_an_unsubscribe_need_not_wait_for_the_acknowledgement(broker, gateway):
    ana, ben = gateway.pusher_app(), gateway.pusher_app()
    ana.join("ana")
    broker.pause()
    auth = gateway.pusher_server().authenticate("presence-chat", ben.socket_id, {"user_id": "ben"})
    ben.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    ben.send("client-wave", {}, "presence-chat")
    ben.unsubscribe("presence-chat")
    ben.send("pusher:ping", {})
    ben.expect("pusher:pong")
    broker.resume()
    ana.expect("client-wave", user_id="ben")
    assert ben.rest() == []


def test_a_member_admitted_while_the_broker_hangs_is_not_told_of_its_own_arrival(broker, gateway):
    ana, phone, tablet = (gateway.pusher_app() for _ in range(3))
    ana.join("ana")
    broker.pause()
    for app in (phone, tablet):
        auth = gateway.pusher_server().authenticate("presence-chat", app.socket_id, {"user_id": "ben"})
        app.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    for app in (phone, tablet):
        assert sorted(app.expect("pusher_internal:subscription_succeeded").data["presence"]["ids"]) == ["ana", "ben"]
    broker.resume()
    ana.expect(ADDED)
    assert phone.rest() == tablet.rest() == []

"""Each signal crosses between Pusher apps and MQTT, in both directions, once."""

import json


def member(gateway, user, *channels):
    app = gateway.pusher_app(*channels)
    app.join(user)
    return app


def events(app):
    """What an app has heard, apart from members coming and going."""
    return [event for event in app.rest() if not event.name.startswith("pusher_internal:")]


def test_a_device_like_reaches_apps(broker, gateway):
    app = gateway.pusher_app("likes")
    broker.publish("live/lobby/like/12", "pressed")
    assert app.expect("like", channel="likes").frame["data"] == '{"uuid":"12"}'
    assert app.rest() == []


def test_a_like_from_the_http_api_reaches_mqtt_and_keeps_its_other_fields(gateway, watcher):
    app = gateway.pusher_app("likes")
    gateway.pusher_server().trigger("likes", "like", {"uuid": "ana", "colour": "red"})
    watcher.expect("live/lobby/like/ana", signal="like", user="ana", via="pusher", data={"colour": "red"})
    app.expect("like", {"uuid": "ana", "colour": "red"})
    assert app.rest() == []
    assert watcher.rest("live/_doors/pusher/likes/event/#") == []


def test_a_device_reaction_reaches_apps(broker, gateway):
    app = member(gateway, "ana")
    broker.publish("live/lobby/reaction/van12", "🎉")
    app.expect("client-reaction", {"emoji": "🎉"}, channel="presence-chat", user_id="van12")
    assert app.rest() == []


def test_an_app_reaction_reaches_mqtt_and_every_app_but_its_sender(gateway, watcher):
    ana, ben = member(gateway, "ana"), member(gateway, "ben")
    ana.send("client-reaction", {"emoji": "👍🏽", "user": "ben"}, "presence-chat")
    watcher.expect("live/lobby/reaction/ana", emoji="👍🏽", user="ana", via="pusher")
    assert ben.expect("client-reaction", user_id="ana").data["emoji"] == "👍🏽"
    assert events(ana) == events(ben) == []


def test_a_device_position_reaches_apps_with_its_digits(broker, gateway):
    app = member(gateway, "ana")
    broker.publish("live/lobby/location/van12", "52.37310,4.8922", retain=True)
    assert app.expect("client-location", user_id="van12").frame["data"] == '{"lat":52.37310,"lon":4.8922}'
    assert app.rest() == []


def test_an_app_position_is_retained_until_its_user_leaves(broker, gateway, watcher):
    ana, ben = member(gateway, "ana"), member(gateway, "ben")
    ana.send("client-location", json.dumps({"lat": 52.3731, "lon": 4.8922}), "presence-chat")
    ben.expect("client-location", {"lat": 52.3731, "lon": 4.8922}, user_id="ana")
    assert broker.retained("live/lobby/location/+")["live/lobby/location/ana"].json["via"] == "pusher"
    assert events(ana) == []
    ana.close()
    watcher.expect("live/lobby/location/ana", "")


def test_a_newcomer_is_sent_the_positions_after_the_roster(broker, gateway):
    broker.publish("live/lobby/location/van12", "1,2", retain=True)
    gateway.settle()
    app = gateway.pusher_app()
    auth = gateway.pusher_server().authenticate("presence-chat", app.socket_id, {"user_id": "ana"})
    app.send("pusher:subscribe", {"channel": "presence-chat", **auth})
    assert app.inbox.next().name == "pusher_internal:subscription_succeeded"
    assert [(event.user_id, event.data) for event in app.rest()] == [("van12", {"lat": 1, "lon": 2})]


def test_the_http_api_sends_reactions_and_positions_for_the_user_in_the_data(gateway, watcher):
    app, server = member(gateway, "ana"), gateway.pusher_server()
    server.trigger("presence-chat", "client-reaction", {"user": "bot", "emoji": "🎉"})
    server.trigger("presence-chat", "client-location", {"user": "bot", "lat": 1, "lon": 2})
    watcher.expect("live/lobby/reaction/bot", emoji="🎉")
    watcher.expect("live/lobby/location/bot", lat=1, lon=2)
    app.expect("client-reaction", {"emoji": "🎉"}, user_id="bot")
    app.expect("client-location", {"lat": 1, "lon": 2}, user_id="bot")


def test_an_event_that_does_not_parse_as_its_signal_stays_a_pusher_event(gateway, watcher):
    ana, ben = member(gateway, "ana"), member(gateway, "ben")
    ana.send("client-location", {"place": "kitchen"}, "presence-chat")
    ben.expect("client-location", {"place": "kitchen"}, user_id="ana")
    watcher.expect("live/_doors/pusher/presence-chat/event/client-location", {"place": "kitchen"})
    assert watcher.rest("live/lobby/location/#") == []


def test_a_like_of_plain_text_keeps_its_text(gateway, watcher):
    app = gateway.pusher_app("likes")
    gateway.pusher_server().trigger("likes", "like", "well done")
    assert app.expect("like").frame["data"] == "well done"
    watcher.expect("live/_doors/pusher/likes/event/like")
    assert watcher.rest("live/lobby/like/#") == []


def test_an_empty_location_leaves_the_position_alone(gateway, watcher):
    ana, ben = member(gateway, "ana"), member(gateway, "ben")
    ana.send("client-location", "", "presence-chat")
    assert ben.expect("client-location", user_id="ana").frame["data"] == ""
    assert watcher.rest("live/lobby/location/#") == []


def test_a_templated_room_has_channels_of_its_own(broker, gateway, watcher):
    app = gateway.pusher_app("likes", "likes-gig")
    app.join("ana", "presence-room-gig")
    watcher.expect("live/gig/presence/ana/+", online=True)
    broker.publish("live/gig/like/van12")
    app.expect("like", {"uuid": "van12"}, channel="likes-gig")
    assert app.rest() == []

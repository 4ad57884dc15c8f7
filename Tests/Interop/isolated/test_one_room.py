"""The whole product: each signal from each of four kinds of client reaches the other three once, in their formats."""

import pytest

HERE = "52.3731,4.8922"


class VideoSDK:
    def __init__(self, user, gateway, sdk):
        self.app = sdk.join(gateway, user, "REACTION", "LOCATION", name=user)
        self.like = lambda: self.app.publish("REACTION", "❤️")
        self.react = lambda: self.app.publish("REACTION", "🎉")
        self.move = lambda: self.app.publish("LOCATION", HERE)
        self.leave = lambda: self.app.do("leave")
        self.heard = self.app.rest

    @staticmethod
    def story(user):
        return [
            ("joined", {"id": user, "name": user}),
            ("REACTION", user, "❤️"),
            ("REACTION", user, "🎉"),
            ("LOCATION", user, HERE),
            ("left", user),
        ]


class Pusher:
    def __init__(self, user, gateway, _sdk):
        self.app = gateway.pusher_app("likes")
        self.app.join(user)
        self.like = lambda: gateway.pusher_server().trigger("likes", "like", {"uuid": user})
        self.react = lambda: self.app.send("client-reaction", {"emoji": "🎉"}, "presence-chat")
        self.move = lambda: self.app.send("client-location", {"lat": 52.3731, "lon": 4.8922}, "presence-chat")
        self.leave = self.app.close

    def heard(self):
        events = self.app.rest()
        for info in (event.data["user_info"] for event in events if "user_info" in event.data):
            # Only members from other doors are given one.
            assert info.pop("id", info["name"]) == info["name"]
        return [(event.channel, event.name, event.user_id, event.data) for event in events]

    @staticmethod
    def story(user):
        return [
            ("presence-chat", "pusher_internal:member_added", None, {"user_id": user, "user_info": {"name": user}}),
            ("likes", "like", None, {"uuid": user}),
            ("presence-chat", "client-reaction", user, {"emoji": "🎉"}),
            ("presence-chat", "client-location", user, {"lat": 52.3731, "lon": 4.8922}),
            ("presence-chat", "pusher_internal:member_removed", None, {"user_id": user}),
        ]


class SocketIO:
    def __init__(self, user, gateway, _sdk):
        self.app = gateway.socketio_app(user)
        self.like = lambda: self.app.emit("like")
        self.react = lambda: self.app.emit("reaction", "🎉")
        self.move = lambda: self.app.emit("location", HERE)
        self.leave = self.app.close

    def heard(self):
        return [(event.name, event.data) for event in self.app.rest()]

    @staticmethod
    def story(user):
        return [
            ("join", user),
            ("like", {"uuid": user}),
            ("reaction", {"user": user, "emoji": "🎉"}),
            ("update", f"{user}:{HERE}"),
            ("disappear", user),
        ]


class Device:
    """It speaks with mosquitto_pub."""

    def __init__(self, user, gateway, _sdk):
        publish = gateway.broker.publish
        publish(f"live/lobby/presence/{user}", "online", retain=True)
        self.like = lambda: publish(f"live/lobby/like/{user}")
        self.react = lambda: publish(f"live/lobby/reaction/{user}", "🎉")
        self.move = lambda: publish(f"live/lobby/location/{user}", HERE, retain=True)
        self.leave = lambda: publish(f"live/lobby/presence/{user}", "offline", retain=True)
        self.watcher = gateway.broker.watch("live/lobby/+/+/#")

    def heard(self):
        fields = ("signal", "user", "online", "lat", "lon")
        return [
            tuple(message.json[field] for field in fields if field in message.json)
            + ((message.json["emoji"],) if "/reaction/" in message.topic else ())
            if message.payload
            else ("cleared", *message.topic.split("/")[2:4])
            for message in self.watcher.rest()
            if message.payload.startswith(b"{") or (not message.payload and "/presence/" in message.topic)
        ]

    @staticmethod
    def story(user):
        return [
            ("presence", user, True),
            ("like", user),
            ("reaction", user, "🎉"),
            ("location", user, 52.3731, 4.8922),
            ("cleared", "presence", user),
        ]


KINDS = {"videosdk": VideoSDK, "pusher": Pusher, "socketio": SocketIO, "device": Device}


@pytest.mark.parametrize("speaker", KINDS)
def test_each_signal_reaches_the_other_three_once(speaker, sdk, broker, gateway):
    listeners = {name: kind(f"{name}-listener", gateway, sdk) for name, kind in KINDS.items() if name != speaker}
    for listener in listeners.values():
        listener.heard()

    wire = broker.watch("live/lobby/+/ana/#")
    ana = KINDS[speaker]("ana", gateway, sdk)
    wire.expect("live/lobby/presence/#")
    steps = {"like": ana.like, "reaction": ana.react, "location": ana.move, "presence": ana.leave}
    for signal, act in steps.items():
        act()
        wire.expect(f"live/lobby/{signal}/#")
    gateway.settle()

    assert {name: listener.heard() for name, listener in listeners.items()} == {
        name: listener.story("ana") for name, listener in listeners.items()
    }

"""The floating-hearts and who's-online tutorials, with phones that behave as their Swift code does."""

import json

import pytest
import requests
import websocket

from harness import PATIENCE


class PusherSwift:
    """The wire habits of PusherSwift 4 and 5, which cannot be built here."""

    def __init__(self, gateway, version):
        address = f"ws://127.0.0.1:{gateway.port}"
        url = f"{address}/app/demo-key?client=pusher-websocket-swift&version={version}&protocol=7"
        self.socket = websocket.create_connection(url, origin=address, timeout=PATIENCE)
        gateway.scope.callback(self.socket.shutdown)
        self.socket_id = self.receive("pusher:connection_established")["socket_id"]

    def subscribe(self, channel, **auth):
        self.socket.send(json.dumps({"data": {"channel": channel, **auth}, "event": "pusher:subscribe"}))
        return self.receive("pusher_internal:subscription_succeeded")

    def receive(self, event):
        frame = json.loads(self.socket.recv())
        assert frame["event"] == event
        assert isinstance(frame["data"], str), "PusherSwift calls no binding for any other data"
        return json.loads(frame["data"])


class HeartsPhone:
    def __init__(self, gateway, uuid):
        self.backend, self.uuid = gateway.url, uuid
        self.pusher = PusherSwift(gateway, "4.2.1")
        self.pusher.subscribe("likes")

    def tap_the_heart(self):
        answer = requests.post(f"{self.backend}/like", data={"uuid": self.uuid}, timeout=PATIENCE)
        assert (answer.headers["Content-Type"].split(";")[0], answer.json()) == ("application/json", {"success": 200})

    def floats_a_heart_for_the_next_like(self):
        uuid = self.pusher.receive("like")["uuid"]
        assert isinstance(uuid, str), "the app's cast would crash it"
        return uuid != self.uuid


class ChatPhone:
    def __init__(self, gateway, name):
        self.gateway, self.http = gateway, gateway.scope.enter_context(requests.Session())
        answer = self.http.post(f"{gateway.url}/users", data={"name": name}, timeout=PATIENCE).json()
        self.names = {id: user["name"] for id, user in answer["users"].items() if id != answer["currentUser"]["id"]}
        self.online = set()

    def open_whos_online(self):
        self.pusher = PusherSwift(self.gateway, "5.1.1")
        # The library names no Content-Type.
        body = f"socket_id={self.pusher.socket_id}&channel_name=presence-chat"
        auth = self.http.post(f"{self.gateway.url}/pusher/auth/presence", data=body, timeout=PATIENCE).json()
        self.online = set(self.pusher.subscribe("presence-chat", **auth)["presence"]["ids"])

    def sees_someone_come(self):
        member = self.pusher.receive("pusher_internal:member_added")
        assert all(isinstance(value, str) for value in member["user_info"].values()), "the app would skip them"
        self.names.setdefault(member["user_id"], member["user_info"]["name"])
        self.online.add(member["user_id"])

    def sees_someone_go(self):
        self.online.remove(self.pusher.receive("pusher_internal:member_removed")["user_id"])

    def log_out(self):
        self.pusher.socket.close()

    @property
    def rows(self):
        return sorted(name + " [Online]" * (id in self.online) for id, name in self.names.items())


@pytest.fixture
def dashboard(broker):
    return broker.subscribe("live/lobby/#")


def test_floating_hearts(broker, gateway, dashboard):
    assert "It works!" in requests.get(gateway.url, timeout=PATIENCE).text
    ana, ben = HeartsPhone(gateway, "ANA-PHONE"), HeartsPhone(gateway, "BEN-PHONE")

    # Ana taps the heart. It floats on Ben's phone, her own ignores the echo, and MQTT hears of it.
    ana.tap_the_heart()
    assert ben.floats_a_heart_for_the_next_like()
    assert not ana.floats_a_heart_for_the_next_like()
    dashboard.expect_log('live/lobby/like/ANA-PHONE {"signal":"like"')

    # Someone presses a button that speaks only MQTT.
    broker.publish("live/lobby/like", "1")
    assert ana.floats_a_heart_for_the_next_like() and ben.floats_a_heart_for_the_next_like()

    # The tutorial's own backend would do as well as the guest route.
    gateway.pusher_server().trigger("likes", "like", {"uuid": ben.uuid})
    assert ana.floats_a_heart_for_the_next_like()
    assert not ben.floats_a_heart_for_the_next_like()


def test_whos_online(broker, gateway, dashboard):
    # Both log in before either subscribes, which makes the tutorial's backend take Ana for Ben.
    ana, ben = ChatPhone(gateway, "ana"), ChatPhone(gateway, "ben")
    ana.open_whos_online()
    assert ana.rows == []
    dashboard.expect_log('live/lobby/presence/.*"online":true,"name":"ana"')

    ben.open_whos_online()
    ana.sees_someone_come()
    assert (ana.rows, ben.rows) == (["ben [Online]"], ["ana [Online]"])

    ben.log_out()
    ana.sees_someone_go()
    assert ana.rows == ["ben"]

    # A van comes online over MQTT, and then loses power.
    van = broker.subscribe("live/lobby/like/#", will=("live/lobby/presence/van12", "offline"))
    broker.publish("live/lobby/presence/van12", {"online": True, "name": "Van", "info": {"seats": 3}}, retain=True)
    ana.sees_someone_come()
    assert ana.rows == ["Van [Online]", "ben"]
    van.kill()
    ana.sees_someone_go()
    assert ana.rows == ["Van", "ben"]

    # Ben logs in again, and is the same Ben.
    ChatPhone(gateway, "ben").open_whos_online()
    ana.sees_someone_come()
    assert ana.rows == ["Van", "ben [Online]"]

"""Three gateways on two ejabberd nodes make one room, and outlive either node."""

import subprocess
import time

import pytest

from harness import GANGWAY, PATIENCE, wait_until
from harness.cluster import Cluster
from harness.faults import ADDED, REMOVED, leader_of, let_absence_tell, within

pytestmark = pytest.mark.timeout(180)

CHANNEL = "presence-chat"

SILENCE = 20
"""Seconds within which a run is taken for dead without its will, which a killed node never sends."""


@pytest.fixture
def cluster(scope):
    return Cluster(scope).start()


@pytest.fixture
def gateways(cluster):
    return start_gateways(cluster)


def start_gateways(cluster):
    """Oldest first. The two that hear everything are on different nodes, and the third is beside the leader."""
    first, second = cluster
    gateways = [cluster.gateway(node) for node in (first, second, first)]
    for gateway in gateways:
        gateway.start(ready=False).wait_until_ready(timeout=60)
    assert leader_of(*gateways) is gateways[0]
    return gateways


class Member:
    """A Pusher app in the lobby, and the roster that it would show."""

    def __init__(self, gateway, user):
        self.user = user
        self.app = gateway.pusher_app("likes")
        self._roster = set(self.app.join(user))

    def roster(self):
        """Takes all events so far. No member may be added twice, or removed while absent."""
        for event in self.app.rest():
            if event.name == ADDED:
                assert event.data["user_id"] not in self._roster
                self._roster.add(event.data["user_id"])
            elif event.name == REMOVED:
                self._roster.remove(event.data["user_id"])
        return self._roster


def wait_for_rosters(members, users, timeout=PATIENCE):
    wait_until(lambda: all(member.roster() == users for member in members), f"rosters of {sorted(users)}", timeout)


@pytest.fixture
def members(gateways):
    """One on each gateway, who know each other and have no events left to take."""
    members = [Member(gateway, user) for gateway, user in zip(gateways, ["ana", "ben", "cy"], strict=True)]
    wait_for_rosters(members, {"ana", "ben", "cy"})
    return members


@pytest.fixture
def devices(cluster):
    """An MQTT client on each node that hears the lobby, by its user id."""
    return {f"van{number}": node.watch("live/lobby/#") for number, node in enumerate(cluster)}


def assert_nothing_more(gateways, members, devices, topic_filter):
    """A cluster keeps order only for each publisher, so every publisher sends a last like behind any second copy."""
    for number, gateway in enumerate(gateways):
        gateway.pusher_server().trigger("likes", "like", {"uuid": f"last{number}"})
    for user, device in devices.items():
        device.publish(f"live/lobby/like/last-{user}")

    for user in [f"last{number}" for number in range(len(gateways))] + [f"last-{user}" for user in devices]:
        for member in members:
            member.app.expect("like", {"uuid": user})
        for device in devices.values():
            device.expect(f"live/lobby/like/{user}")
    assert [member.app.rest() for member in members] == [[]] * len(members)
    assert [device.rest(topic_filter) for device in devices.values()] == [[]] * len(devices)


def retain_devices(node, count):
    publisher = node.watch()
    for number in range(count):
        publisher.publish(f"live/lobby/presence/van{number}", "online", retain=True)


def test_a_gateway_loads_what_only_the_other_node_replays(cluster):
    topics = ["live/lobby/presence/van0", "live/lobby/presence/van1"]
    for node, topic in zip(cluster, topics, strict=True):
        node.publish(topic, "online", retain=True)
    assert [list(node.retained("live/#")) for node in cluster] == [[topic] for topic in topics]

    for gateway in start_gateways(cluster):
        assert set(gateway.pusher_app().join("ana")) == {"ana", "van0", "van1"}


def test_loading_a_channel_leaves_the_third_gateway_hearing_it(cluster, gateways):
    """ejabberd counts a filter's subscribers, and an UNSUBSCRIBE right behind its SUBSCRIBE may be counted twice."""
    app, device = gateways[2].pusher_app(), cluster.nodes[0].watch()
    for number in range(60):
        channel = f"news{number}"
        app.subscribe(channel)
        device.publish(f"live/_doors/pusher/{channel}/event/headline", "{}")
        app.expect("headline", channel=channel)


def test_likes_cross_once(gateways, members, devices):
    for gateway, member in zip(gateways, members, strict=True):
        gateway.pusher_server().trigger("likes", "like", {"uuid": member.user})
    for user, device in devices.items():
        device.publish(f"live/lobby/like/{user}")

    for user in ["ana", "ben", "cy", *devices]:
        for member in members:
            member.app.expect("like", {"uuid": user})
        for device in devices.values():
            device.expect(f"live/lobby/like/{user}")
    assert_nothing_more(gateways, members, devices, "live/lobby/like/#")


@pytest.mark.parametrize(
    ("signal", "data"),
    [("reaction", {"emoji": "🎉"}), ("location", {"lat": 1, "lon": 2})],
    ids=["reaction", "location"],
)
def test_reactions_and_positions_cross_once(gateways, members, devices, signal, data):
    for member in members:
        member.app.send(f"client-{signal}", data, CHANNEL)
    for user, device in devices.items():
        device.publish(f"live/lobby/{signal}/{user}", data, retain=signal == "location")

    for user in ["ana", "ben", "cy", *devices]:
        for member in members:
            if member.user != user:
                member.app.expect(f"client-{signal}", data, user_id=user)
        for device in devices.values():
            device.expect(f"live/lobby/{signal}/{user}", **data)
    assert_nothing_more(gateways, members, devices, f"live/lobby/{signal}/#")


def test_an_apps_joining_and_leaving_cross_once(gateways, members, devices):
    for number, gateway in enumerate(gateways):
        user = f"guest{number}"
        guest = gateway.pusher_app()
        assert set(guest.join(user)) == {"ana", "ben", "cy", user}
        for member in members:
            member.app.expect(ADDED, {"user_id": user, "user_info": {"name": user}})
        for device in devices.values():
            device.expect(f"live/lobby/presence/{user}/+", online=True)

        guest.close()
        for member in members:
            member.app.expect(REMOVED, {"user_id": user})
        for device in devices.values():
            device.expect(f"live/lobby/presence/{user}/+", "")
    assert_nothing_more(gateways, members, devices, "live/lobby/like/#")


def test_a_devices_joining_and_its_will_cross_once(cluster, gateways, members, devices):
    for number, node in enumerate(cluster):
        user = f"bus{number}"
        topic = f"live/lobby/presence/{user}"
        device = node.subscribe("live/lobby/like/#", will=(topic, "offline"))
        node.publish(topic, "online", retain=True)
        for member in members:
            member.app.expect(ADDED, {"user_id": user, "user_info": {"name": user, "id": user}})

        device.kill()
        for member in members:
            member.app.expect(REMOVED, {"user_id": user})
    assert_nothing_more(gateways, members, devices, "live/lobby/like/#")


def test_5000_retained_devices_load_whole(cluster):
    retain_devices(cluster.nodes[1], 5000)
    vans = {f"van{number}" for number in range(5000)}

    for gateway in start_gateways(cluster):
        assert set(gateway.pusher_app().join("ana")) == vans | {"ana"}
        wait_until(lambda g=gateway: g.metric("roster_complete") == 1, "the roster to be called complete", 30)
        assert gateway.log_lines("the roster is incomplete") == []
        assert gateway.metric("mqtt_dropped_by_broker_total") == 0


def test_a_replay_that_ejabberd_caps_is_not_called_complete(scope):
    cluster = Cluster(scope, {"match_retained_limit": None}).start()
    retain_devices(cluster.nodes[1], 5000)

    gateways = [cluster.gateway(node).start(ready=False) for node in cluster]

    for gateway in gateways:
        gateway.wait_until_ready(timeout=60)
        gateway.expect_log("the roster is incomplete", timeout=30)
        assert 0 < gateway.metric("members") < 5000
        assert gateway.metric("roster_complete") == 0


def test_no_loss_is_reported_while_idle(gateways, members):
    # Several heartbeats, each of which could show a false gap.
    time.sleep(SILENCE)

    for gateway in gateways:
        assert gateway.metric("mqtt_dropped_by_broker_total") == 0
        assert gateway.metric("roster_complete") == 1
        assert gateway.log_lines(r"dropped \d+ messages|the roster is incomplete") == []
    assert [member.app.rest() for member in members] == [[], [], []]


@pytest.mark.parametrize("side", [0, 1], ids=["the leader's node", "the other node"])
def test_gateways_move_to_the_other_node_when_theirs_is_killed(cluster, gateways, members, side):
    doomed = cluster.nodes[side]
    survivor = cluster.other_than(doomed)
    moving = [gateway for gateway in gateways if gateway.broker is doomed]
    doomed.publish("live/lobby/presence/van12", "online", retain=True)
    survivor.publish("live/lobby/presence/van13", "online", retain=True)
    leaver = Member(moving[0], "dee")
    wait_for_rosters(members, {"ana", "ben", "cy", "dee", "van12", "van13"})
    connects = {gateway: gateway.metric("mqtt_connects_total") for gateway in moving}

    with within(5, "its gateways are ready on the other node"):
        doomed.kill()
        leaver.app.close()
        survivor.publish("live/lobby/presence/van13", "offline", retain=True)
        for gateway in moving:
            wait_until(lambda g=gateway: g.metric("mqtt_connects_total") > connects[g] and g.ready, "it to move")
    for gateway in moving:
        # Its apps' fences go by this.
        gateway.broker = survivor

    time.sleep(SILENCE)
    let_absence_tell()
    truth = {"ana", "ben", "cy", "van12"}
    assert [member.roster() for member in members] == [truth] * 3
    assert [set(gateway.pusher_app().join("ana")) for gateway in gateways] == [truth] * 3
    assert not survivor.retained("live/lobby/presence/dee/#")
    assert leader_of(*gateways)
    assert_nothing_more(gateways, members, {"van12": survivor.watch("live/lobby/#")}, "live/lobby/like/#")
    # What only the dead node would replay cannot be loaded.
    assert [gateway.metric("roster_complete") for gateway in moving] == [0] * len(moving)


def test_the_check_passes_on_each_node_and_does_not_rely_on_packet_ids(cluster):
    command = [GANGWAY, "check", "--broker", "-c", cluster.gateway(cluster.nodes[0]).config_path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=50)

    assert result.returncode == 0, result.stdout + result.stderr
    for node in cluster:
        prefix = f"{node.url}: "
        lines = [line.removeprefix(prefix) for line in result.stdout.splitlines() if line.startswith(prefix)]
        assert lines[:4] == ["login: ok", "ACLs: ok", "retain: ok", "will: ok"]
        findings = dict(line.split(": ", 1) for line in lines[4:])
        assert list(findings)[:3] == ["packet ids", "replay order", "overlapping filters"]
        assert findings["session"].startswith("kept for ONLY 300 s of the 3600 s")
        assert findings["queue"].startswith("kept all")
        assert findings["next node"].startswith("the session follows")
        assert findings["leader's crash"].startswith("MAY lose")
        assert "not relied on" in findings["packet ids"]

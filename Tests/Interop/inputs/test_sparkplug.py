"""Sparkplug B, as pysparkplug's edge node speaks it."""

import pytest

from harness import wait_until
from harness.edge_node import EdgeNode
from harness.faults import leader_of
from harness.newcomer import lobby_of
from harness.streams import Service
from harness.web import vans

CRANE, HOOK, CAB = "yard/crane", "yard/crane/hook", "yard/crane/cab"
RULE = {"format": "sparkplug", "room": "lobby", "fields": {"lat": "GPS/Lat", "lon": "GPS/Lon", "value": "Horn"}}


def fix(lat, lon, datatype="DOUBLE", alias=1):
    return [
        {"name": "GPS/Lat", "alias": alias, "datatype": datatype, "value": lat},
        {"name": "GPS/Lon", "alias": alias + 1, "datatype": datatype, "value": lon},
    ]


def horn(value, **flags):
    return {"name": "Horn", "alias": 9, "datatype": "BOOLEAN", "value": value, **flags}


def places(gateway):
    return {user: (position["lat"], position["lon"]) for user, position in lobby_of(gateway).positions.items()}


@pytest.fixture
def node(broker):
    return EdgeNode(broker)


@pytest.fixture
def gateway(start_gateway):
    return leader_of(start_gateway({"inputs": [RULE]}))


@pytest.fixture(params=["a restart", "a change of leader"])
def next_leader(request, gateway, start_gateway):
    successor = gateway if request.param == "a restart" else start_gateway({"inputs": [RULE]})

    def interrupt():
        gateway.settle()
        gateway.stop()
        if successor is gateway:
            gateway.start()
        return leader_of(successor)

    return interrupt


@pytest.mark.parametrize("end", ["disconnect", "kill"])
def test_births_and_deaths_are_presence_and_a_node_takes_its_devices(gateway, node, end):
    node.connect(*fix(1, 2), hook=fix(3, 4, alias=3), cab=[horn(False)])
    assert lobby_of(gateway).members == {CRANE, HOOK, CAB}
    assert places(gateway) == {CRANE: (1, 2), HOOK: (3, 4)}
    node.deregister("cab")
    assert lobby_of(gateway).members == {CRANE, HOOK}

    # On a clean disconnect, pysparkplug's death has the `bdSeq` of its next connection, and no will follows.
    getattr(node, end)()
    lobby = lobby_of(gateway)
    assert (lobby.members, lobby.positions) == (set(), {})


def test_a_late_will_does_not_end_a_newer_birth(broker, gateway, node):
    node.connect(hook=[])
    newer = EdgeNode(broker).connect()
    newer.disconnect()
    newer.connect(hook=[])

    node.kill()
    assert lobby_of(gateway).members == {CRANE, HOOK}


@pytest.mark.parametrize("by_alias", [False, True])
def test_data_moves_a_pin_by_what_has_changed(gateway, node, by_alias):
    node.connect(*fix(52.1, 5.2, "FLOAT"), hook=fix(3, 4, alias=3))
    node.update(fix(52.1, 5.3, "FLOAT")[1], by_alias=by_alias)
    node.update(*fix(5, 6, alias=3), device="hook", by_alias=by_alias)
    assert places(gateway) == {CRANE: (52.1, 5.3), HOOK: (5, 6)}


def test_aliases_devices_and_the_will_outlast_the_leader(node, next_leader):
    node.connect(*fix(1, 2), hook=fix(3, 4, "INT16", alias=3))
    leader = next_leader()
    node.update(*fix(5, 6), by_alias=True)
    node.update(*fix(-7, -8, "INT16", alias=3), device="hook", by_alias=True)
    assert places(leader) == {CRANE: (5, 6), HOOK: (-7, -8)}
    node.kill()
    assert lobby_of(leader).members == set()


def test_an_erasure_reaches_the_note_of_a_renamed_device(broker, start_gateway, node):
    def notes():
        return [topic for topic in broker.retained("live/_gateways/_notes/#") if "hook" in topic]

    gateway = leader_of(start_gateway(vans() | {"inputs": [RULE | {"room": "vans", "user": "van-{user}"}]}))
    node.connect(hook=fix(3, 4))
    wait_until(notes, "the note")
    Service(gateway).call("DELETE", "/rooms/vans/users/van-yard%2Fcrane%2Fhook")
    wait_until(lambda: not notes(), "the note to go")


def test_a_new_birth_gives_aliases_new_meanings(gateway, node):
    node.connect(*fix(1, 2, alias=1)).disconnect()
    node.connect(*fix(1, 2, alias=2))
    node.update(*fix(5, 6, alias=2), by_alias=True)
    assert places(gateway) == {CRANE: (5, 6)}


@pytest.mark.parametrize(("datatype", "unit"), [("INT8", 1), ("INT16", 100), ("INT32", 10**7), ("INT64", 10**12)])
def test_signed_integers_are_scaled(start_gateway, node, datatype, unit):
    gateway = leader_of(start_gateway({"inputs": [RULE | {"scale": {"lat": 1 / unit, "lon": 1 / unit}}]}))
    node.connect(*fix(-33 * unit, 18 * unit, datatype))
    assert places(gateway)[CRANE] == pytest.approx((-33, 18))
    node.update(*fix(34 * unit, -70 * unit, datatype), by_alias=True)
    assert places(gateway)[CRANE] == pytest.approx((34, -70))


def test_a_button_is_a_like_each_time_it_is_pressed(gateway, node, watcher):
    def likes():
        gateway.settle()
        return len(watcher.rest("live/lobby/like/yard%2Fcrane"))

    node.connect(horn(True))
    for state in (horn(False), horn(True, is_historical=True), horn(None)):
        node.update(state)
    assert likes() == 0
    node.update(horn(True))
    assert likes() == 1
    node.update(horn(False), horn(True), horn(False), horn(True), by_alias=True)
    assert likes() == 2


def test_no_rebirth_is_asked_for_by_default(start_gateway, node, watcher):
    node.connect(*fix(1, 2))
    gateway = leader_of(start_gateway({"inputs": [RULE]}))
    node.update(*fix(3, 4), by_alias=True)
    assert "rebirth: true" in watcher.expect("live/_errors").text
    lobby = lobby_of(gateway)
    assert (lobby.members, lobby.positions) == ({CRANE}, {})
    assert watcher.rest("spBv1.0/+/NCMD/#") == []


def test_a_rebirth_is_asked_for_once_where_that_is_allowed(broker, start_gateway, node, watcher):
    node.connect(*fix(1, 2), hook=fix(1, 2, alias=3))
    gateway = leader_of(start_gateway({"inputs": [RULE | {"rebirth": True}]}))
    for _ in range(2):
        node.update(*fix(3, 4), by_alias=True)
        node.update(*fix(3, 4, alias=3), device="hook", by_alias=True)
        gateway.settle()
        gateway.restart()
        leader_of(gateway)

    [command] = watcher.rest("spBv1.0/+/NCMD/#")
    assert command.topic == "spBv1.0/yard/NCMD/crane"
    assert node.decode_command(command.payload) == [["Node Control/Rebirth", "BOOLEAN", True]]
    assert broker.retained("spBv1.0/#") == {}

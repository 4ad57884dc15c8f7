"""Uplinks as The Things Stack and ChirpStack send them, with all that surrounds a device's own fields."""

import pytest

from harness.faults import leader_of
from harness.newcomer import lobby_of

MAST = {"latitude": 48.5, "longitude": 9.5, "altitude": 30}
HERE = {"latitude": 52.1, "longitude": 5.2}
EUI = "00a1b2c3d4e5f607"
TIME = "2026-03-01T08:00:00.123456789"
TTN_IDS = {"device_id": EUI, "application_ids": {"application_id": "herd"}, "dev_addr": "260B1234"}
DEVICE = {"tenantName": "Acme", "applicationName": "herd", "deviceName": "Cow 7", "devEui": EUI, "tags": {}}


def ttn(decoded, count=41, session="AYx1"):
    uplink = {
        "session_key_id": session,
        "f_port": 2,
        "f_cnt": count,
        "frm_payload": "AYgH8ygAyyAABLA=",
        "decoded_payload": decoded,
        "rx_metadata": [{"gateway_ids": {"gateway_id": "mast"}, "rssi": -97, "location": MAST}],
        "settings": {"data_rate": {"lora": {"bandwidth": 125000, "spreading_factor": 7}}, "frequency": "868100000"},
        "locations": {"user": MAST | {"source": "SOURCE_REGISTRY"}},
        "received_at": TIME + "Z",
    }
    uplink = {key: value for key, value in uplink.items() if value}
    return f"v3/herd@acme/devices/{EUI}/up", {"end_device_ids": TTN_IDS, "uplink_message": uplink}


def chirpstack(decoded, count=41, session="00189440"):
    return f"application/17c82e96/device/{EUI}/event/up", {
        "deduplicationId": f"3ac7e3c4-4401-4b8d-9386-{session}{count:04}",
        "time": TIME + "+00:00",
        "deviceInfo": DEVICE,
        "devAddr": session,
        "fCnt": count,
        "fPort": 2,
        "data": "AYgH8ygAyyAABLA=",
        "object": decoded,
        "rxInfo": [{"gatewayId": "0016c001f153a14c", "rssi": -97, "location": MAST}],
        "txInfo": {"frequency": 868100000},
    }


both_servers = pytest.mark.parametrize("server", [ttn, chirpstack])


@pytest.fixture
def read(start_gateway):
    def start(server, **rule):
        rule = {"format": server.__name__, "room": "lobby", "timeout": "1h"} | rule
        return leader_of(start_gateway({"inputs": [rule]}))

    return start


def place(gateway):
    position = lobby_of(gateway).positions[EUI]
    return position["lat"], position["lon"]


@pytest.mark.parametrize(
    ("server", "decoded"),
    [
        (ttn, {"temperature_2": 21.5, "gps_1": HERE | {"altitude": 12}}),
        (chirpstack, {"temperatureSensor": {"2": 21.5}, "gpsLocation": {"1": HERE | {"altitude": 12}}}),
    ],
)
def test_cayenne(broker, read, watcher, server, decoded):
    read(server)
    broker.publish(*server(decoded))
    watcher.expect(f"live/lobby/location/{EUI}", lat=52.1, lon=5.2, altitude=12, time="2026-03-01T08:00:00.123Z")


@both_servers
@pytest.mark.parametrize("decoded", [None, {"volts": 3.6}, {"latitude": 0, "longitude": 0}])
def test_an_uplink_without_a_fix_is_not_placed_at_the_mast(broker, read, server, decoded):
    gateway = read(server)
    broker.publish(*server(decoded))
    lobby = lobby_of(gateway)
    assert (lobby.members, lobby.positions) == ({EUI}, {})
    assert gateway.metric("input_refused_total") == 0


def test_a_solved_location(broker, read):
    gateway = read(ttn)
    solved = {"service": "lora-cloud-device-management-v1-wifi", "location": HERE | {"accuracy": 40}}
    broker.publish(
        f"v3/herd@acme/devices/{EUI}/location/solved", {"end_device_ids": TTN_IDS, "location_solved": solved}
    )
    assert place(gateway) == (52.1, 5.2)


def test_a_location_event(broker, read):
    gateway = read(chirpstack)
    event = {"deviceInfo": DEVICE, "location": HERE | {"source": "GEO_RESOLVER_WIFI", "accuracy": 40}}
    broker.publish(f"application/17c82e96/device/{EUI}/event/location", event)
    assert place(gateway) == (52.1, 5.2)


@both_servers
def test_fields_name_a_decoders_own_keys(broker, read, server):
    gateway = read(server, fields={"lat": "fix.n", "lon": "fix.e"}, scale={"lat": 0.001, "lon": 0.001})
    broker.publish(*server({"home": MAST, "fix": {"n": 52100, "e": 5200}}))
    assert place(gateway) == pytest.approx((52.1, 5.2))


@both_servers
def test_a_press_counts_once_for_each_frame(broker, read, watcher, server):
    gateway = read(server, fields={"value": "button"})
    for button, count, likes in [(True, 0, 1), (True, 0, 0), (False, 1, 0), (1, 2, 1), (1, 2, 0)]:
        broker.publish(*server({"button": button}, count))
        gateway.settle()
        assert len(watcher.rest("live/lobby/like/#")) == likes, (button, count)

    broker.publish(*server({"button": True}, 2, session="01fe22aa"))
    watcher.expect(f"live/lobby/like/{EUI}")


@both_servers
def test_a_decoder_may_choose_the_room_and_meet_a_condition(broker, read, watcher, server):
    read(server, room="pen-{room}", fields={"room": "pen"}, when={"kind": "fix"})
    broker.publish(*server(MAST | {"pen": 17.0, "kind": "test"}))
    broker.publish(*server(HERE | {"pen": 17.0, "kind": "fix"}, count=42))
    assert watcher.expect(f"live/pen-17/location/{EUI}").json["lat"] == 52.1


def test_each_simulated_press_counts(broker, read, watcher):
    gateway = read(ttn, fields={"value": "button"})
    topic, uplink = ttn({"button": True}, count=0, session="")
    for second in (1, 2):
        broker.publish(topic, uplink | {"simulated": True, "received_at": f"2026-03-01T08:00:0{second}Z"})
    gateway.settle()
    assert len(watcher.rest("live/lobby/like/#")) == 2


def test_kept_fields_survive_a_solved_location_that_comes_first(broker, read, watcher):
    read(ttn, keep={"battery": "volts"})
    solved = {"end_device_ids": TTN_IDS, "location_solved": {"service": "frm-payload", "location": HERE}}
    broker.publish(f"v3/herd@acme/devices/{EUI}/location/solved", solved)
    broker.publish(*ttn(HERE | {"volts": 3.6}))
    assert watcher.expect(f"live/lobby/location/{EUI}").json["data"] == {"battery": 3.6}

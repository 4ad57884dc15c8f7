"""A room with `crowd: {rate: N}`."""

from harness.flood import flood

CROWDED = {"rooms": {"lobby": {"crowd": {"rate": 8}}}}


def test_apps_get_a_sample_with_the_rare_emoji_while_mqtt_and_stats_stay_exact(broker, start_gateway):
    gateway = start_gateway(CROWDED)
    socketio, pusher = gateway.socketio_app(), gateway.pusher_app("likes")
    stats, mirror = broker.watch("live/lobby/stats"), broker.watch("mirror/socketio")
    likes = [("live/lobby/like/fan", "")] * 150
    flood(broker.port, [*likes, ("live/lobby/reaction/ana", "🦄"), *likes])

    socketio.expect("reaction", {"user": "ana", "emoji": "🦄"})
    counted = 0
    while counted < 300:
        counted += stats.inbox.next().json["likes"]
    assert counted == 300
    assert sum(message.json[0] == "like" for message in mirror.rest()) == 300
    assert 0 < len(pusher.rest()) < 30


def test_other_rooms_and_positions_are_not_thinned(broker, start_gateway):
    gateway = start_gateway(CROWDED)
    lobby, yard = gateway.socketio_app(), gateway.socketio_app("ana", "yard")
    flood(broker.port, [("live/yard/like", "")] * 100 + [("live/lobby/location/van", f"1,{n}") for n in range(100)])
    assert len(yard.rest()) == 100
    assert [event.data for event in lobby.rest()] == [f"van:1,{n}" for n in range(100)]

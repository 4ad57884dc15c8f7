"""The manual's advice for a device that reconnects under a new client id."""


def connect(broker, connection):
    """Its own level, and an empty retained will there."""
    topic = f"live/lobby/presence/van12/{connection}"
    device = broker.subscribe("live/lobby/stats", "-V", "5", "--will-topic", topic, "--will-retain", "--will-qos", "1")
    broker.publish(topic, "online", retain=True)
    return device


def test_a_level_for_each_connection_with_an_empty_will_survives_late_wills_and_leaves_nothing(broker, gateway):
    app, watcher = gateway.socketio_app(), broker.watch("live/lobby/presence/van12/+")
    device = connect(broker, 0)
    app.expect("join", "van12")

    for connection in range(1, 4):
        old, device = device, connect(broker, connection)
        old.kill()
        watcher.expect(f"live/lobby/presence/van12/{connection - 1}", "")
    assert app.rest() == []
    assert list(broker.retained("live/lobby/presence/van12/#")) == ["live/lobby/presence/van12/3"]

    device.kill()

    app.expect("disappear", "van12")
    assert broker.retained("live/lobby/presence/van12/#") == {}

"""The unmodified package against the door. The `sdk` fixture checks that it dials nothing else."""

from harness.videosdk_app import videosdk_token


def test_a_newcomer_gets_the_roster_and_the_positions(sdk, broker, gateway):
    broker.publish("live/lobby/presence/van12", "online", retain=True)
    broker.publish("live/lobby/location/van12", "52.3731,4.8920", retain=True)
    ana = sdk.join(gateway, "ana", mode="SIGNALLING_ONLY")
    assert [(message["senderId"], message["message"]) for message in ana.subscribe("LOCATION")] == [
        ("van12", "52.3731,4.8920")
    ]
    assert ana.rest() == [("joined", {"id": "van12", "name": "van12"})]


def test_other_topics_cross_gateways_with_payload_history_and_send_only(sdk, start_gateway, watcher):
    first, second = start_gateway(), start_gateway()
    ana, ben = sdk.join(first, "ana"), sdk.join(second, "ben", "CHAT")
    ana.publish("CHAT", "for cy", persist=True, sendOnly=["cy"])
    ana.publish("CHAT", "hello", {"bold": True}, persist=True)
    heard = ben.expect("message")
    assert (heard["message"], heard["senderName"], heard["payload"]) == ("hello", "Ana", {"bold": True})
    watcher.expect("live/_doors/videosdk/lobby/history/#", message="hello")

    third = start_gateway()
    assert sdk.join(third, "dee").subscribe("CHAT") == [heard]
    cy = sdk.join(third, "cy", token=videosdk_token(participantId="cy"))
    assert [message["message"] for message in cy.subscribe("CHAT")] == ["for cy", "hello"]


def test_no_refusal_sends_the_package_to_its_vendor(sdk, start_gateway):
    gateway = start_gateway()
    for token in [
        "nonsense",
        videosdk_token("another secret"),
        videosdk_token(algorithm="HS512"),
        videosdk_token(exp=1),
        videosdk_token(permissions=["ask_join"]),
        videosdk_token(roomId="attic"),
        videosdk_token(participantId="ben"),
    ]:
        assert not sdk.knock(gateway, "ana", token=token).entered
    assert not sdk.knock(gateway, "ana", room="no.such.room").entered
    assert gateway.metric("videosdk_refusals_total", of="connect") == 8
    assert not sdk.knock(start_gateway({"videosdk": {"secret": None}}), "ana").entered

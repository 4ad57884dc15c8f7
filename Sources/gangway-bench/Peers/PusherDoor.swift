struct PusherDoor: Peer {
    let name = "pusher"
    let isRival = false
    let handshake = Handshake(
        path: "/app/demo-key?protocol=7",
        steps: [
            .expect("pusher:connection_established"),
            .send(#"{"event":"pusher:subscribe","data":{"channel":"likes"}}"#),
            .expect("pusher_internal:subscription_succeeded"),
        ])

    func start(on stage: Stage) throws -> Ports {
        try stage.startGateway(
            """
            pusher: { app_id: "1", key: demo-key, secret: demo-secret }
            rooms:
              lobby:
                pusher: { likes: likes, presence: presence-chat }
            """)
    }
}

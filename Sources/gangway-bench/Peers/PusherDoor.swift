struct PusherDoor: Peer {
    var isSecure = false
    var brokerSettings = ""
    /// How many rooms bridge.yml names before the lobby.
    var otherRooms = 0
    let isRival = false

    var name: String { isSecure ? "pusher-tls" : "pusher" }
    var handshake: Handshake { handshake(channel: "likes") }

    func handshake(inRoom number: Int) -> Handshake { handshake(channel: "likes-r\(number)") }

    func start(on stage: Stage) throws -> Ports {
        let others = (0..<otherRooms).map { "  other\($0): { pusher: { likes: hearts\($0) } }\n" }.joined()
        return try stage.startGateway(
            """
            pusher: { app_id: "1", key: demo-key, secret: demo-secret }
            rooms:
            \(others)
              lobby:
                pusher: { likes: likes, presence: presence-chat }
              "{room}":
                pusher: { likes: "likes-{room}" }
            """, isSecure: isSecure, brokerSettings: brokerSettings)
    }

    private func handshake(channel: String) -> Handshake {
        Handshake(
            path: "/app/demo-key?protocol=7", isSecure: isSecure,
            steps: [
                .expect("pusher:connection_established"),
                .send(#"{"event":"pusher:subscribe","data":{"channel":"\#(channel)"}}"#),
                .expect("pusher_internal:subscription_succeeded"),
            ])
    }
}

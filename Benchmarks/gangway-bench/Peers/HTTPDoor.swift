struct HTTPDoor: Peer {
    let name = "http"
    let isRival = false

    var handshake: Handshake { handshake(in: "lobby") }

    func handshake(inRoom number: Int) -> Handshake { handshake(in: "r\(number)") }

    /// All guests here have one address, and so share one rate.
    func start(on stage: Stage) throws -> Ports {
        try stage.startGateway(
            """
            http:
            limits: { messages_per_second: 1000000 }
            rooms:
              "{room}": { http: { open: true } }
            """)
    }

    private func handshake(in room: String) -> Handshake {
        Handshake(path: "/rooms/\(room)/events", isEventStream: true, steps: [.expect("recovered")])
    }
}

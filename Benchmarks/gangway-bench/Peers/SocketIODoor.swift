struct SocketIODoor: Peer {
    static let path = "/socket.io/?EIO=4&transport=websocket"

    var lobby = "{ socketio: { namespace: /, open: true } }"
    let name = "socketio"
    let isRival = false

    var handshake: Handshake { handshake(connect: "40") }

    func handshake(inRoom number: Int) -> Handshake { handshake(connect: "40/r\(number),") }

    func start(on stage: Stage) throws -> Ports {
        try stage.startGateway(
            """
            socketio: { secret: bench-secret }
            rooms:
              lobby: \(lobby)
              "{room}": { socketio: { open: true } }
            """)
    }

    func reply(to message: UnsafeRawBufferPointer) -> String? {
        let ping = "2"
        let pong = "3"
        return message.elementsEqual(ping.utf8) ? pong : nil
    }

    private func handshake(connect: String) -> Handshake {
        Handshake(
            path: Self.path,
            steps: [.expect("0{"), .send(connect), .expect(connect + "{")])
    }
}

struct SocketIODoor: Peer {
    let name = "socketio"
    let isRival = false
    let handshake = Handshake(
        path: "/socket.io/?EIO=4&transport=websocket", steps: [.expect("0{"), .send("40"), .expect("40{")])

    func start(on stage: Stage) throws -> Ports {
        try stage.startGateway(
            """
            socketio: { secret: demo-secret }
            rooms:
              lobby:
                socketio: { namespace: /, open: true }
            """)
    }

    func reply(to message: UnsafeRawBufferPointer) -> String? {
        let (ping, pong) = ("2", "3")
        return message.elementsEqual(ping.utf8) ? pong : nil
    }
}

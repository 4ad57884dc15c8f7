import Text

/// How a client gets from a new connection to an acknowledged subscription.
struct Handshake {
    enum Step {
        case send(Bytes, as: WebSocket.Opcode)
        /// Waits for a message that holds these bytes.
        case expect(Bytes)

        static func send(_ text: String) -> Step { .send(Bytes(text), as: .text) }
        static func expect(_ text: String) -> Step { .expect(Bytes(text)) }
    }

    let path: String
    var subprotocol: String?
    let steps: [Step]

    /// The clients go through each step together, since Mosquitto can take 100 ms over a lone one's.
    func subscribe(_ count: Int, port: UInt16) throws -> [WebSocket] {
        let sockets = try (0..<count).map { _ in try WebSocket(port: port, path: path, subprotocol: subprotocol) }
        for socket in sockets { try socket.awaitUpgrade() }
        for step in steps {
            for socket in sockets {
                switch step {
                case .send(let payload, let opcode): try socket.send(payload, as: opcode)
                case .expect(let bytes): try socket.skip(toMessageWith: bytes)
                }
            }
        }
        return sockets
    }
}

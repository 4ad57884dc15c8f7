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
    var isSecure = false
    /// The path gives Server-Sent Events, and no upgrade.
    var isEventStream = false
    /// Its WebSocket carries lines.
    var hasLines = false
    let steps: [Step]

    /// The clients go through each step together, since Mosquitto can take 100 ms over a lone one's.
    static func perform(_ handshakes: [Handshake], port: UInt16) throws -> [any MessageReader] {
        if handshakes[0].isEventStream {
            let sources = try handshakes.map { try EventSource(Socket(port: port), path: $0.path) }
            for source in sources { try source.awaitAnswer() }
            for case .expect(let bytes) in handshakes[0].steps {
                for source in sources { try source.skip(toMessageWith: bytes) }
            }
            return sources
        }
        let sockets = try handshakes.map {
            try WebSocket(Socket(port: port, isSecure: $0.isSecure), path: $0.path, subprotocol: $0.subprotocol)
        }
        for socket in sockets { try socket.awaitUpgrade() }
        for index in handshakes[0].steps.indices {
            for (socket, handshake) in zip(sockets, handshakes) {
                switch handshake.steps[index] {
                case .send(let payload, let opcode): try socket.send(payload, as: opcode)
                case .expect(let bytes): try socket.skip(toMessageWith: bytes)
                }
            }
        }
        return handshakes[0].hasLines ? sockets.map(LineReader.init) : sockets
    }
}

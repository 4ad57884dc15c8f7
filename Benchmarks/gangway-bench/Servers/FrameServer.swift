import Text

/// Writes ready-made frames to WebSockets: like 0 to each as it connects, and all the others when asked for
/// `startPath`. It is this program in a process of its own, so that it has a CPU clock of its own.
struct FrameServer {
    static let flag = "--serve-frames"
    static let startPath = "/start"

    /// Our own clients are the only ones, and they do not check `Sec-WebSocket-Accept`.
    private static let upgrade = Bytes("HTTP/1.1 101 Switching Protocols\r\n\r\n")

    private let listener: Socket
    private let burst: Bytes

    init(_ arguments: ArraySlice<String>) throws {
        guard arguments.count == 2, let port = arguments.first.flatMap({ UInt16($0) }),
            let likes = arguments.last.flatMap({ Int($0) }), likes > 0
        else { throw Failure("\(Self.flag) needs a port and a number of likes") }
        burst = (1...likes).flatMap(Self.frame)
        listener = try Socket.listening(on: port)
    }

    func serve() throws -> Never {
        var subscribers: [Socket] = []
        while true {
            let socket = try Socket(acceptedBy: listener)
            // Whoever only looks whether the port is open hangs up without a request.
            guard let path = try? socket.requestPath() else { continue }
            if path == Self.startPath {
                for subscriber in subscribers { try subscriber.send(burst) }
            } else {
                try socket.send(Self.upgrade + Self.frame(serial: 0))
                subscribers.append(socket)
            }
        }
    }

    /// What a Pusher subscriber in the lobby is sent for that like.
    private static func frame(serial: Int) -> Bytes {
        let text = Bytes(#"{"event":"like","channel":"likes","data":"{\"uuid\":\"fan~\#(serial)\"}"}"#)
        return [0x80 | WebSocket.Opcode.text.rawValue, UInt8(text.count)] + text
    }
}

import Text

/// As much of a WebSocket client as a subscriber needs. The servers measured here do not fragment messages.
final class WebSocket: MessageReader {
    enum Opcode: UInt8 {
        case text = 1
        case binary = 2
        case close = 8
        case ping = 9
        case pong = 10
    }

    let socket: Socket
    private(set) var messageCount = 0
    /// The start of a frame whose end has not come.
    private var partial = Bytes()

    init(_ socket: Socket, path: String, subprotocol: String?) throws {
        self.socket = socket
        var headers = [
            "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13",
            "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
        ]
        if let subprotocol { headers.append("Sec-WebSocket-Protocol: \(subprotocol)") }
        try socket.get(path, headers: headers)
    }

    func awaitUpgrade() throws {
        let status = try socket.responseStatus()
        guard status == 101 else { throw Failure("an upgrade was answered with \(status ?? 0)") }
    }

    func send(_ text: String) throws { try send(Bytes(text), as: .text) }

    func send(_ payload: Bytes, as opcode: Opcode) throws {
        let length: Bytes = payload.count < 126 ? [0x80 | UInt8(payload.count)] : [0xFE] + payload.count.twoBytes
        let maskThatChangesNothing: Bytes = [0, 0, 0, 0]
        try socket.send([0x80 | opcode.rawValue] + length + maskThatChangesNothing + payload)
    }

    func receive(
        using buffer: UnsafeMutableRawBufferPointer, waiting: Bool, each handle: (UnsafeRawBufferPointer) throws -> Void
    ) throws {
        guard partial.count < buffer.count else { throw Failure("a frame is longer than \(buffer.count) bytes") }
        buffer.copyBytes(from: partial)
        let end = try partial.count + socket.receive(into: .init(rebasing: buffer[partial.count...]), waiting: waiting)
        var start = 0
        while end - start >= 2 {
            var header = 2
            var length = Int(buffer[start + 1])
            guard length <= 126 else { throw Failure("a frame is masked, or longer than 64 KiB") }
            if length == 126 {
                guard end - start >= 4 else { break }
                header = 4
                length = Int(buffer[start + 2]) << 8 | Int(buffer[start + 3])
            }
            guard end - start >= header + length else { break }
            let payload = UnsafeRawBufferPointer(rebasing: buffer[(start + header)..<(start + header + length)])
            switch Opcode(rawValue: buffer[start] ^ 0x80) {
            case .text, .binary:
                messageCount += 1
                try handle(payload)
            case .ping: try send(Bytes(payload), as: .pong)
            case .pong: break
            case .close: throw Failure("the server closed: \(String(decoding: payload.dropFirst(2), as: UTF8.self))")
            case nil: throw Failure("a frame starts with the byte \(buffer[start])")
            }
            start += header + length
        }
        partial.replaceSubrange(partial.indices, with: buffer[start..<end])
    }
}

import Text

/// For a protocol of lines within WebSocket frames, which may hold many of them or a part of one. Each is a message.
final class LineReader: MessageReader {
    private(set) var messageCount = 0
    private let frames: WebSocket
    private var partial = Bytes()

    init(_ frames: WebSocket) { self.frames = frames }

    var socket: Socket { frames.socket }

    func receive(
        using buffer: UnsafeMutableRawBufferPointer, waiting: Bool, each handle: (UnsafeRawBufferPointer) throws -> Void
    ) throws {
        try frames.receive(using: buffer, waiting: waiting) { frame in
            var rest = frame[...]
            while let end = rest.firstIndex(of: UInt8(ascii: "\n")) {
                partial += rest[..<end]
                messageCount += 1
                try partial.withUnsafeBytes(handle)
                partial.removeAll(keepingCapacity: true)
                rest = rest[(end + 1)...]
            }
            partial += rest
        }
    }

    func send(_ text: String) throws { try frames.send(text) }
}

import Text

/// Reads Server-Sent Events. Each `data` line is a message.
final class EventSource: MessageReader {
    let socket: Socket
    private(set) var messageCount = 0
    /// The start of a line whose end has not come.
    private var partial = Bytes()

    init(_ socket: Socket, path: String) throws {
        self.socket = socket
        try socket.get(path, headers: ["Accept: text/event-stream"])
    }

    func awaitAnswer() throws {
        let status = try socket.responseStatus()
        guard status == 200 else { throw Failure("a request for events was answered with \(status ?? 0)") }

    }

    func receive(
        using buffer: UnsafeMutableRawBufferPointer, waiting: Bool, each handle: (UnsafeRawBufferPointer) throws -> Void
    ) throws {
        buffer.copyBytes(from: partial)
        let end = try partial.count + socket.receive(into: .init(rebasing: buffer[partial.count...]), waiting: waiting)
        var start = 0
        while let lineEnd = buffer[start..<end].firstIndex(of: UInt8(ascii: "\n")) {
            if buffer[start] == "d" {
                messageCount += 1
                try handle(UnsafeRawBufferPointer(rebasing: buffer[start..<lineEnd]))
            }
            start = lineEnd + 1
        }
        partial.replaceSubrange(partial.indices, with: buffer[start..<end])
    }

    func send(_ text: String) throws { throw Failure("an event stream takes nothing from its client") }
}

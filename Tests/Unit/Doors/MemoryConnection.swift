import JSON
import Text

@testable import Net

/// A client's end of a connection that is two arrays.
final class MemoryConnection {
    private final class Pipe: Transport {
        let isSecure = false
        var toServer = Bytes()
        var toClient = Bytes()
        var hasClientLeft = false

        func read(into buffer: inout Bytes) -> Transfer {
            guard !toServer.isEmpty else { return hasClientLeft ? .ended : .wantsRead }
            let count = min(toServer.count, buffer.count)
            buffer.replaceSubrange(..<count, with: toServer[..<count])
            toServer.removeFirst(count)
            return .moved(count)
        }

        func write(_ bytes: ArraySlice<UInt8>) -> Transfer {
            toClient += bytes
            return .moved(bytes.count)
        }

        func finishWriting() {}
        func close() {}
        func watcher(on: EventLoop, until: DescriptorWatcher.Readiness, handler: @escaping () -> Void)
            -> DescriptorWatcher?
        { nil }
    }

    private(set) var closeCode: Int?
    private let pipe = Pipe()
    private let stream: Stream
    private let reader = WebSocketReader(isClient: true)
    private let settle: () -> Void

    init(to handlers: [any HTTPHandler], on network: Network, settle: @escaping () -> Void) {
        stream = Stream(socket: pipe, peer: SocketAddress(ip: "127.0.0.1")!, network: network)
        self.settle = settle
        _ = HTTPConnection(stream) { exchange in
            if !handlers.contains(where: { $0.handle(exchange) }) { exchange.respond(.text("", status: 404)) }
        }
    }

    @discardableResult func request(_ line: String, headers: [String] = [], body: String = "") -> (
        status: Int, body: String
    ) {
        let head = ["\(line) HTTP/1.1", "Host: test", "Content-Length: \(body.utf8.count)"] + headers
        write(Bytes(head.joined(separator: "\r\n") + "\r\n\r\n" + body))
        var input = pipe.toClient[...]
        defer { pipe.toClient = Bytes(input) }
        let parser = HTTPParser(limits: NetLimits(), readsResponses: true)
        while !input.isEmpty {
            if case .response(let status, _, let body) = parser.next(from: &input) { return (status, body.text ?? "") }
        }
        return (0, "")
    }

    /// All in one write.
    func send(_ messages: String...) {
        var frames = Bytes()
        for message in messages { WebSocketFrame.lay(.text, Bytes(message), mask: [1, 2, 3, 4], in: &frames) }
        write(frames)
    }

    /// The messages that have come since the last call.
    @discardableResult func received() -> [String] {
        settle()
        defer { pipe.toClient = [] }
        return reader.read(pipe.toClient[...], maxMessageSize: 1 << 30).compactMap { event in
            if case .closed(let code) = event { closeCode = code }
            return if case .text(let text) = event { text.text } else { nil }
        }
    }

    func hangUp() {
        pipe.hasClientLeft = true
        stream.read()
        settle()
    }

    private func write(_ bytes: Bytes) {
        pipe.toServer += bytes
        while !pipe.toServer.isEmpty { stream.read() }
        settle()
    }
}

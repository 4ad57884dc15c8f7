import Text

/// One keep-alive connection to the HTTP door, with the API key. It may have many requests under way.
final class WebClient {
    static let apiKey = "the-benchmarks-own-key"

    private let socket: Socket
    private var unread = ArraySlice<UInt8>()

    init(port: UInt16) throws { socket = try Socket(port: port) }

    static func request(_ method: String, _ path: String, _ body: String) -> Bytes {
        let head = "\(method) \(path) HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer \(Self.apiKey)\r\n"
        return Bytes(head + "Content-Length: \(body.utf8.count)\r\n\r\n" + body)
    }

    func send(_ method: String, _ path: String, _ body: String = "") throws {
        try socket.send(Self.request(method, path, body))
    }

    /// The body of the next answer, which must be a success.
    @discardableResult func answer() throws -> Bytes {
        while unread.firstRange(of: "\r\n\r\n".utf8) == nil { unread += try socket.receive(atMost: 4096) }
        let start = unread.firstRange(of: "\r\n\r\n".utf8)?.upperBound ?? unread.endIndex
        let head = String(decoding: unread[..<start], as: UTF8.self).fields(separatedBy: "\n")
        let length =
            head.lazy.compactMap { $0.removing(prefix: "Content-Length:").flatMap { Int($0.trimmed) } }.first ?? 0
        unread = unread[start...]
        while unread.count < length { unread += try socket.receive(atMost: 65_536) }
        let body = Bytes(unread.prefix(length))
        unread = Bytes(unread.dropFirst(length))[...]
        guard head[0].begins(with: "HTTP/1.1 200") else { throw Failure("\(head[0].trimmed): \(body.text ?? "")") }
        return body
    }

    @discardableResult func request(_ method: String, _ path: String, _ body: String = "") throws -> Bytes {
        try send(method, path, body)
        return try answer()
    }
}

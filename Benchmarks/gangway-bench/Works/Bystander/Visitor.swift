import JSON
import Text
import Time

/// An app in a room's Pusher presence channel, which it leaves when it is released.
final class Visitor {
    /// From opening the socket until it had the roster and the positions.
    let joinTime: Seconds
    private let socket: WebSocket
    private let acknowledgement: Bytes
    private let positions: [Bytes]

    init(_ user: String, joining channel: String, positions count: Int, port: UInt16) throws {
        let buffer = UnsafeMutableRawBufferPointer.allocate(byteCount: 1 << 17, alignment: 1)
        defer { buffer.deallocate() }
        let start = Clocks.now
        let socket = try WebSocket(Socket(port: port), path: PusherDoor.path, subprotocol: nil)
        try socket.awaitUpgrade()
        var messages: [Bytes] = []
        func receive(upTo total: Int) throws {
            while messages.count < total {
                try socket.receive(using: buffer, waiting: true) { messages.append(Bytes($0)) }
            }
        }
        try receive(upTo: 1)
        try socket.send(PusherDoor.joinFrame(to: channel, as: user, after: messages[0].text ?? ""))
        try receive(upTo: 2)
        guard messages[1].starts(with: #"{"event":"pusher_internal:subscription_succeeded""#.utf8) else {
            throw Failure("a join was answered with \(messages[1].text?.excerpt ?? "")")
        }
        try receive(upTo: 2 + count)
        joinTime = Clocks.now - start
        self.socket = socket
        acknowledgement = messages[1]
        positions = Array(messages.dropFirst(2))
    }

    /// The room must hold these apps, and these devices at these latitudes. Parsing is left out of `joinTime`.
    func check(apps: [String], devices: [String: Double?]) throws {
        let roster = try Self.data(of: JSONValue(parsing: acknowledgement))["presence"]?["ids"]?.array ?? []
        guard roster.compactMap(\.string).sorted() == (apps + devices.keys).sorted() else {
            throw Failure("a roster of \(roster.count) is not the room's \(apps.count + devices.count) members")
        }
        var due = devices
        for position in positions {
            let frame = try JSONValue(parsing: position)
            guard frame["event"]?.string == "client-location", let user = frame["user_id"]?.string,
                let latitude = due.removeValue(forKey: user), try Self.data(of: frame)["lat"]?.number?.value == latitude
            else { throw Failure("\(position.text ?? "a message") is not a position that was due") }
        }
    }

    private static func data(of frame: JSONValue) throws -> JSONValue {
        try JSONValue(parsing: Bytes(frame["data"]?.string ?? ""))
    }
}

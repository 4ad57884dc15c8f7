import Text

/// An MQTT client at QoS 0, on plain TCP.
final class Subscriber {
    private let socket: Socket
    private var unread = ArraySlice<UInt8>()

    init(port: UInt16, filter: String) throws {
        socket = try Socket(port: port)
        try socket.send(MQTTPacket.connect + MQTTPacket.subscribe(to: filter))
        for _ in ["CONNACK", "SUBACK"] { _ = try packet() }
    }

    /// Waits for the next message, and gives its payload.
    func next() throws -> Bytes {
        let body = try packet()
        return Bytes(body.dropFirst(2 + Int(body[0]) << 8 + Int(body[1])))
    }

    private func packet() throws -> Bytes {
        _ = try take(1)
        var (length, shift) = (0, 0)
        while true {
            let digit = try take(1)[0]
            (length, shift) = (length | Int(digit & 127) << shift, shift + 7)
            if digit < 128 { break }
        }
        return try take(length)
    }

    private func take(_ count: Int) throws -> Bytes {
        while unread.count < count { unread += try socket.receive(atMost: 4096) }
        defer { unread = unread.dropFirst(count) }
        return Bytes(unread.prefix(count))
    }
}

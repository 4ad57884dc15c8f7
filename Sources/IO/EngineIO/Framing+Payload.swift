import Text

/// How several packets share the body of a poll or a post.
enum PayloadForm: CaseIterable {
    /// Engine.IO 4: a record separator between packets.
    case separated
    /// Before each packet, its length in UTF-16 units and a colon.
    case counted
    /// Before each packet, 0 for text or 1 for binary, its length as one byte a decimal digit, and 255.
    case binary
}

extension Framing {
    private static let separator: UInt8 = 0x1E
    private static let endOfLength: UInt8 = 0xFF
    private static let zero = UInt8(ascii: "0")

    func payload(_ packets: [EnginePacket], as form: PayloadForm) -> Bytes {
        var body = Bytes()
        for packet in packets {
            switch form {
            case .separated:
                if !body.isEmpty { body.append(Self.separator) }
                body += text(packet)
            case .counted:
                let text = text(packet)
                body.append("\(text.reduce(0) { $0 + $1.utf16Units }):")
                body += text
            case .binary:
                let (kind, data): (UInt8, Bytes) =
                    if case .message(.binary(let data)) = packet { (1, binary(data)) } else { (0, plainText(packet)) }
                body.append(kind)
                body += String(data.count).utf8.map { $0 - Self.zero }
                body.append(Self.endOfLength)
                body += data
            }
        }
        return body
    }

    func packets(inPayload body: Bytes, as form: PayloadForm) throws(SessionEnd) -> [EnginePacket] {
        guard form == .binary || body.text != nil else { throw .violation("a payload is not UTF-8") }
        var packets: [EnginePacket] = []
        var rest = body[...]
        repeat {
            switch form {
            case .separated:
                if !packets.isEmpty { rest.removeFirst() }
                let text = rest.prefix { $0 != Self.separator }
                rest = rest[text.endIndex...]
                packets.append(try packet(inText: text))
            case .counted: packets.append(try takeCounted(from: &rest))
            case .binary: packets.append(try takeBinary(from: &rest))
            }
        } while !rest.isEmpty
        return packets
    }

    private func takeCounted(from rest: inout ArraySlice<UInt8>) throws(SessionEnd) -> EnginePacket {
        var units = try Self.takeLength(from: &rest, zero: Self.zero, end: UInt8(ascii: ":"))
        let text = rest.prefix { byte in
            guard units > 0 || byte.utf16Units == 0 else { return false }
            units -= byte.utf16Units
            return true
        }
        guard units == 0 else { throw .violation("a packet is not as long as its payload says") }
        rest = rest[text.endIndex...]
        // Nothing in a request tells 1.x, which encodes twice, from 2.x, which does not. The text itself nearly does.
        return try packet(inText: Bytes(text).undoubled[...])
    }

    private func takeBinary(from rest: inout ArraySlice<UInt8>) throws(SessionEnd) -> EnginePacket {
        guard let kind = rest.popFirst(), kind <= 1 else { throw .violation("a packet is neither text nor binary") }
        let length = try Self.takeLength(from: &rest, zero: 0, end: Self.endOfLength)
        guard length <= rest.count else { throw .violation("a packet is not as long as its payload says") }
        let data = rest.prefix(length)
        rest = rest[data.endIndex...]
        if kind == 1 { return try packet(inBinary: data) }
        guard Bytes(data).text != nil else { throw .violation("a payload is not UTF-8") }
        return try packet(inText: data)
    }

    private static func takeLength(from rest: inout ArraySlice<UInt8>, zero: UInt8, end: UInt8) throws(SessionEnd)
        -> Int
    {
        let digits = rest.prefix(10).prefix { $0 &- zero < 10 }
        rest = rest[digits.endIndex...]
        guard !digits.isEmpty, rest.popFirst() == end else { throw .violation("a packet has no length before it") }
        return digits.reduce(0) { $0 * 10 + Int($1 - zero) }
    }
}

extension UInt8 {
    /// Of the scalar that this byte of UTF-8 begins.
    fileprivate var utf16Units: Int { self & 0xC0 == 0x80 ? 0 : self >= 0xF0 ? 2 : 1 }
}

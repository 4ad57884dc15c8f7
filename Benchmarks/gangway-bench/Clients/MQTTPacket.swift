import Text

/// The few packets of MQTT 3.1.1 that the generator needs.
enum MQTTPacket {
    /// A clean session, with an id of the broker's choosing and the longest keep-alive.
    static let connect = packet(0x10, string("MQTT") + [4, 0x02, 0xFF, 0xFF] + string(""))
    static let connected: Bytes = [0x20, 2, 0, 0]
    static let subscribed: Bytes = [0x90, 3, 0, 1, 0]
    static let acknowledgementLength = 4

    static func subscribe(to filter: String, qos: UInt8 = 0) -> Bytes {
        packet(0x82, 1.twoBytes + string(filter) + [qos])
    }

    static func acknowledgement(of id: ArraySlice<UInt8>) -> Bytes { [0x40, 2] + id }

    /// At QoS 1.
    static func publish(_ payload: String, to topic: String, serial: Int, retained: Bool = false) -> Bytes {
        packet(retained ? 0x33 : 0x32, string(topic) + (serial % 65535 + 1).twoBytes + Bytes(payload))
    }

    private static func string(_ text: String) -> Bytes { text.utf8.count.twoBytes + Bytes(text) }

    private static func packet(_ type: UInt8, _ body: Bytes) -> Bytes {
        var header = [type]
        var length = body.count
        while length > 127 {
            header.append(0x80 | UInt8(length & 127))
            length >>= 7
        }
        return header + [UInt8(length)] + body
    }
}

extension Int {
    /// In network order.
    var twoBytes: Bytes { [UInt8(self >> 8), UInt8(self & 255)] }
}

import Text

/// An MQTT client on plain TCP.
final class Subscriber {
    private let socket: Socket
    private let qos: UInt8
    private var unread = ArraySlice<UInt8>()
    private var acknowledgements = Bytes()

    init(port: UInt16, filter: String, qos: UInt8 = 0) throws {
        self.qos = qos
        socket = try Socket(port: port)
        try socket.send(MQTTPacket.connect + MQTTPacket.subscribe(to: filter, qos: qos))
        _ = try awaitPacket()
        guard try awaitPacket().last == qos else { throw Failure("the broker did not grant QoS \(qos)") }
    }

    /// Waits for the next message, and gives its payload.
    func next() throws -> Bytes {
        let payload = payload(of: try awaitPacket())
        try acknowledge()
        return Bytes(payload)
    }

    /// Reads once without waiting, and hands over each payload. All are acknowledged in one write.
    func receive(each handle: (UnsafeRawBufferPointer) throws -> Void) throws {
        unread += try socket.receive(atMost: 65536, waiting: false)
        while let body = takePacket() { try payload(of: body).withUnsafeBytes(handle) }
        try acknowledge()
    }

    /// Reads once without waiting, at QoS 0.
    func receiveRetainedTopics() throws -> [String] {
        unread += try socket.receive(atMost: 65536, waiting: false)
        var topics: [String] = []
        while let flags = unread.first, let body = takePacket() {
            let topic = body.dropFirst(2).dropLast(payload(of: body).count)
            if flags & 1 == 1 { topics.append(String(decoding: topic, as: UTF8.self)) }
        }
        return topics
    }

    private func payload(of body: ArraySlice<UInt8>) -> ArraySlice<UInt8> {
        let topicLength = Int(UInt64(bigEndianBytes: body.prefix(2)))
        let rest = body.dropFirst(2 + topicLength)
        guard qos > 0 else { return rest }
        acknowledgements += MQTTPacket.acknowledgement(of: rest.prefix(2))
        return rest.dropFirst(2)
    }

    private func acknowledge() throws {
        guard !acknowledgements.isEmpty else { return }
        try socket.send(acknowledgements)
        acknowledgements.removeAll(keepingCapacity: true)
    }

    private func awaitPacket() throws -> ArraySlice<UInt8> {
        while true {
            if let body = takePacket() { return body }
            unread += try socket.receive(atMost: 4096)
        }
    }

    /// The body of the next packet, if all of it has come.
    private func takePacket() -> ArraySlice<UInt8>? {
        var rest = unread.dropFirst()
        var length = 0
        var shift = 0
        while let digit = rest.popFirst() {
            length |= Int(digit & 127) << shift
            shift += 7
            guard digit < 128 else { continue }
            guard rest.count >= length else { return nil }
            unread = rest.dropFirst(length)
            return rest.prefix(length)
        }
        return nil
    }
}

/// An MQTT device that publishes at QoS 1, without waiting for each acknowledgement.
final class Publisher {
    let socket: Socket
    private var unsent = ArraySlice<UInt8>()
    private var acknowledgedBytes = 0
    private(set) var published = 0

    init(port: UInt16) throws {
        socket = try Socket(port: port)
        try socket.send(MQTTPacket.connect)
        guard try socket.receive(atMost: 4) == MQTTPacket.connected else { throw Failure("the broker refused us") }
    }

    var isAcknowledged: Bool { acknowledgedBytes == published * MQTTPacket.acknowledgementLength }

    var hasUnsent: Bool { !unsent.isEmpty }

    /// Queues the next like.
    func like() { publish(Like.payload(serial: published), to: Like.topic) }

    func publish(_ payload: String, to topic: String, retained: Bool = false) {
        unsent += MQTTPacket.publish(payload, to: topic, serial: published, retained: retained)
        published += 1
    }

    func finish() throws {
        try wait(for: "the broker to acknowledge everything") {
            try exchange()
            return isAcknowledged
        }
    }

    /// Sends what the socket takes and counts acknowledgements, without waiting.
    func exchange() throws {
        if !unsent.isEmpty { unsent = unsent.dropFirst(try socket.sendWithoutWaiting(unsent)) }
        if !isAcknowledged { acknowledgedBytes += try socket.receive(atMost: 65536, waiting: false).count }
    }
}

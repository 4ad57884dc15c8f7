import Text

/// An MQTT device that publishes at QoS 1, without waiting for each acknowledgement.
final class Publisher {
    let socket: Socket
    private let isPosting: Bool
    private var unsent = ArraySlice<UInt8>()
    private var acknowledgedBytes = 0
    private(set) var published = 0

    /// With `posting`, it sends each as an HTTP request to the path of its topic.
    init(port: UInt16, posting: Bool = false) throws {
        socket = try Socket(port: port)
        isPosting = posting
        guard !posting else { return }
        try socket.send(MQTTPacket.connect)
        guard try socket.receive(atMost: 4) == MQTTPacket.connected else { throw Failure("the broker refused us") }
    }

    /// An HTTP answer has no fixed length, so those are only read away.
    var isAcknowledged: Bool { !isPosting && acknowledgedBytes == published * MQTTPacket.acknowledgementLength }

    var hasUnsent: Bool { !unsent.isEmpty }

    /// Queues the next like.
    func like() { publish(Like.payload(serial: published), to: Like.topic) }

    func publish(_ payload: String, to topic: String, retained: Bool = false) {
        unsent +=
            isPosting
            ? Bytes(
                "POST /\(topic) HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: \(payload.utf8.count)\r\n\r\n" + payload)
            : MQTTPacket.publish(payload, to: topic, serial: published, retained: retained)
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

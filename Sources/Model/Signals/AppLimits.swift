import JSON

/// The limits that every door applies to its sockets.
package struct AppLimits: Equatable, Sendable {
    package static let mostFixesInBatch = 20_000

    /// Bytes in one signal or event payload.
    package var payloadSize = 65_536
    /// The same for a batch of fixes, such as a tracker's buffer.
    package var batchSize = 4_000_000
    /// The same for a guest. Anyone can be one, and what they send is written to every viewer.
    package var guestPayloadSize = 1024
    package var jsonDepth = JSONValue.defaultMaxDepth
    /// Channels, namespaces or topics for one socket.
    package var subscriptions = 1000
    package var messagesPerSecond = 200

    package init() {}

    /// A gateway wraps what an app sent in an envelope, which must not push it over the limits that it has passed.
    package var withEnvelope: AppLimits {
        var limits = self
        limits.payloadSize = payloadSize * 2 + 4096
        limits.jsonDepth = jsonDepth + 2
        return limits
    }

    /// The most that a gateway reads of any message.
    package var largestMessage: Int { max(withEnvelope.payloadSize, batchSize) }

    package func check(guestSize size: Int) throws(Refusal) {
        guard size > guestPayloadSize else { return }
        throw Refusal("a guest may send \(guestPayloadSize) bytes (limits.guest_payload_size)", cause: .tooLarge)
    }

    package func check(size: Int, of subject: @autoclosure () -> String = "the payload") throws(Refusal) {
        guard size > payloadSize else { return }
        throw Refusal("\(subject()) is larger than \(payloadSize) bytes", cause: .tooLarge)
    }
}

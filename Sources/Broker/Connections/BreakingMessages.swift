import MQTT
import Text
import Time

/// Finds the message that breaks the connection each time that it is sent.
///
/// A broker with `message_size_limit` does not announce it, and refuses a larger message with a code that libmosquitto
/// 2.0.18 and later take for a protocol error. Sent again by the next run, it would end that one too.
struct BreakingMessages {
    private static let memory: Seconds = 600
    private static let mostRemembered = 64

    /// What was in the broker's hands when the last connection broke.
    private var suspect: Int?
    private var culprits: [(mark: Int, until: Seconds)] = []
    private var largestAccepted = 1024
    /// A size above which messages are refused untried. Without it, each message nearly as large as a culprit would
    /// break two more connections.
    private var ceiling: (size: Int, until: Seconds)?

    mutating func accepted(_ message: Publication) {
        largestAccepted = max(largestAccepted, message.payload.count)
        if suspect != nil, suspect == Self.mark(of: message) { suspect = nil }
    }

    mutating func connectionBroke(on message: Publication, at now: Seconds) {
        guard !message.payload.isEmpty else { return }
        let mark = Self.mark(of: message)
        guard suspect == mark else {
            suspect = mark
            return
        }
        suspect = nil
        culprits = culprits.suffix(Self.mostRemembered - 1) + [(mark, now + Self.memory)]
        let size = message.payload.count
        if size > largestAccepted { ceiling = (max(size / 2, largestAccepted), now + Self.memory) }
    }

    /// Nil if it may be sent.
    mutating func objection(to message: Publication, at now: Seconds) -> String? {
        guard !culprits.isEmpty else { return nil }
        culprits.removeAll { $0.until <= now }
        let remedy = "If the broker has a message_size_limit, replace it with max_packet_size"
        let mark = Self.mark(of: message)
        if culprits.contains(where: { $0.mark == mark }) {
            return "it broke the connection to the broker twice. " + remedy
        }
        guard let ceiling, now < ceiling.until, message.payload.count > ceiling.size else { return nil }
        return "it is over \(ceiling.size) bytes, and a larger one has just broken the connection to the broker twice. "
            + remedy
    }

    /// The run is left out of the topic, so that a claim is recognised when the next run sends it again.
    private static func mark(of message: Publication) -> Int {
        var hasher = Hasher()
        hasher.combine(message.topic.cut(at: "@")?.before ?? message.topic)
        hasher.combine(message.payload)
        return hasher.finalize()
    }
}

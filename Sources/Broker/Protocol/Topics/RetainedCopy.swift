import MQTT
import Text
import Time

/// What the broker retains on a device's topic, and whether that would mislead whoever loads the room next.
///
/// The leader replaces a misleading copy with a restatement of the truth. That races with the device, so it names the
/// payload that it replaces, and only a gateway that knows nothing later than that payload believes it.
struct RetainedCopy {
    enum Standing { case accurate, misleading, beingRestated }

    private static let nothing = digest(of: [])

    var standing = Standing.accurate
    private var digest = nothing
    private var restatedAt = -Seconds.infinity

    var isEmpty: Bool { digest == Self.nothing }
    /// However much its device sends, a topic is restated no sooner than this.
    var nextRestating: Seconds { restatedAt + Timing.restating }

    /// Whether the message is this very copy.
    func holds(_ message: Publication) -> Bool { digest == Self.digest(of: message.payload) }

    func isNamed(by restatement: Publication) -> Bool { restatement[property: "replaces"] == String(digest, radix: 36) }

    mutating func replace(with message: Publication) { digest = Self.digest(of: message.payload) }

    mutating func restatement(_ truth: Publication, at now: Seconds) -> Publication {
        standing = .beingRestated
        restatedAt = now
        return truth.with("restated", "true").with("replaces", String(digest, radix: 36))
    }

    /// FNV-1a, since every gateway must get the same number.
    private static func digest(of payload: Bytes) -> UInt64 {
        payload.reduce(0xCBF2_9CE4_8422_2325) { ($0 ^ UInt64($1)) &* 0x100_0000_01B3 }
    }
}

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

    /// Swift's own hash differs between processes. This one takes a word at a time, since every retained fix passes here.
    private static func digest(of payload: Bytes) -> UInt64 {
        payload.withUnsafeBytes { bytes in
            var hash = UInt64(bytes.count)
            var offset = 0
            while offset < bytes.count {
                let isWhole = offset + 8 <= bytes.count
                hash ^=
                    isWhole
                    ? bytes.loadUnaligned(fromByteOffset: offset, as: UInt64.self).littleEndian : UInt64(bytes[offset])
                hash &*= 0x9E37_79B9_7F4A_7C15
                hash ^= hash >> 32
                offset += isWhole ? 8 : 1
            }
            return hash
        }
    }
}

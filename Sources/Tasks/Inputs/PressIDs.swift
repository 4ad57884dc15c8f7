import Crypto
import MQTT
import Text
import Time

/// Event ids for presses that come without one. Two gateways that both took themselves for the leader would give a press
/// the same id, so it would still count once.
struct PressIDs {
    private let input: String
    private var second: Int
    /// In its first second it does not know how many equal presses the last leader counted, so it shares no id.
    private var salt = randomBytes(8)
    /// How often each message has come in this second.
    private var counts: [Bytes: Int] = [:]

    init(input: String, at time: Timestamp) {
        self.input = input
        second = time.milliseconds / 1000
    }

    mutating func next(for message: Publication, at time: Timestamp) -> String {
        if time.milliseconds / 1000 != second {
            second = time.milliseconds / 1000
            counts = [:]
            salt = []
        }
        let digest = Digest.sha1(salt + Bytes("\(input)\n\(second)\n\(message.topic)\n") + message.payload)
        counts[digest, default: 0] += 1
        return Bytes(digest.prefix(9)).base64URL + String(counts[digest, default: 0], radix: 36)
    }
}

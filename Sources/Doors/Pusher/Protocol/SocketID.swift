import Crypto
import Text

/// Names one connection, as `123.456`. It is random, since nothing else ties a channel signature to its socket.
struct SocketID: Hashable, CustomStringConvertible {
    static let rule = "a socket_id is digits, a dot and digits"

    let high: UInt32
    let low: UInt32

    static func random() -> SocketID {
        let bits = UInt64(bigEndianBytes: randomBytes(8)[...])
        // 31 bits a half, for backends that read each as a signed integer.
        return SocketID(high: UInt32(bits >> 33), low: UInt32(bits & 0x7FFF_FFFF))
    }

    /// Whether the text has the shape that Pusher's SDKs demand, whichever server made it.
    static func isWellFormed(_ text: String) -> Bool {
        guard text.utf8.count <= 64, let (high, low) = text.cut(at: ".") else { return false }
        return [high, low].allSatisfy { !$0.isEmpty && $0.utf8.allSatisfy(\.isDigit) }
    }

    var description: String { "\(high).\(low)" }
}

extension SocketID {
    /// Nil for any text that `description` cannot give.
    init?(_ text: String) {
        guard let halves = text.cut(at: "."), let high = UInt32(halves.before), let low = UInt32(halves.after)
        else { return nil }
        self.init(high: high, low: low)
        guard description == text else { return nil }
    }
}

import Text
import Time

/// Names one connected spell of one gateway. Older runs sort first.
package struct RunID: Hashable, Comparable, Sendable, CustomStringConvertible {
    package let description: String

    /// Fifteen bytes, the most that a Swift string holds without allocating.
    package init(started: Timestamp, salt: UInt16) {
        let time = String(started.milliseconds, radix: 36)
        description =
            String(repeating: "0", count: 10 - time.count) + time + "-" + [UInt8(salt >> 8), UInt8(salt & 0xFF)].hex
    }

    init?(_ text: String) {
        guard (1...64).contains(text.utf8.count),
            text.utf8.allSatisfy({ $0.isDigit || $0.isLetter || $0 == "-" || $0 == "_" })
        else { return nil }
        description = text
    }

    /// From the last level of a gateway's claim, `@<run>`.
    init?(level: String) {
        guard let run = level.removing(prefix: "@").flatMap(RunID.init(_:)) else { return nil }
        self = run
    }

    package static func < (left: Self, right: Self) -> Bool { left.description < right.description }
}

import Text

/// A key, password or token. It prints as a placeholder, so it cannot reach a log by accident.
package struct Secret: Equatable, Sendable, CustomStringConvertible, CustomDebugStringConvertible {
    package let revealed: String

    private let key: HMACKey

    package init(_ text: String) {
        revealed = text
        key = HMACKey(Bytes(text))
    }

    package static func == (left: Self, right: Self) -> Bool { left.matches(right.revealed) }

    package var description: String { "(secret)" }
    package var debugDescription: String { description }

    /// The sample file's, which everyone knows.
    package var isPublic: Bool { revealed == "demo-secret" }

    package func matches(_ guess: String) -> Bool { constantTimeEqual(Bytes(revealed), Bytes(guess)) }

    /// HMAC-SHA256.
    package func sign(_ message: Bytes) -> Bytes {
        key.sign(message)
    }

    package func verifies(hexSignature: String, of message: Bytes) -> Bool {
        constantTimeEqual(Bytes(sign(message).hex), Bytes(hexSignature))
    }
}

import COpenSSL
import Text

/// A key, password or token. It prints as a placeholder, so it cannot reach a log by accident.
package struct Secret: Equatable, Sendable, CustomStringConvertible, CustomDebugStringConvertible {
    package let revealed: String

    package init(_ text: String) { revealed = text }

    package var description: String { "(secret)" }
    package var debugDescription: String { description }

    package func matches(_ guess: String) -> Bool { constantTimeEqual(Bytes(revealed), Bytes(guess)) }

    /// HMAC-SHA256.
    package func sign(_ message: Bytes) -> Bytes {
        var signature = Bytes(repeating: 0, count: 32)
        HMAC(EVP_sha256(), revealed, Int32(revealed.utf8.count), message, message.count, &signature, nil)
        return signature
    }

    package func verifies(hexSignature: String, of message: Bytes) -> Bool {
        constantTimeEqual(Bytes(sign(message).hex), Bytes(hexSignature))
    }
}

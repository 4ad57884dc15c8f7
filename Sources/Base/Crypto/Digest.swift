import COpenSSL
import Text

package enum Digest {
    // Fetched once: OpenSSL 3 otherwise looks each one up by name on every use, which costs more than hashing.
    private nonisolated(unsafe) static let md5Algorithm = EVP_MD_fetch(nil, "MD5", nil)
    private nonisolated(unsafe) static let sha1Algorithm = EVP_MD_fetch(nil, "SHA1", nil)
    private nonisolated(unsafe) static let sha256Algorithm = EVP_MD_fetch(nil, "SHA256", nil)

    package static func md5(_ message: Bytes) -> Bytes { digest(message, md5Algorithm) }

    package static func sha1(_ message: Bytes) -> Bytes { digest(message, sha1Algorithm) }

    package static func sha256(_ message: Bytes) -> Bytes { digest(message, sha256Algorithm) }

    private static func digest(_ message: Bytes, _ algorithm: OpaquePointer?) -> Bytes {
        var result = Bytes(repeating: 0, count: Int(EVP_MD_get_size(algorithm)))
        EVP_Digest(message, message.count, &result, nil, algorithm, nil)
        return result
    }
}

/// Compares without revealing, by its duration, how much of a guess was right.
package func constantTimeEqual(_ left: Bytes, _ right: Bytes) -> Bool {
    left.count == right.count && CRYPTO_memcmp(left, right, left.count) == 0
}

/// Bytes from the cryptographic generator.
package func randomBytes(_ count: Int) -> Bytes {
    var bytes = Bytes(repeating: 0, count: count)
    guard RAND_bytes(&bytes, Int32(count)) == 1 else { fatalError("the system has no source of randomness") }
    return bytes
}

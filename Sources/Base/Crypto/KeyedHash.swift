import COpenSSL
import Text

/// SipHash under a secret key: a short proof that costs little enough to put on every message.
package final class KeyedHash {
    private static let keySize = 16

    private let key: Bytes
    private let context: OpaquePointer?

    /// Nil unless the text is a key, as `keyText` gives it.
    package convenience init?(keyText: String) {
        guard keyText.utf8.count == Self.keySize * 2 else { return nil }
        self.init(text: keyText)
    }

    package convenience init() { self.init(text: randomBytes(Self.keySize).hex) }

    private init(text: String) {
        keyText = text
        key = Bytes(Digest.sha1(Bytes(text)).prefix(Self.keySize))
        let algorithm = EVP_MAC_fetch(nil, "SIPHASH", nil)
        defer { EVP_MAC_free(algorithm) }
        context = EVP_MAC_CTX_new(algorithm)
    }

    deinit { EVP_MAC_CTX_free(context) }

    package let keyText: String

    /// 88 bits, which fit in a string that needs no allocation.
    package func proof(of message: Bytes) -> String {
        var hash = Bytes(repeating: 0, count: 16)
        guard EVP_MAC_init(context, key, key.count, nil) == 1, EVP_MAC_update(context, message, message.count) == 1,
            EVP_MAC_final(context, &hash, nil, hash.count) == 1
        else { fatalError("OpenSSL has no SipHash") }
        hash.removeLast(5)
        return hash.base64URL
    }
}

import COpenSSL
import Text

/// HMAC-SHA256 under one key. Setting a key up costs several times more than signing, so it is done once, and each
/// signature works on a copy.
final class HMACKey: @unchecked Sendable {
    private let context: OpaquePointer?

    init(_ key: Bytes) {
        let algorithm = EVP_MAC_fetch(nil, "HMAC", nil)
        defer { EVP_MAC_free(algorithm) }
        context = EVP_MAC_CTX_new(algorithm)
        guard hmac_sha256_init(context, key + [0], key.count) == 1 else { fatalError("OpenSSL has no HMAC-SHA256") }
    }

    deinit { EVP_MAC_CTX_free(context) }

    func sign(_ message: Bytes) -> Bytes {
        let copy = EVP_MAC_CTX_dup(context)
        defer { EVP_MAC_CTX_free(copy) }
        var signature = Bytes(repeating: 0, count: 32)
        guard EVP_MAC_update(copy, message, message.count) == 1,
            EVP_MAC_final(copy, &signature, nil, signature.count) == 1
        else { fatalError("OpenSSL could not sign") }
        return signature
    }
}

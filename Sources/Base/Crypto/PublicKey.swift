import CCjose
import COpenSSL
import JSON
import Text

/// A JSON Web Key that verifies tokens, by cjose.
package final class PublicKey {
    /// Why a key is of no use. It follows "the key".
    package struct Problem: Error, Equatable, CustomStringConvertible {
        package let description: String

        init(_ description: String) { self.description = description }
    }

    private struct Material {
        let handle: OpaquePointer?
        let algorithms: [String]
        let signatureSize: Int
    }

    private static let rsaAlgorithms = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"]
    /// Every algorithm that some key could verify.
    package static let algorithms = rsaAlgorithms + ["ES256", "ES384", "ES512"]
    /// A smaller key can be broken, and a larger one lets each forged token cost too much.
    private static let rsaBits = 2048...8192

    /// Those that its type allows, or the one of them that it names.
    package let algorithms: [String]
    /// The same for the same key in a later copy of its set.
    package let fingerprint: Bytes
    private let handle: OpaquePointer
    private let signatureSize: Int

    package init(_ key: JSONObject) throws(Problem) {
        try Self.checkPurpose(of: key)
        let material =
            switch key["kty"]?.string {
            case "RSA": try Self.rsa(key)
            case "EC": try Self.ellipticCurve(key)
            default: throw Problem("is neither an RSA nor an EC key, and no other type is supported")
            }
        ERR_clear_error()
        guard let handle = material.handle else { throw Problem("is not a valid key") }
        let algorithms = material.algorithms.filter { key["alg"] == nil || key["alg"] == .string($0) }
        guard !algorithms.isEmpty else {
            cjose_jwk_release(handle)
            throw Problem("has an alg that is not one of \(material.algorithms.joined(separator: ", "))")
        }
        self.handle = handle
        self.algorithms = algorithms
        signatureSize = material.signatureSize
        fingerprint = Digest.sha256(key.encoded())
    }

    deinit { cjose_jwk_release(handle) }

    package func fits(_ token: WebToken) -> Bool { algorithms.contains { token.header["alg"] == .string($0) } }

    package func hasSigned(_ token: WebToken) -> Bool {
        // cjose sizes a buffer by the signature, and fills it by the size of the key.
        let signature = token.text.fields(separatedBy: ".").last.flatMap { Bytes(base64: $0) }
        guard fits(token), signature?.count == signatureSize else { return false }
        // An error left in OpenSSL's queue would be blamed on the next TLS connection that reads.
        defer { ERR_clear_error() }
        guard let signed = cjose_jws_import(token.text, token.text.utf8.count, nil) else { return false }
        defer { cjose_jws_release(signed) }
        return cjose_jws_verify(signed, handle, nil)
    }

    private static func checkPurpose(of key: JSONObject) throws(Problem) {
        guard key["d"] == nil else { throw Problem("is published with its private part, so anyone can sign with it") }
        if let use = key["use"], use != .string("sig") { throw Problem("has a use other than sig") }
        if let operations = key["key_ops"], operations.array?.contains(.string("verify")) != true {
            throw Problem("has key_ops without verify")
        }
    }

    private static func rsa(_ key: JSONObject) throws(Problem) -> Material {
        var modulus = try number("n", of: key)
        var exponent = try number("e", of: key)
        let bits = modulus.count * 8 - modulus[0].leadingZeroBitCount
        guard rsaBits.contains(bits) else {
            throw Problem("has \(bits) bits, and an RSA key needs \(rsaBits.lowerBound) to \(rsaBits.upperBound)")
        }
        // With an exponent of 1, every message is its own signature.
        guard exponent != [1], exponent.count <= 8 else { throw Problem("has an unsafe exponent") }
        let handle = modulus.withUnsafeMutableBufferPointer { modulus in
            exponent.withUnsafeMutableBufferPointer { exponent in
                var parts = cjose_jwk_rsa_keyspec()
                parts.n = modulus.baseAddress
                parts.nlen = modulus.count
                parts.e = exponent.baseAddress
                parts.elen = exponent.count
                return cjose_jwk_create_RSA_spec(&parts, nil)
            }
        }
        return Material(handle: handle, algorithms: rsaAlgorithms, signatureSize: modulus.count)
    }

    private static func ellipticCurve(_ key: JSONObject) throws(Problem) -> Material {
        let (curve, algorithm, size) =
            switch key["crv"]?.string {
            case "P-256": (CJOSE_JWK_EC_P_256, "ES256", 32)
            case "P-384": (CJOSE_JWK_EC_P_384, "ES384", 48)
            case "P-521": (CJOSE_JWK_EC_P_521, "ES512", 66)
            default: throw Problem("is on a curve other than P-256, P-384 and P-521")
            }
        var x = try number("x", of: key)
        var y = try number("y", of: key)
        guard x.count <= size, y.count <= size else { throw Problem("is too long for its curve") }
        let handle = x.withUnsafeMutableBufferPointer { x in
            y.withUnsafeMutableBufferPointer { y in
                var parts = cjose_jwk_ec_keyspec()
                parts.crv = curve
                parts.x = x.baseAddress
                parts.xlen = x.count
                parts.y = y.baseAddress
                parts.ylen = y.count
                return cjose_jwk_create_EC_spec(&parts, nil)
            }
        }
        return Material(handle: handle, algorithms: [algorithm], signatureSize: 2 * size)
    }

    /// Never empty, and without the leading zeros that some providers write.
    private static func number(_ name: String, of key: JSONObject) throws(Problem) -> Bytes {
        let bytes = key[name]?.string.flatMap { Bytes(base64: $0) }?.drop { $0 == 0 }
        guard let bytes, !bytes.isEmpty else { throw Problem("has no readable \(name)") }
        return Bytes(bytes)
    }
}

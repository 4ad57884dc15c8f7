import JSON
import Text
import Time

/// JSON Web Tokens, signed with HS256.
package enum WebToken {
    package enum Problem: String, Error, CustomStringConvertible {
        case malformed = "the token is not a JWT"
        case wrongAlgorithm = "the token is not signed with HS256"
        case wrongSignature = "the token's signature is wrong"
        case noExpiry = "the token has no exp claim"
        case expired = "the token has expired"
        case notYetValid = "the token is not valid yet"

        package var description: String { rawValue }
    }

    package static func sign(_ claims: JSONObject, with secret: Secret) -> String {
        let header: JSONObject = ["alg": "HS256", "typ": "JWT"]
        let signed = header.encoded().base64URL + "." + claims.encoded().base64URL
        return signed + "." + secret.sign(Bytes(signed)).base64URL
    }

    /// The claims of a token that is genuine and in date.
    package static func verify(_ token: String, with secret: Secret, at now: Timestamp) throws(Problem) -> JSONObject {
        let parts = token.fields(separatedBy: ".")
        guard parts.count == 3, let header = object(parts[0]), let claims = object(parts[1]) else { throw .malformed }
        guard header["alg"]?.string == "HS256" else { throw .wrongAlgorithm }
        let signature = secret.sign(Bytes(parts[0] + "." + parts[1])).base64URL
        guard constantTimeEqual(Bytes(signature), Bytes(parts[2])) else { throw .wrongSignature }
        guard let expiry = claims["exp"]?.number?.value else { throw .noExpiry }
        guard now.seconds < expiry else { throw .expired }
        guard now.seconds >= claims["nbf"]?.number?.value ?? 0 else { throw .notYetValid }
        return claims
    }

    private static func object(_ part: String) -> JSONObject? {
        Bytes(base64: part).flatMap { try? JSONValue(parsing: $0).object }
    }
}

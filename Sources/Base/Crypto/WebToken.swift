import JSON
import Text
import Time

/// A JSON Web Token that has been read. Nothing in it is to be believed until its signature and dates are checked.
package struct WebToken {
    package enum Problem: String, Error, CustomStringConvertible {
        case malformed = "the token is not a JWT"
        case unknownExtension = "the token has a crit header, and no extension is known here"
        case wrongAlgorithm = "the token is not signed with HS256"
        case wrongSignature = "the token's signature is wrong"
        case noExpiry = "the token has no exp claim"
        case expired = "the token has expired"
        case unreadableStart = "the token's nbf is not a number"
        case notYetValid = "the token is not valid yet"

        package var description: String { rawValue }
    }

    /// Some libraries set `nbf` to their own now, and their clock may be ahead of ours.
    private static let clockLeeway: Seconds = 60

    package let text: String
    package let header: JSONObject
    package let claims: JSONObject

    package init(_ text: String) throws(Problem) {
        let parts = text.fields(separatedBy: ".")
        guard parts.count == 3, let header = Self.object(parts[0]), let claims = Self.object(parts[1]) else {
            throw .malformed
        }
        guard header["crit"] == nil else { throw .unknownExtension }
        self.text = text
        self.header = header
        self.claims = claims
    }

    /// With HS256.
    package static func sign(_ claims: JSONObject, with secret: Secret) -> String {
        let header: JSONObject = ["alg": "HS256", "typ": "JWT"]
        let signed = header.encoded().base64URL + "." + claims.encoded().base64URL
        return signed + "." + secret.sign(Bytes(signed)).base64URL
    }

    /// The claims of a token that the secret has signed, and that is in date.
    package static func verify(_ text: String, with secret: Secret, at now: Timestamp) throws(Problem) -> JSONObject {
        let token = try WebToken(text)
        guard token.usesSecret else { throw .wrongAlgorithm }
        guard token.isSigned(with: secret) else { throw .wrongSignature }
        try token.checkDates(at: now)
        return token.claims
    }

    package var usesSecret: Bool { header["alg"]?.string == "HS256" }

    package func isSigned(with secret: Secret) -> Bool {
        let parts = text.fields(separatedBy: ".")
        let signature = secret.sign(Bytes(parts[0] + "." + parts[1])).base64URL
        return usesSecret && constantTimeEqual(Bytes(signature), Bytes(parts[2]))
    }

    package func checkDates(at now: Timestamp) throws(Problem) {
        guard let expiry = claims["exp"]?.number?.value else { throw .noExpiry }
        guard now.seconds < expiry else { throw .expired }
        guard let claim = claims["nbf"] else { return }
        guard let start = claim.number?.value else { throw .unreadableStart }
        guard now.seconds + Self.clockLeeway >= start else { throw .notYetValid }
    }

    private static func object(_ part: String) -> JSONObject? {
        Bytes(base64: part).flatMap { try? JSONValue(parsing: $0).object }
    }
}

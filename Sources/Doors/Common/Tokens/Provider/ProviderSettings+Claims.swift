import Crypto
import Formats
import JSON
import Signals
import Text
import Time

extension ProviderSettings {
    /// All that can be checked without a key. It comes first, since it costs far less than a signature.
    func checkClaims(of token: WebToken, at now: Timestamp) throws(Refusal) {
        guard token.claims["iss"]?.string?.isExactly(source.issuer) == true else {
            throw Refusal("the token's iss is not the issuer that jwks.issuer names", cause: .unauthorized)
        }
        let audiences = token.claims["aud"].map { $0.array ?? [$0] } ?? []
        guard audiences.contains(where: { $0.string?.isExactly(audience) == true }) else {
            throw Refusal("the token's aud lacks the audience that jwks.audience names", cause: .unauthorized)
        }
        do { try token.checkDates(at: now) } catch { throw Refusal(error) }
    }

    /// A provider may fill a claim from what users write in their own profiles. So the claims by which a backend
    /// grants more, or speaks for a user, are not read: `info`, `show` and `zones`.
    func userToken(from claims: JSONObject) throws(Refusal) -> UserToken {
        // Merely leaving it out would show the whole room to someone who was meant to see one user.
        guard claims["follow"] ?? .null == .null else {
            throw Refusal("a token with a follow claim must be signed with the door's secret", cause: .unauthorized)
        }
        func claim(_ name: String, at path: FieldPath?) -> JSONValue? {
            guard let path else { return claims[name] }
            return path.value(in: .object(claims))
        }
        if let userPath, claim("sub", at: userPath) == nil {
            throw Refusal("the token has no \(userPath) claim, which names the user", cause: .unauthorized)
        }
        var believed = JSONObject()
        believed["sub"] = claim("sub", at: userPath)
        believed["name"] = claim("name", at: namePath)
        believed["room"] = claim("room", at: roomPath)
        for name in ["exp", "send", "receive"] { believed[name] = claims[name] }
        return try UserToken(believed, signedBy: signer)
    }
}

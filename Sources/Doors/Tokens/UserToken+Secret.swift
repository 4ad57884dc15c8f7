import Crypto
import Signals
import Time

extension UserToken {
    package static func verify(_ text: String, secret: Secret?, of door: DoorID, at now: Timestamp) throws(Refusal)
        -> UserToken
    {
        guard let secret else { throw Refusal("tokens cannot be checked, since \(door).secret is not set") }
        let claims = try Result { () throws(WebToken.Problem) in try WebToken.verify(text, with: secret, at: now) }
            .mapError(Refusal.init).get()
        return try UserToken(claims, signedBy: .secret(secret))
    }
}

import Config
import Crypto
import JSON
import Net
import Signals
import Text
import Time

/// What a backend has signed for a user of the Socket.IO or the HTTP door.
package struct UserToken: Equatable {
    /// As it is written, which may be no room's name.
    package let room: String
    /// Only a token that follows someone may lack it.
    package let user: UserID?
    package let name: String?
    /// The one user whom its holder may see.
    package let followed: UserID?
    /// Seconds since 1970.
    package let expiry: Double

    package init(_ claims: JSONObject) throws(Refusal) {
        func user(_ claim: String) throws(Refusal) -> UserID? {
            guard let value = claims[claim], value != .null else { return nil }
            guard let user = value.identifier.flatMap(UserID.init) else {
                throw Refusal("the token's \(claim) is unusable: \(UserID.rule)")
            }
            return user
        }
        guard let room = claims["room"]?.identifier else { throw Refusal("the token has no room claim") }
        self.room = room
        self.user = try user("sub")
        followed = try user("follow")
        guard self.user != nil || followed != nil else { throw Refusal("the token has no sub claim") }
        name = claims["name"]?.string
        expiry = claims["exp"]?.number?.value ?? 0
    }

    /// Of a token that is genuine and in date.
    package static func claims(of token: String, secret: Secret?, of door: DoorID, at now: Timestamp) throws(Refusal)
        -> JSONObject
    {
        guard let secret else { throw Refusal("tokens cannot be checked, since \(door).secret is not set") }
        do { return try WebToken.verify(token, with: secret, at: now) } catch { throw Refusal(error.description) }
    }

    package static func sign(_ request: TokenRequest, with secret: Secret) -> String {
        let claims: JSONObject = [
            "sub": request.user, "room": request.room, "name": request.name, "follow": request.followed,
            "exp": request.expiry,
        ]
        return WebToken.sign(claims, with: secret)
    }
}

extension ValueType<AllowedOrigins> {
    package static var origins: Self {
        let origin = ValueType<String>.scalar(.text, "an origin such as https://example.com, with no path or wildcard")
        {
            AllowedOrigins.origin(from: $0)
        }
        return ValueType<[String]>.list(of: origin).map(AllowedOrigins.only)
    }
}

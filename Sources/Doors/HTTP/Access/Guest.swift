import Crypto
import Signals
import Text

/// Someone in an open room for whom no backend vouches.
///
/// Their token is a random number, and their id is its hash. So every gateway finds the same id with no secret and no
/// record, and those who see the id cannot work out the token.
struct Guest: Equatable {
    private static let prefix = "guest_"
    private static let randomSize = 18

    let token: String
    let id: UserID
    /// They have shown no token, and may never show this one.
    let isNew: Bool

    init() { self.init(token: Self.prefix + randomBytes(Self.randomSize).base64URL, isNew: true) }

    init?(token: String) {
        guard token.removing(prefix: Self.prefix).flatMap(Bytes.init(base64:))?.count == Self.randomSize else {
            return nil
        }
        self.init(token: token, isNew: false)
    }

    private init(token: String, isNew: Bool) {
        self.token = token
        self.isNew = isNew
        id = UserID("guest-" + Bytes(Digest.sha256(Bytes(token)).prefix(12)).base64URL) ?? .anonymous
    }
}

import Crypto
import JSON
import Signals
import Text

/// Someone who logged in with nothing but a name.
///
/// The id and the cookie follow from the name and the secret, so all gateways agree on them with no exchange. Each is
/// signed under a label that no channel or API signature can start with.
struct Guest: Equatable, JSONRepresentable {
    static let rule = "'name' must be 1 to 128 bytes of text"

    let id: UserID
    let name: String

    init?(name: String, secret: Secret) {
        guard (1...128).contains(name.utf8.count) else { return nil }
        let digest = secret.sign(Bytes("guest id:" + name))
        let groups = [0..<4, 4..<6, 6..<8, 8..<14].map { Bytes(digest[$0]).hex }
        guard let id = UserID(groups.joined(separator: "-")) else { return nil }
        (self.id, self.name) = (id, name)
    }

    init?(cookie: String, secret: Secret) {
        guard let name = cookie.cut(at: ".").flatMap({ Bytes(base64: $0.before)?.text }) else { return nil }
        self.init(name: name, secret: secret)
        guard constantTimeEqual(Bytes(self.cookie(secret: secret)), Bytes(cookie)) else { return nil }
    }

    func cookie(secret: Secret) -> String {
        Bytes(name).base64URL + "." + secret.sign(Bytes("guest cookie:" + name)).base64URL
    }

    var json: JSONValue { .object(["id": id, "name": name]) }

    /// The `channel_data` of a presence subscription.
    var channelData: String { (["user_id": id, "user_info": ["name": name] as JSONObject] as JSONObject).text }
}

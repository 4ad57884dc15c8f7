import Crypto
import JSON
import Signals
import Text

/// Someone who logged in with nothing but a name.
///
/// Whoever gives a name is that guest, so a signature on the id or the cookie would prove nothing. Neither depends on a
/// secret, and so both outlast a change of secrets, as does a ban.
struct Guest: Equatable, JSONRepresentable {
    static let rule = "'name' must be 1 to 128 bytes of text"

    /// It follows from the name, so all gateways agree on it, unless the guest book has the name under another.
    let id: UserID
    let name: String

    init(id: UserID, name: String) {
        self.id = id
        self.name = name
    }

    init?(name: String) {
        guard (1...128).contains(name.utf8.count) else { return nil }
        let digest = Digest.sha256(Bytes("guest id:" + name))
        let groups = [0..<4, 4..<6, 6..<8, 8..<14].map { Bytes(digest[$0]).hex }
        guard let id = UserID(groups.joined(separator: "-")) else { return nil }
        self.init(id: id, name: name)
    }

    /// A phone may have stored one in which a dot and a signature follow the name.
    init?(cookie: String) {
        guard let name = Bytes(base64: cookie.cut(at: ".")?.before ?? cookie)?.text else { return nil }
        self.init(name: name)
    }

    var cookie: String { Bytes(name).base64URL }

    var json: JSONValue { .object(["id": id, "name": name]) }

    /// The `channel_data` of a presence subscription.
    var channelData: String { (["user_id": id, "user_info": ["name": name] as JSONObject] as JSONObject).text }
}

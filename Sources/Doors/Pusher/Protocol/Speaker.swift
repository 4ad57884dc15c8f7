import Crypto
import JSON
import Signals
import Text

/// Who sends a socket's client event.
struct Speaker: Equatable {
    let user: UserID
    /// As it was signed.
    let name: String?
    let isGuest: Bool

    init(_ member: Signal) {
        user = member.user
        name = member.name
        isGuest = member.isGuest
    }

    /// For a socket that nobody has named. Each has an id of its own, which does not give its `socket_id` away.
    init(unnamed socket: SocketID) {
        user = UserID("guest-" + Bytes(Digest.sha256(Bytes(socket.description)).prefix(8)).hex) ?? .anonymous
        name = nil
        isGuest = true
    }

    /// Apps get a signal's other fields beside its own, so those must not say that it is someone else's.
    func putName(to signal: inout Signal) {
        signal.isGuest = isGuest
        let fields = (signal.data?.fields ?? []).compactMap { field -> JSONObject.Field? in
            switch field.key.asciiLowercased {
            case "name": name.map { JSONObject.Field(field.key, .string($0)) }
            case "user_id": field.value.identifier == user.text ? field : JSONObject.Field(field.key, user.json)
            case "info", "user_info": nil
            default: field
            }
        }
        signal.data = fields.isEmpty ? nil : JSONObject(fields: fields)
    }
}

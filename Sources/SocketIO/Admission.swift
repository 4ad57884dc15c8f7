import Crypto
import Doors
import Formats
import JSON
import Signals
import Text
import Time

/// Who enters which room, decided from a namespace and a token.
struct Admission: Equatable {
    let room: RoomName
    let user: UserID
    let name: String?
}

extension Admission {
    /// A token that is given is always checked, even for an open room, so that nobody becomes a guest unawares.
    init(
        namespace: String, token: JSONValue?, socketID: String, settings: SocketIOSettings, at now: Timestamp
    ) throws(Refusal) {
        guard let room = settings.namespaces.room(called: namespace) else {
            // Clients and their users know these words from the Node server.
            throw Refusal("Invalid namespace")
        }
        guard let token, token.isGiven else {
            guard settings.rooms[room]?.open == true else { throw Refusal("this room needs a token") }
            guard let guest = UserID(socketID) else { throw Refusal(UserID.rule) }
            self.init(room: room, user: guest, name: nil)
            return
        }
        let holder = try Self.claims(of: token, secret: settings.secret, at: now)
        try holder.checkAdmits(to: room, takesAnyRoom: false)
        // The doors may share a secret, and a socket is shown the whole room.
        guard let user = holder.user, holder.follower == nil else {
            throw Refusal("a token with a follow claim is only for the HTTP door")
        }
        self.init(room: room, user: user, name: holder.name)
    }

    /// Throws for a token that no room would take. One that is absent passes.
    static func checkValidity(of token: JSONValue?, settings: SocketIOSettings, at now: Timestamp) throws(Refusal) {
        if let token, token.isGiven { _ = try claims(of: token, secret: settings.secret, at: now) }
    }

    private static func claims(of token: JSONValue, secret: Secret?, at now: Timestamp) throws(Refusal) -> UserToken {
        try UserToken.verify(token.string ?? "", secret: secret, of: .socketio, at: now)
    }
}

extension JSONValue {
    fileprivate var isGiven: Bool { self != .null && self != .string("") }
}

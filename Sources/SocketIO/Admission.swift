import Crypto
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
        let claims = try Self.claims(of: token, secret: settings.secret, at: now)
        guard let claimed = claims["room"]?.identifier else { throw Refusal("the token has no room claim") }
        guard claimed.isExactly(room.text) else { throw Refusal("the token is for another room") }
        guard let subject = claims["sub"]?.identifier else { throw Refusal("the token has no sub claim") }
        guard let user = UserID(subject) else { throw Refusal("the token's sub is unusable: \(UserID.rule)") }
        self.init(room: room, user: user, name: claims["name"]?.string)
    }

    /// Throws for a token that no room would take. One that is absent passes.
    static func checkValidity(of token: JSONValue?, settings: SocketIOSettings, at now: Timestamp) throws(Refusal) {
        if let token, token.isGiven { _ = try claims(of: token, secret: settings.secret, at: now) }
    }

    private static func claims(of token: JSONValue, secret: Secret?, at now: Timestamp) throws(Refusal) -> JSONObject {
        guard let secret else { throw Refusal("tokens cannot be checked, since socketio.secret is not set") }
        do {
            return try WebToken.verify(token.string ?? "", with: secret, at: now)
        } catch {
            throw Refusal(error.description)
        }
    }
}

extension JSONValue {
    fileprivate var isGiven: Bool { self != .null && self != .string("") }
}

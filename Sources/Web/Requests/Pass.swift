import Crypto
import Doors
import Net
import Rooms
import Signals
import Text
import Time

/// Who is asking about which room, decided from a request's credentials.
struct Pass: Equatable {
    enum Holder: Equatable {
        case backend
        case user(UserID, name: String?)
        /// Sees one user and sends nothing. Its token may say who it is, so that it can be banned.
        case follower(of: UserID, UserID?)
        /// Of an open room. All requests from one address have one id.
        case guest(UserID)
    }

    struct Account: Hashable {
        let user: UserID?
        let followed: UserID?
    }

    let room: RoomName
    let holder: Holder
    /// Of a token, in seconds since 1970.
    private(set) var expiry: Double?

    /// A credential that is given is always checked, even for an open room, so that nobody becomes a guest unawares.
    init(_ request: HTTPRequest, for room: RoomName, under settings: WebModule, at now: Timestamp, guest: () -> String)
        throws(WebError)
    {
        self.room = room
        let inHeader = try request.authorization()
        if let inHeader, settings.apiKey?.matches(inHeader) == true {
            holder = .backend
        } else if let text = inHeader ?? request.query["token"].flatMap({ $0.isEmpty ? nil : $0 }) {
            let token = try Self.verify(text, isInHeader: inHeader != nil, under: settings, at: now)
            try refusable { () throws(Refusal) in try token.checkAdmits(to: room, takesAnyRoom: false) }
            holder =
                token.follower.map { .follower(of: $0.user, token.user) }
                ?? .user(token.user ?? .anonymous, name: token.name)
            expiry = token.expiry
        } else if settings.rooms[room]?.isOpen == true {
            holder = .guest(UserID(guest()) ?? .anonymous)
        } else {
            throw WebError(401, "give a token or the API key as 'Authorization: Bearer …', or a token as ?token=")
        }
        guard settings.rooms[room] != nil else { throw WebError(404, "the room \(room) has no http entry") }
    }

    /// Whom a ban would name.
    var user: UserID? {
        switch holder {
        case .backend: nil
        case .user(let user, _), .guest(let user): user
        case .follower(_, let user): user
        }
    }

    /// Whose rate its requests count against. A backend has none, and a follower is never charged to whom it follows.
    var account: Account? {
        switch holder {
        case .backend: nil
        case .user(let user, _), .guest(let user): Account(user: user, followed: nil)
        case .follower(let followed, let user): Account(user: user, followed: followed)
        }
    }

    var view: View {
        switch holder {
        case .backend: .whole(room)
        case .user, .guest: .shared(room)
        case .follower(let followed, _): .oneUser(RoomUser(followed, in: room))
        }
    }

    func checkMayUse(_ route: Route) throws(WebError) {
        switch (holder, route) {
        case (.backend, _), (_, .room), (_, .positions), (_, .events): return
        case (.guest, .ban): throw WebError(401, "bans need the API key")
        case (_, .ban): throw WebError(403, "bans need the API key")
        case (.follower(let followed, _), .user(let user)):
            guard user == followed else { throw WebError(403, "the token follows another user") }
        case (.follower, _): throw WebError(403, "a token that follows a user sends nothing")
        case (_, .user), (.guest, .signal(.like, nil)), (.guest, .signal(.reaction, nil)): return
        // Nothing would end what a guest left behind.
        case (.guest, _): throw WebError(401, "without a token, only likes and reactions can be sent")
        case (.user(let own, _), .signal(_, let named?)):
            guard named == own else { throw WebError(403, "only the API key may name another user") }
        case (.user, _): return
        }
    }

    /// Whether it would be given again after a reload.
    func holds(in settings: WebModule, after before: WebModule) -> Bool {
        guard let entry = settings.rooms[room] else { return false }
        switch holder {
        case .backend: return settings.apiKey == before.apiKey
        case .user, .follower: return settings.secret == before.secret
        case .guest: return entry.isOpen
        }
    }

    private static func verify(_ text: String, isInHeader: Bool, under settings: WebModule, at now: Timestamp)
        throws(WebError) -> UserToken
    {
        guard text.fields(separatedBy: ".").count == 3 else {
            throw WebError(
                401,
                isInHeader ? "that is neither the API key nor a token" : "?token= takes a token, and never the API key")
        }
        do {
            return try UserToken.verify(text, secret: settings.secret, of: WebModule.id, at: now)
        } catch {
            throw WebError(401, error.description)
        }
    }
}

/// How much of a room someone is shown.
enum View: Hashable {
    /// To a backend: whatever the room's `receive` list and crowd rate.
    case whole(RoomName)
    case shared(RoomName)
    case oneUser(RoomUser)

    var room: RoomName {
        switch self {
        case .whole(let room), .shared(let room): room
        case .oneUser(let key): key.room
        }
    }

    var isOfOneUser: Bool { if case .oneUser = self { true } else { false } }

    func open(in hub: Hub, for listener: any RoomListener) -> RoomHandle {
        switch self {
        // What is no door of bridge.yml has no policy.
        case .whole(let room): hub.open(.room(room), as: DoorID("http-backend"), listener: listener)
        case .shared(let room): hub.open(.room(room), as: WebModule.id, listener: listener)
        case .oneUser(let key):
            hub.follow(FollowerView(of: key.user), in: key.room, as: WebModule.id, listener: listener)
        }
    }
}

extension HTTPRequest {
    /// The two parts of Basic authentication, which is all that some trackers have.
    var login: (name: String, password: String)? {
        guard let (scheme, value) = headers["authorization"]?.cut(at: " "), scheme.asciiLowercased == "basic",
            let (name, password) = Bytes(base64: value.trimmed)?.text?.cut(at: ":")
        else { return nil }
        return (name, password)
    }

    /// OwnTracks may send a name with no password, beside a token in its URL.
    fileprivate func authorization() throws(WebError) -> String? {
        guard let header = headers["authorization"], !header.isEmpty else { return nil }
        if let (_, password) = login { return password.isEmpty ? nil : password }
        guard let (scheme, value) = header.cut(at: " "), scheme.asciiLowercased == "bearer" else {
            throw WebError(401, "write the header as 'Authorization: Bearer …'")
        }
        return value.trimmed
    }
}

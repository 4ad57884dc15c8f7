import Crypto
import Doors
import Signals

/// Who is asking about which room.
struct Credentials {
    enum Holder {
        case backend(key: Secret)
        case user(UserID, UserToken)
        /// Sees one user and sends nothing. Their token may say who they are, so that they can be banned.
        case follower(FollowerView, UserToken)
        case guest(Guest)

        var isBackend: Bool { if case .backend = self { true } else { false } }
    }

    let room: RoomName
    let holder: Holder

    /// Throws unless the room lets such a holder in.
    init(_ holder: Holder, for room: RoomName, at door: WebDoor) throws(WebError) {
        self.room = room
        self.holder = holder
        let entry = door.settings.rooms[room]
        let terms = entry == nil ? nil : door.hub.rules.settings(of: room)?[WebModule.id]
        do {
            try token?.checkAdmits(to: room, takesAnyRoom: terms?.admitsSignedIn ?? entry?.admitsSignedIn == true)
        } catch {
            throw WebError(error)
        }
        if guest != nil, terms?.isOpen ?? entry?.isOpen != true {
            throw WebError(401, "give a token or the API key as 'Authorization: Bearer …', or a token as ?token=")
        }
        guard entry != nil else { throw WebError(404, "the room \(room) has no http entry") }
        try refusable { () throws(Refusal) in try door.hub.checkExists(.room(room)) }
    }

    var isBackend: Bool { holder.isBackend }
    var guest: Guest? { if case .guest(let guest) = holder { guest } else { nil } }

    var token: UserToken? {
        switch holder {
        case .user(_, let token), .follower(_, let token): token
        case .backend, .guest: nil
        }
    }

    /// Whom a ban would name.
    var user: UserID? { guest?.id ?? token?.user }

    var allowance: SignalPolicy { token?.allowance ?? .everything }

    var view: View {
        switch holder {
        case .backend: View(room: room, extent: .whole, allowance: allowance)
        case .user, .guest: View(room: room, extent: .shared, allowance: allowance)
        case .follower(let view, _): View(room: room, extent: .oneUser(view), allowance: allowance)
        }
    }

    func checkMayUse(_ route: Route.OfApp) throws(WebError) {
        if Route.app(route, room).isRead, token?.onlyReports == true {
            throw WebError(403, "the token only reports, and reads nothing")
        }
        switch (holder, route) {
        case (.backend, _), (_, .room), (_, .positions), (_, .events), (.follower, .zones): return
        case (_, .zones):
            throw WebError(
                guest == nil ? 403 : 401, "zones are shown to the API key, and to a token that follows a user")

        case (.follower(let view, _), .user(let user)):
            guard user == view.user else { throw WebError(403, "the token follows another user") }
        case (.follower, _): throw WebError(403, "a token that follows a user sends nothing")
        case (_, .user), (.guest, .signal(.like, nil)), (.guest, .signal(.reaction, nil)): return
        // Nothing would end what a guest left behind.
        case (.guest, _): throw WebError(401, "a guest can send only likes and reactions")
        case (.user(let own, _), .signal(_, let named?)):
            guard named == own else { throw WebError(403, "only the API key may name another user") }
        case (.user, _): return
        }
    }

    /// Whether they would still be accepted, after a reload.
    func hold(at door: WebDoor) -> Bool {
        guard (try? Credentials(holder, for: room, at: door)) != nil else { return false }
        switch holder {
        case .backend(let key): return door.settings.apiKeys.contains(key)
        case .user(_, let token), .follower(_, let token): return door.verifier.stillTrusts(token)
        case .guest: return true
        }
    }

    /// Makes a signal say who its sender is, whatever they have said themselves. A backend is believed.
    func sign(_ signal: inout Signal) {
        signal.enter(by: WebModule.id)
        guard !isBackend else { return }
        signal.replaceProfile(name: token?.name, info: token?.info)
        signal.isGuest = guest != nil
        signal.isTransient = guest?.isNew == true
    }
}

import Doors
import Formats
import Rooms
import Signals

/// Who enters which room, decided from a namespace and a genuine token.
struct Admission {
    let room: RoomName
    let user: UserID
    /// Nil for a guest, who goes by their socket's id.
    let token: UserToken?

    init(namespace: String, token: UserToken?, socketID: String, settings: SocketIOSettings, under rules: RoomRules)
        throws(Refusal)
    {
        guard let room = settings.namespaces.room(called: namespace), let entry = settings.rooms[room] else {
            // Clients and their users know these words from the Node server.
            throw Refusal("Invalid namespace")
        }
        self.room = room
        self.token = token
        let terms = rules.settings(of: room)?[.socketio]
        guard let token else {
            guard terms?.isOpen ?? entry.open else { throw Refusal("this room needs a token") }
            guard let guest = UserID(socketID) else { throw Refusal(UserID.rule) }
            user = guest
            return
        }
        try token.checkAdmits(to: room, takesAnyRoom: terms?.admitsSignedIn ?? entry.admitsSignedIn)
        // The doors may share a secret, and a socket is shown the whole room.
        guard let user = token.user, token.follower == nil else {
            throw Refusal("a token with a follow claim is only for the HTTP door")
        }
        self.user = user
    }

    var isGuest: Bool { token == nil }
    var allowance: SignalPolicy { token?.allowance ?? .everything }

    /// Makes a signal say who its sender is, whatever they have said themselves.
    func sign(_ signal: inout Signal) {
        signal.replaceProfile(name: token?.name, info: token?.info)
        signal.isGuest = isGuest
        signal.isTransient = isGuest
    }
}

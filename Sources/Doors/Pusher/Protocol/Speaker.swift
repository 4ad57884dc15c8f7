import Crypto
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

    func putName(to signal: inout Signal) {
        signal.isGuest = isGuest
        signal.replaceProfileInData(name: name)
    }
}

import Containers
import Net
import Rooms
import Signals

/// The sockets that are signed in on this gateway.
final class UserTable: RoomListener {
    private let context: PusherContext
    private let watchlists: Watchlists
    private var sockets = Groups<UserID, WebSocket>()
    /// On each one's address, to hear of their termination.
    private var handles: [UserID: RoomHandle] = [:]

    init(_ context: PusherContext) {
        self.context = context
        watchlists = Watchlists(context)
    }

    var count: Int { handles.count }

    func sockets(of user: UserID) -> Set<WebSocket> { sockets[user] }

    /// It is acknowledged once no termination can be missed.
    func add(_ socket: WebSocket, as signIn: SignIn, acknowledge: @escaping () -> Void) {
        let user = signIn.user
        sockets.insert(socket, under: user)
        if handles[user] == nil {
            handles[user] = context.hub.open(.door(UserAddress.of(user)), as: .pusher, listener: self)
        }
        let isSignedIn = { self.sockets[user].contains(socket) }
        context.hub.whenLoaded([.address(UserAddress.of(user))], while: isSignedIn) { [self] in
            acknowledge()
            guard context.settings.watchlists else { return }
            watchlists.set(signIn.watchlist, for: socket)
            publishCount(of: user)
        }
    }

    func remove(_ socket: WebSocket, of user: UserID) {
        sockets.remove(socket, from: user)
        if sockets[user].isEmpty { handles.removeValue(forKey: user)?.close() }
        watchlists.set([], for: socket)
        if context.settings.watchlists { publishCount(of: user) }
    }

    func watchlistsSwitched() {
        // First, or watchers would be told that everyone here has gone.
        if !context.settings.watchlists { watchlists.removeAll() }
        handles.keys.forEach(publishCount)
    }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard case .doorEvent(let termination) = event, let user = UserAddress.user(at: termination.address) else {
            return
        }
        let farewell = PusherError("the app has terminated this user's connections", code: .unauthorized)
        for socket in sockets[user] { socket.close(with: farewell) }
    }

    /// Only watchlists need to know of a user on another gateway.
    private func publishCount(of user: UserID) {
        context.hub.setSubscriberCount(context.settings.watchlists ? sockets[user].count : 0, at: UserAddress.of(user))
    }
}

import Net
import Rooms
import Signals

/// Tells sockets when the users whom they watch come and go, on any gateway.
final class Watchlists: RoomListener {
    private let context: PusherContext
    private var watched: [UserID: (watchers: Audience, handle: RoomHandle)] = [:]
    private var lists: [WebSocket: [UserID]] = [:]

    init(_ context: PusherContext) { self.context = context }

    /// Replaces the socket's list, and tells it the state of everyone on the new one.
    func set(_ users: [UserID], for socket: WebSocket) {
        for user in lists.removeValue(forKey: socket) ?? [] {
            watched[user]?.watchers.remove(socket)
            if watched[user]?.watchers.isEmpty == true { watched.removeValue(forKey: user)?.handle.close() }
        }
        guard !users.isEmpty else { return }
        lists[socket] = users
        for user in users { watchers(of: user).add(socket) }
        socket.send(
            text: ServerFrame.watchlist(online: users.filter(isOnline), offline: users.filter { !isOnline($0) }).encoded
        )
    }

    func removeAll() { for socket in lists.keys { set([], for: socket) } }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard case .subscribers(let address, let before, let count) = event, (before > 0) != (count > 0),
            let user = UserAddress.user(at: address)
        else { return }
        let frame = ServerFrame.watchlist(online: count > 0 ? [user] : [], offline: count > 0 ? [] : [user])
        watched[user]?.watchers.broadcast(text: frame.encoded)
    }

    private func isOnline(_ user: UserID) -> Bool { context.hub.subscriberCount(at: UserAddress.of(user)) > 0 }

    private func watchers(of user: UserID) -> Audience {
        if let known = watched[user] { return known.watchers }
        let watchers = Audience(context.fanout)
        watched[user] = (watchers, context.hub.open(.door(UserAddress.of(user)), as: .pusher, listener: self))
        return watchers
    }
}

import Net
import Rooms
import Signals

/// Tells sockets when the users whom they watch come and go, on any gateway.
final class Watchlists: RoomListener {
    private final class Watched {
        /// Those that have been told how things stand.
        let watchers: Audience
        let handle: RoomHandle
        var listCount = 0

        init(watchers: Audience, handle: RoomHandle) {
            self.watchers = watchers
            self.handle = handle
        }
    }

    private let context: PusherContext
    private var watched: [UserID: Watched] = [:]
    private var lists: [WebSocket: [UserID]] = [:]

    init(_ context: PusherContext) { self.context = context }

    /// Replaces the socket's list, and tells it the state of everyone on the new one once that is known.
    func set(_ users: [UserID], for socket: WebSocket) {
        for user in lists.removeValue(forKey: socket) ?? [] {
            watched[user]?.watchers.remove(socket)
            watched[user]?.listCount -= 1
            if watched[user]?.listCount == 0 { watched.removeValue(forKey: user)?.handle.close() }
        }
        guard !users.isEmpty else { return }
        lists[socket] = users
        for user in users { entry(of: user).listCount += 1 }
        let scopes = users.map { Scope.address(UserAddress.of($0)) }
        let isCurrent = { self.lists[socket] == users }
        context.hub.whenLoaded(scopes, while: isCurrent) { [self] in
            for user in users { watched[user]?.watchers.add(socket) }
            let frame = ServerFrame.watchlist(online: users.filter(isOnline), offline: users.filter { !isOnline($0) })
            socket.send(text: frame.encoded)
        }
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

    private func entry(of user: UserID) -> Watched {
        if let known = watched[user] { return known }
        let handle = context.hub.open(.door(UserAddress.of(user)), as: .pusher, listener: self)
        let entry = Watched(watchers: Audience(context.fanout), handle: handle)
        watched[user] = entry
        return entry
    }
}

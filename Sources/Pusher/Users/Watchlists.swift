import Net
import Signals

/// Tells sockets when the users whom they watch come and go.
final class Watchlists {
    private let fanout: Fanout
    /// Signed in on any gateway. The hub's tallies run ahead of its events, so reading those could tell news twice.
    private var online: Set<UserID> = []
    private var watchers: [UserID: Audience] = [:]
    private var lists: [ObjectIdentifier: (socket: WebSocket, users: [UserID])] = [:]

    init(_ fanout: Fanout) { self.fanout = fanout }

    /// Replaces the socket's list, and tells it the state of everyone on the new one.
    func set(_ users: [UserID], for socket: WebSocket) {
        for user in lists.removeValue(forKey: ObjectIdentifier(socket))?.users ?? [] {
            watchers[user]?.remove(socket)
            if watchers[user]?.isEmpty == true { watchers[user] = nil }
        }
        guard !users.isEmpty else { return }
        lists[ObjectIdentifier(socket)] = (socket, users)
        for user in users {
            let audience = watchers[user] ?? Audience(fanout)
            audience.add(socket)
            watchers[user] = audience
        }
        let (present, absent) = (users.filter(online.contains), users.filter { !online.contains($0) })
        socket.send(text: ServerFrame.watchlist(online: present, offline: absent).encoded)
    }

    func removeAll() {
        for (socket, _) in lists.values { set([], for: socket) }
    }

    func update(_ user: UserID, isOnline: Bool) {
        guard isOnline ? online.insert(user).inserted : online.remove(user) != nil else { return }
        watchers[user]?.broadcast(
            text: ServerFrame.watchlist(online: isOnline ? [user] : [], offline: isOnline ? [] : [user]).encoded)
    }
}

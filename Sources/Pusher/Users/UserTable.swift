import Net
import Signals

/// The sockets that are signed in on this gateway.
final class UserTable: HubListener {
    private let context: PusherContext
    private let watchlists: Watchlists
    private var sockets: [UserID: [ObjectIdentifier: WebSocket]] = [:]

    init(_ context: PusherContext) { (self.context, watchlists) = (context, Watchlists(context.fanout)) }

    var count: Int { sockets.count }

    func add(_ socket: WebSocket, as signIn: SignIn) {
        sockets[signIn.user, default: [:]][ObjectIdentifier(socket)] = socket
        watchlists.set(signIn.watchlist, for: socket)
        publishCount(of: signIn.user)
    }

    func remove(_ socket: WebSocket, of user: UserID) {
        sockets[user]?[ObjectIdentifier(socket)] = nil
        if sockets[user]?.isEmpty == true { sockets[user] = nil }
        watchlists.set([], for: socket)
        publishCount(of: user)
    }

    func watchlistsSwitched() {
        // First, or watchers would be told that everyone here has gone.
        if !context.settings.watchlists { watchlists.removeAll() }
        for (user, held) in sockets {
            context.hub.setTally(context.settings.watchlists ? held.count : 0, at: UserAddress.of(user))
        }
    }

    func hear(_ event: HubEvent) {
        switch event {
        case .doorEvent(let event):
            if let user = UserAddress.user(at: event.address) { obey(event, about: user) }
        case .tallyChanged(let address, _, let count):
            if let user = UserAddress.user(at: address) { watchlists.update(user, isOnline: count > 0) }
        case .signal, .presence, .record, .leadership:
            break
        }
    }

    private func obey(_ event: DoorEvent, about user: UserID) {
        guard event.name == UserAddress.terminate else {
            let remedy = "messages to a user go to the channel #server-to-user-<id>"
            return context.hub.refuse(event, because: Refusal("the only event here is 'terminate'; " + remedy))
        }
        let farewell = PusherError("the app has terminated this user's connections", code: .unauthorized)
        for socket in (sockets[user] ?? [:]).values { socket.close(with: farewell) }
    }

    /// Only watchlists need to know of a user on another gateway.
    private func publishCount(of user: UserID) {
        guard context.settings.watchlists else { return }
        context.hub.setTally(sockets[user]?.count ?? 0, at: UserAddress.of(user))
    }
}

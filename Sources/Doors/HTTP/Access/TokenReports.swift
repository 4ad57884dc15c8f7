import Containers
import Doors
import Rooms
import Signals
import Time

/// The presences and positions that tokens have posted here, and that the broker keeps until those tokens expire.
///
/// Whoever has a leaked secret can choose that time, so they are taken back when the secret is removed.
final class TokenReports {
    private struct Key: Hashable {
        let user: RoomUser
        let kind: Signal.Kind
    }

    private let hub: Hub
    private let slicedWork: SlicedWork
    private var tokens = ShardedDictionary<Key, UserToken>()
    private var ends = Deadlines<Key>()

    init(hub: Hub) {
        self.hub = hub
        slicedWork = SlicedWork(.departures, on: hub.scheduler)
    }

    /// With no token, or a signal that ends something, there is nothing more to take back.
    func note(_ signal: Signal, in room: RoomName, by token: UserToken?, lasting lifetime: Seconds?) {
        let key = Key(user: RoomUser(signal.user, in: room), kind: signal.kind)
        let isEnding = signal.body == .presence(online: false) || signal.body == .location(nil)
        guard let token, let lifetime, !isEnding else { return forget(key) }
        tokens[key] = token
        ends.set(key, at: hub.scheduler.now + min(lifetime, signal.ttl?.value ?? .infinity))
    }

    func tick() { slicedWork.drain(next: { [self] in ends.popExpired(at: hub.scheduler.now) }, forget) }

    func takeBack(unless isTrusted: @escaping (UserToken) -> Bool) {
        slicedWork.forEach(ShardedDictionary.walkKeys { self.tokens }) { [self] key in
            guard let token = tokens[key], !isTrusted(token) else { return }
            forget(key)
            let ending = Signal(key.kind == .presence ? .presence(online: false) : .location(nil), user: key.user.user)
            // It is refused only for a user who is banned or muted, and so not shown anyway.
            try? hub.visit(.room(key.user.room), as: WebModule.id) { try $0.report(ending, lasting: nil, .queued) }
        }
    }

    private func forget(_ key: Key) {
        tokens[key] = nil
        ends.cancel(key)
    }
}

import Doors
import Net

/// A Pusher Channels server for one app: its sockets, its HTTP API, and the tutorials' backends.
final class PusherDoor: Door {
    private let context: PusherContext
    private let sockets: SocketTable
    private let handlers: [any HTTPHandler]
    private let webhooks: Webhooks

    init(_ settings: PusherSettings, in door: DoorContext) {
        context = PusherContext(settings: settings, in: door)
        webhooks = Webhooks(context, office: door.posts)
        let channels = ChannelTable(context, onCacheMiss: webhooks.cacheMissed)
        let users = UserTable(context)
        let sender = EventSender(context)
        sockets = SocketTable(context, channels: channels, users: users, sender: sender)
        handlers = [sockets, APIRoutes(context, sender: sender), GuestRoutes(context)]

        door.hub.whenExpelling { [context] key, reason in
            for socket in context.signedIn(key.user) {
                (socket.delegate as? PusherSocket)?.expel(from: .room(key.room), because: reason)
            }
        }

        let cache = door.hub.recordIndex(of: ChannelCache.folder, at: .pusher)
        cache?.onEviction = { [log = door.log] in
            log.warning("pusher: dropped the oldest cached event (pusher.cached_channels, pusher.cache_size)")
        }
        let metrics = door.metrics
        metrics.gauge("pusher_sockets", "Open Pusher sockets.") { [sockets] in sockets.count }
        metrics.gauge("pusher_users", "Users signed in on a Pusher socket.") { users.count }
        metrics.gauge("pusher_cached_events", "Events held for cache channels.") { cache?.count ?? 0 }
        metrics.gauge("pusher_channels", "Pusher channels with a subscriber.") { channels.count }
    }

    func handle(_ exchange: HTTPExchange) -> Bool { handlers.contains { $0.handle(exchange) } }

    func apply(_ module: PusherModule) {
        let old = context.settings
        let new = module.settings
        context.settings = new
        webhooks.followSettings()
        if new.watchlists != old.watchlists { sockets.users.watchlistsSwitched() }
        if new.secrets != old.secrets || new.guestChannel != old.guestChannel {
            sockets.reconnect { !$0.isAdmitted(under: new) }
        }
        guard new.key != old.key || new.rooms != old.rooms else { return }
        // A member is in the room that their channel stood for when they subscribed.
        sockets.reconnect { socket in
            new.key != old.key
                || socket.channels.contains { new.channels.roster(of: $0) != old.channels.roster(of: $0) }
        }
        sockets.channels.followSettings()
    }

    var dismissals: [() -> Void] { sockets.dismissals }

    func shutDown() { sockets.shutDown() }
}

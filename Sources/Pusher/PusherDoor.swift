import Net
import Signals
import Telemetry

/// A Pusher Channels server for one app: its sockets, its HTTP API, and the tutorials' backends.
package final class PusherDoor: HubListener, HTTPHandler {
    private let context: PusherContext
    private let sockets: SocketTable
    private var guests: GuestRoutes?
    private let handlers: [any HTTPHandler]
    private let listeners: [any HubListener]
    private let webhooks: Webhooks?
    /// Must hear the whole hub.
    package let backstage: any HubListener

    package init(settings: PusherSettings, hub: any Hub, loop: EventLoop, log: Log, metrics: Metrics) {
        let context = PusherContext(settings: settings, hub: hub, loop: loop, log: log, metrics: metrics)
        let cache = ChannelCache(context)
        let channels = ChannelTable(context, cache: cache)
        let publisher = Publisher(context)
        self.context = context
        guests = settings.guestRoom.map { GuestRoutes(context, room: $0) }
        let users = UserTable(context)
        let counts = SubscriptionCounts(context, channels: channels)
        sockets = SocketTable(context, channels: channels, users: users, publisher: publisher)
        handlers = [sockets, APIRoutes(context, publisher: publisher, cache: cache)]
        listeners = [cache, users, counts, Broadcaster(context, channels: channels, sockets: sockets)]
        webhooks = Webhooks(context, metrics: metrics)
        cache.onCacheMiss = webhooks?.cacheMissed
        backstage = Backstage(context, channels: channels, webhooks: webhooks)

        metrics.gauge("pusher_sockets", "Open Pusher sockets.") { [weak sockets] in sockets?.count ?? 0 }
        metrics.gauge("pusher_users", "Users signed in on a Pusher socket.") { [weak users] in users?.count ?? 0 }
        metrics.gauge("pusher_cached_events", "Events held for cache channels.") { [weak cache] in cache?.count ?? 0 }
        metrics.gauge("pusher_channels", "Pusher channels with a subscriber.") { [weak channels] in channels?.count ?? 0
        }
    }

    package func handle(_ exchange: HTTPExchange) -> Bool {
        handlers.contains { $0.handle(exchange) } || guests?.handle(exchange) == true
    }

    package func hear(_ event: HubEvent) {
        for listener in listeners { listener.hear(event) }
        guests?.hear(event)
    }

    package func apply(_ settings: PusherSettings) {
        let old = context.settings
        context.settings = settings
        if settings.watchlists != old.watchlists { sockets.users.watchlistsSwitched() }
        func guestBook(_ app: PusherSettings) -> ChannelName? {
            app.guestRoom.flatMap { app.channels.channel(.presence, of: $0) }
        }
        if settings.guestRoom != old.guestRoom || settings.secret != old.secret || guestBook(settings) != guestBook(old)
        {
            guests = settings.guestRoom.map { GuestRoutes(context, room: $0) }
        }
        guard settings.key != old.key || settings.rooms != old.rooms else { return }
        // A member's seat is in the room that their channel stood for when they subscribed.
        sockets.reconnect { channels in
            settings.key != old.key
                || channels.contains {
                    $0.kind == .presence && settings.channels.place(of: $0) != old.channels.place(of: $0)
                }
        }
    }

    /// Closes every socket, and any that comes later, with the code that makes a client reconnect.
    package func shutDown() {
        sockets.shutDown()
        webhooks?.shutDown()
    }
}

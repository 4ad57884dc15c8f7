import Crypto
import Formats
import Signals
import Time

/// The `pusher` section of bridge.yml, and the `pusher` entry of each room.
package struct PusherSettings: Equatable, Sendable {
    package var appID: String
    package var key: String
    /// Never empty. The first signs, and any verifies.
    package var secrets: [Secret]
    package var clientEvents = false
    /// The room that the tutorials' routes serve. Nil turns them off.
    package var guestRoom: RoomName?
    /// How many guests are listed. Any more can still log in.
    package var guestLimit = 1000
    /// Public channels with a subscriber on this gateway.
    package var publicChannelLimit = 50_000
    package let rooms: RoomCatalog<PusherRoom>
    let channels: ChannelMap
    package var limits = AppLimits()
    /// The silence after which a socket is pinged. Clients are told it, in whole seconds.
    package var activityTimeout: Seconds = 120
    /// How long a pinged socket has to answer.
    package var pongTimeout: Seconds = 30
    /// What may stand before `/app/` and `/apps/` in a URL: empty, or like `/ws`, with no slash at its end.
    package var pathPrefix = ""
    /// Whether subscribers are told how many they are.
    package var subscriptionCounts = false
    /// Whether signed-in users are told who on their watchlist is online.
    package var watchlists = false
    /// How long a socket may stay without signing in or joining a private or presence channel. Nil is for ever.
    package var authorizationTimeout: Seconds?
    /// The most cache channels that hold an event, and the most bytes in those events.
    package var cachedChannels = 10_000
    package var cacheSize = 64 << 20
    package var webhooks: [WebhookSettings] = []

    package init(appID: String, key: String, secret: Secret, rooms: RoomCatalog<PusherRoom> = RoomCatalog()) {
        self.appID = appID
        self.key = key
        secrets = [secret]
        self.rooms = rooms
        channels = ChannelMap(rooms)
    }

    var signingSecret: Secret { secrets[0] }
    /// The only channel that the guest routes sign for.
    var guestChannel: ChannelName? { guestRoom.flatMap { channels.channel(.presence, of: $0) } }
}

/// The channels that carry one room's signals.
package struct PusherRoom: Equatable, Sendable {
    /// Carries stats, and likes unless they are named as client events.
    package var likes: NameTemplate?
    /// Carries members, reactions and locations. Its name starts with `presence-`.
    package var presence: NameTemplate?
    /// A receive-only channel for each user, which then carries their position in place of the presence channel.
    package var location: NameTemplate?
    /// The keys of `data`, and the zones, that those channels show.
    package var shownKeys: [String] = []
    package var shownZones: [String] = []
    package var names = EventNames()
    /// The client events, other than signals, that pass on its channels. Nil is all.
    package var events: [String]?

    package init(likes: NameTemplate? = nil, presence: NameTemplate? = nil) {
        self.likes = likes
        self.presence = presence
    }
}

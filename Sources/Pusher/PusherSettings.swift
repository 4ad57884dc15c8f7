import Crypto
import Signals
import Text

/// The `pusher` section of bridge.yml, and the `pusher` entry of each room.
package struct PusherSettings: Equatable, Sendable {
    package var appID: String
    package var key: String
    package var secret: Secret
    package var clientEvents = false
    /// The room that the tutorials' routes serve. Nil turns them off.
    package var guestRoom: RoomName?
    /// How many guests are listed. Any more can still log in.
    package var guestLimit = 1000
    package var rooms = RoomCatalog<PusherRoom>()
    package var limits = AppLimits()
    /// The silence after which a socket is pinged. Clients are told it, in whole seconds.
    package var activityTimeout: Seconds = 120
    /// How long a pinged socket has to answer.
    package var pongTimeout: Seconds = 30

    package init(appID: String, key: String, secret: Secret) {
        self.appID = appID
        self.key = key
        self.secret = secret
    }
}

/// The channels that carry one room's signals.
package struct PusherRoom: Equatable, Sendable {
    /// Carries likes.
    package var likes: NamePattern?
    /// Carries members, reactions and locations. Its name starts with `presence-`.
    package var presence: NamePattern?

    package init(likes: NamePattern? = nil, presence: NamePattern? = nil) {
        self.likes = likes
        self.presence = presence
    }
}

import Signals
import Time

package struct PresenceSettings: Equatable, Sendable {
    /// One or more topic levels, without wildcards.
    package var root = "live"
    /// How many app members get an MQTT connection of their own, for its will.
    package var wills = 100
    /// The age at which a position without a `ttl` of its own ends.
    package var locationTTL: Seconds?
    package var graces = RoomCatalog<Seconds>()
    /// The public key of each door that serves one app. Gateways that differ in one do not belong on one root.
    package var appKeys: [String: String] = [:]
    package var limits = PresenceLimits()
    package var appLimits = AppLimits()

    package init() {}
}

package struct PresenceLimits: Equatable, Sendable {
    /// Rooms and presence channels that have a member or a position.
    package var rooms = 100_000
    /// Claims to be present, in all rooms together.
    package var members = 1_000_000
    /// In all rooms together.
    package var positions = 1_000_000
    /// Users of whom it is known when they were last seen.
    package var seen = 100_000
    /// Bytes of names, `info` and `data` in all claims, and in all positions, beyond a few for each.
    package var memberData = 256 << 20
    package var positionData = 256 << 20
    /// Positions and device claims of one user, in all rooms together.
    package var topicsPerUser = 10_000
    /// Event ids remembered for dropping repeats.
    package var eventIDs = 1_000_000

    package init() {}
}

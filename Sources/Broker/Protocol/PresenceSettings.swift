import Signals
import Time

package struct PresenceSettings: Equatable, Sendable {
    /// One or more topic levels, without wildcards.
    package var root = "live"
    /// How many app members get an MQTT connection of their own, for its will.
    package var wills = 100
    /// The age at which a position without a `ttl` of its own ends.
    package var locationTTL: Seconds?

    package var identity = RootIdentity(appID: nil)
    package var limits = PresenceLimits()
    package var appLimits = AppLimits()

    package init() {}
}

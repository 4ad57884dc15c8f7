import Formats
import Mosquitto
import Signals
import Time

package struct BridgeSettings: Equatable, Sendable {
    package var broker = BrokerSettings()
    /// One or more topic levels, without wildcards.
    package var root = "live"
    /// How many app members get an MQTT connection of their own, for its will.
    package var wills = 100
    /// The age at which a position without a `ttl` of its own ends.
    package var locationTTL: Seconds?
    package var inputs: [InputRule] = []
    package var outputs: [OutputRule] = []
    package var homeAssistant: HomeAssistantSettings?
    package var limits = BridgeLimits()
    package var appLimits = AppLimits()
    /// How the apps' formats name things in each room: its Pusher channels, and `videosdk.likes`. Channel names may
    /// hold `{room}`.
    package var formats = RoomCatalog<FormatContext>()

    package init() {}
}

package struct BridgeLimits: Equatable, Sendable {
    /// Rooms and presence channels that have a member or a position.
    package var rooms = 100_000
    /// Claims to be present, in all rooms together.
    package var members = 1_000_000
    /// In all rooms together.
    package var positions = 1_000_000
    /// Positions and device claims of one user, in all rooms together.
    package var topicsPerUser = 10_000
    /// Event ids remembered for dropping repeats.
    package var eventIDs = 1_000_000
    /// Bytes that may wait for the broker.
    package var outbox = 64 << 20

    package init() {}
}

/// Signals, republished in another format.
package struct OutputRule: Equatable, Sendable {
    /// Nil for every room.
    package var room: RoomName?
    package var signals = Set(Signal.Kind.allCases)
    package var topic: NameTemplate
    package var format: Format
    /// 0 or 1.
    package var qos = 1
    package var retain = false

    package init(topic: NameTemplate, format: Format) { (self.topic, self.format) = (topic, format) }
}

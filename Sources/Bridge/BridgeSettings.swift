import Mosquitto
import Presence

package struct BridgeSettings: Equatable, Sendable {
    package var broker = BrokerSettings()
    package var presence = PresenceSettings()
    /// Bytes that may wait for the broker.
    package var outboxLimit = 64 << 20

    package init() {}
}

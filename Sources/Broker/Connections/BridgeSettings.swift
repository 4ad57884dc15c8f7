import BrokerProtocol
import Mosquitto
import Time

package struct BridgeSettings: Equatable, Sendable {
    package var broker = BrokerSettings()
    package var otherBrokers: [OtherBrokerSettings] = []
    package var presence = PresenceSettings()
    /// For how long the broker keeps messages while nobody leads.
    package var backlog: Seconds = 3600
    /// Bytes that may wait for the broker.
    package var outboxLimit = 64 << 20

    package init() {}
}

/// An entry of `brokers`.
package struct OtherBrokerSettings: Equatable, Sendable {
    package let name: String
    package var broker: BrokerSettings
    /// Nil for one that is made up.
    var clientID: String?
    /// The highest to use.
    var qos = 1
    var backlog: Seconds = 3600
}

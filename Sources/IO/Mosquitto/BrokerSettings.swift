import Crypto
import Net

package struct BrokerSettings: Equatable, Sendable {
    package enum Version: String, CaseIterable, Sendable {
        case five = "5"
        case three = "3.1.1"
    }

    /// Its section of bridge.yml, for advice.
    package var section = "mqtt"
    /// Rooms need all of MQTT 5. Inputs and outputs make do with what there is.
    package var holdsRooms = true
    package var version = Version.five
    /// The broker, or those of a cluster in the order in which to try them. Never empty; all `mqtt://` or all `mqtts://`.
    package var nodes = [Endpoint.localBroker]
    package var username: String?
    package var password: Secret?
    /// The path of a CA file; the system's authorities are trusted without one.
    package var authority: String?
    package var identity: TLSIdentity?
    /// Seconds, from 5 to 65,535.
    package var keepalive = 15

    package init() {}
}

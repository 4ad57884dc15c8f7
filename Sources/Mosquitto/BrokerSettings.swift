import Crypto
import Net

package struct BrokerSettings: Equatable, Sendable {
    /// `mqtt://` or `mqtts://`.
    package var url = Endpoint.localBroker
    package var username: String?
    package var password: Secret?
    /// The path of a CA file; the system's authorities are trusted without one.
    package var authority: String?
    package var identity: TLSIdentity?
    /// Seconds, from 5 to 65,535.
    package var keepalive = 15

    package init() {}
}

import Config
import Net

extension Configuration {
    /// Loads every certificate, key and CA file as serving would.
    package func checkCertificates() throws(NetProblem) {
        for identity in (listeners.map(\.identity) + [admin?.listener.identity]).compactMap(\.self) {
            _ = try TLSContext(serving: identity)
        }
        let broker = mqtt.broker
        if broker.url.isSecure {
            _ = try TLSContext(verifying: broker.url.host, authority: broker.authority, identity: broker.identity)
        }
        for relay in relays.values where relay.authority != nil {
            _ = try TLSContext(verifying: relay.api.host, authority: relay.authority)
        }
    }
}

import Text

/// Where an app connects from, as far as a limit goes. An IPv6 subscriber has a whole /64, so that is one address.
package struct ClientAddress: Hashable, Sendable {
    private let prefix: UInt64

    /// Four bytes or sixteen.
    package init(octets: Bytes) { prefix = octets.prefix(8).reduce(0) { $0 << 8 | UInt64($1) } }
}

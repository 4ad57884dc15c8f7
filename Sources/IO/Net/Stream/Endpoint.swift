import Text

/// A URL, as far as sockets need one: `scheme://host[:port][/target]`.
package struct Endpoint: Equatable, Sendable, CustomStringConvertible {
    fileprivate static let defaultPorts = ["http": 80, "https": 443, "ws": 80, "wss": 443, "mqtt": 1883, "mqtts": 8883]

    package let scheme: String
    /// Without the brackets of an IPv6 address.
    package let host: String
    package let port: Int
    /// The path and the query; `/` if there are none.
    package let target: String

    package static let localBroker = Endpoint(scheme: "mqtt", host: "127.0.0.1", port: 1883, target: "/")
}

extension Endpoint {
    package init?(_ url: String) {
        guard url.utf8.allSatisfy({ (0x21...0x7E).contains($0) }), let (scheme, slashes) = url.cut(at: ":"),
            let rest = slashes.removing(prefix: "//"), let defaultPort = Self.defaultPorts[scheme.lowercased()]
        else { return nil }
        let authority = String(rest.prefix { $0 != "/" && $0 != "?" })
        let bracketed = authority.removing(prefix: "[")?.cut(at: "]")
        let host = bracketed?.before ?? String(authority.prefix { $0 != ":" })
        let portText = bracketed?.after ?? String(authority.dropFirst(host.count))
        guard !host.isEmpty, !authority.contains("@"),
            let port = portText.isEmpty ? defaultPort : portText.removing(prefix: ":").flatMap({ Int($0) }),
            (1...65_535).contains(port)
        else { return nil }
        let target = String(rest.dropFirst(authority.count))
        (self.scheme, self.host, self.port) = (scheme.lowercased(), host.lowercased(), port)
        self.target = target.begins(with: "/") ? target : "/" + target
    }

    package var isSecure: Bool { ["https", "wss", "mqtts"].contains(scheme) }

    /// Nil for any name but `localhost`, since that would need a look-up.
    package var address: SocketAddress? { SocketAddress(ip: host == "localhost" ? "127.0.0.1" : host, port: port) }

    package var isLoopback: Bool { address?.isLoopback ?? false }

    package var authority: String { host.contains(":") ? "[\(host)]:\(port)" : "\(host):\(port)" }

    var hostHeader: String {
        port == Self.defaultPorts[scheme] ? authority.removing(suffix: ":\(port)") ?? host : authority
    }

    /// Leaves out the target, which may hold a token.
    package var description: String { "\(scheme)://\(authority)" }
}

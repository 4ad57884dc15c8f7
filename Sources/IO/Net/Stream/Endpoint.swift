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
    /// A login is dropped where it is allowed, and refused elsewhere, since it would be ignored.
    package init?(_ text: String, allowingLogin: Bool = false) {
        guard let url = ParsedURL(text), allowingLogin || !url.hasLogin,
            let defaultPort = Self.defaultPorts[url.scheme], url.port != 0
        else { return nil }
        scheme = url.scheme
        host = url.host.removing(prefix: "[")?.removing(suffix: "]") ?? url.host
        port = url.port ?? defaultPort
        target = url.path + (url.query.map { "?" + $0 } ?? "")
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

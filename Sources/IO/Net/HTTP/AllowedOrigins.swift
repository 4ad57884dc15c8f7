import Text

/// The pages whose scripts may connect. It binds only browsers, since any other client chooses its own `Origin`.
package enum AllowedOrigins: Equatable, Sendable {
    case all
    /// Each as a browser writes it, in lower case.
    case only([String])

    /// As a browser would write it. Nil for text that no client sends, and that would therefore match nothing.
    package static func origin(from text: String) -> String? {
        let origin = text.lowercased()
        if origin == "null" || origin == "file://" { return origin }
        guard let url = ParsedURL(origin), !url.host.contains("*") else { return nil }
        let site = "\(url.scheme)://\(url.host)"
        guard let port = url.port else { return origin == site ? site : nil }
        guard origin == "\(site):\(port)" else { return nil }
        return port == ["http": 80, "https": 443][url.scheme] ? site : origin
    }

    package func admit(_ request: HTTPRequest) -> Bool {
        guard case .only(let listed) = self, let origin = request.headers["origin"]?.lowercased() else { return true }
        return !request.hasForeignOrigin || listed.contains(where: origin.isExactly)
    }
}

import Text

/// What a request's headers say of where it comes from.
extension HTTPRequest {
    private static let proxyHeaders = [
        "forwarded", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip", "via",
    ]

    package var isProxied: Bool { Self.proxyHeaders.contains { headers[$0] != nil } }

    /// Whether a page that this server did not serve has sent it.
    package var hasForeignOrigin: Bool {
        guard let origin = headers["origin"]?.lowercased() else { return false }
        guard let host = headers["host"]?.lowercased() else { return true }
        // Python's WebSocket client gives the server's own address as its origin, and Starscream gives it as ws://.
        return origin.cut(at: ":")?.after != "//" + host
    }

    /// A browser on this machine also sends requests for pages from anywhere else.
    fileprivate var isFromRemotePage: Bool {
        guard let origin = headers["origin"] else { return headers["sec-fetch-site"] == "cross-site" }
        return hasForeignOrigin && Endpoint(origin)?.isLoopback != true
    }

    /// Anyone can point a name of their own at 127.0.0.1, and so make their page look like ours.
    fileprivate var isForHostName: Bool { headers["host"].map { Endpoint("http://" + $0)?.address == nil } ?? false }
}

extension HTTPExchange {
    /// Whether a program or a page of this machine sent it, with nothing in between.
    package var isLocal: Bool {
        peer.isLoopback && !request.isProxied && !request.isForHostName && !request.isFromRemotePage
    }
}

package protocol HTTPHandler: AnyObject {
    /// False if the request is not for this handler. One that it takes, it must answer or upgrade, now or later.
    func handle(_ exchange: HTTPExchange) -> Bool
}

/// One request, until it is answered. Answering twice, or after a hang-up, does nothing.
package final class HTTPExchange {
    package let request: HTTPRequest
    /// The other end of the TCP connection, which may be a proxy.
    package let peer: SocketAddress
    /// Whoever is behind the trusted proxies, if there are any.
    package let client: SocketAddress
    /// Whether the client uses TLS, to us or to a trusted proxy.
    package let isSecure: Bool
    /// For handlers that hold memory on a client's behalf, under its limits.
    package let network: Network
    package let connectionNumber: Int
    /// Called if the client goes away before it is answered.
    package var onHangUp: (() -> Void)?

    private var connection: HTTPConnection?

    init(_ request: HTTPRequest, on connection: HTTPConnection) {
        let stream = connection.stream
        self.request = request
        self.connection = connection
        peer = stream.peer
        network = stream.network
        connectionNumber = connection.number
        client = stream.network.trustedProxies.client(of: request.headers, from: peer)
        isSecure = stream.isSecure || stream.network.trustedProxies.vouchForTLS(request.headers, from: peer)
    }

    package func respond(_ response: HTTPResponse) {
        onHangUp = nil
        connection.take()?.respond(response, includingBody: request.method != "HEAD")
    }

    /// Completes a WebSocket handshake, or answers with why it is none and gives nil. Set the socket's delegate at once.
    package func upgrade(into fanout: Fanout, subprotocol: String? = nil) -> WebSocket? {
        guard request.method == "GET", request.wantsWebSocket, let key = request.headers["sec-websocket-key"] else {
            respond(.text("This address takes only WebSocket connections.\n", status: 400))
            return nil
        }
        guard request.headers["sec-websocket-version"] == "13" else {
            respond(.text("Only WebSocket version 13 is spoken.\n", status: 426).adding("Sec-WebSocket-Version", "13"))
            return nil
        }
        guard countAgainstClient() else {
            respond(.text("This address has too many connections.\n", status: 429).adding("Retry-After", "5"))
            return nil
        }
        var response = HTTPResponse(status: 101).adding("Upgrade", "websocket").adding("Connection", "Upgrade")
        response.add("Sec-WebSocket-Accept", WebSocketFrame.acceptance(of: key))
        if let subprotocol { response.add("Sec-WebSocket-Protocol", subprotocol) }
        onHangUp = nil
        return connection.take()?.upgrade(with: response, into: fanout)
    }

    /// Sends the start of a response that goes on. Nil if the client has gone. Set its delegate at once.
    package func open(_ response: HTTPResponse, in fanout: Fanout) -> OpenResponse? {
        onHangUp = nil
        return connection.take()?.open(response, in: fanout)
    }

    /// A proxy's connection becomes its client's only when it is to stay open. False if that client has too many.
    package func countAgainstClient() -> Bool {
        guard let stream = connection?.stream, stream.addressTicket == nil else { return true }
        do { stream.addressTicket = try network.addresses.take(for: client) } catch {
            network.refusedConnections.add()
            network.log.warning("refused a connection: \(error)")
            return false
        }
        return true
    }

    func clientHungUp() {
        connection = nil
        onHangUp.take()?()
    }
}

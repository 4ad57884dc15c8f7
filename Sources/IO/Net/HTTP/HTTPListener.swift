import CEvent
import Glibc

package struct ListenerSettings: Equatable, Sendable {
    /// Its host is an IP address or `localhost`.
    package var url: Endpoint
    /// Given exactly when the URL is `https`.
    package var identity: TLSIdentity?

    package init(url: Endpoint, identity: TLSIdentity? = nil) {
        self.url = url
        self.identity = identity
    }
}

/// Accepts connections for as long as it is held, and offers each request to its handlers in turn.
package final class HTTPListener {
    package let url: Endpoint
    /// Replace it to change the certificate for later connections.
    package var tls: TLSContext?

    private let network: Network
    private let route: (HTTPExchange) -> Void
    private var listener: OpaquePointer?
    private lazy var resumeTimer = Timer(network.loop) { [unowned self] in evconnlistener_enable(listener) }

    package init(_ settings: ListenerSettings, network: Network, handlers: [any HTTPHandler]) throws(NetProblem) {
        url = settings.url
        self.network = network
        if let identity = settings.identity { tls = try TLSContext(serving: identity) }
        route = { exchange in
            if !handlers.contains(where: { $0.handle(exchange) }) {
                exchange.respond(.text("Not found\n", status: 404))
            }
        }
        try listen()
    }

    deinit { if let listener { evconnlistener_free(listener) } }

    private func listen() throws(NetProblem) {
        guard let address = url.address else { throw NetProblem("cannot listen on \(url): give an IP address") }
        let accepted: evconnlistener_cb = { _, descriptor, peer, _, context in
            guard let listener = HTTPListener.listener(context) else { return }
            listener.network.loop.perform(.requests) { listener.accepted(descriptor, from: SocketAddress(peer)) }
        }
        let flags = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE
        let context = Unmanaged.passUnretained(self).toOpaque()
        listener = address.withCAddress {
            evconnlistener_new_bind(network.loop.base, accepted, context, flags, 65_535, $0, Int32($1))
        }
        guard let listener else { throw NetProblem("cannot listen on \(url): \(String(cString: strerror(errno)))") }
        // Accepted sockets inherit it.
        evconnlistener_get_fd(listener).setTCPOption(TCP_NODELAY, to: true)
        evconnlistener_set_error_cb(listener) { _, context in HTTPListener.listener(context)?.acceptFailed() }
    }

    private static func listener(_ context: UnsafeMutableRawPointer?) -> HTTPListener? {
        context.map { Unmanaged<HTTPListener>.fromOpaque($0).takeUnretainedValue() }
    }

    private func accepted(_ descriptor: Int32, from peer: SocketAddress?) {
        pauseIfOutOfTime()
        let limits = network.limits
        guard let peer, network.streamCount < limits.connections else {
            let cause = "all \(limits.connections) of \(limits.connectionsName) are in use"
            return refuse(descriptor, .text("The gateway has too many connections.\n", status: 503), because: cause)
        }
        do {
            let ticket = network.trustedProxies.contains(peer) ? nil : try network.addresses.take(for: peer)
            let stream = Stream(socket: Socket(descriptor: descriptor, tls: tls), peer: peer, network: network)
            stream.addressTicket = ticket
            _ = HTTPConnection(stream, route: route)
        } catch {
            refuse(descriptor, .text("This address has too many connections.\n", status: 429), because: "\(error)")
        }
    }

    /// libevent would accept all that are waiting in one go.
    private func pauseIfOutOfTime() {
        guard network.loop.turn.time(spentOn: .requests) > 2 * EventLoop.slice else { return }
        evconnlistener_disable(listener)
        network.loop.atEndOfTurn { [weak self] in if let self { evconnlistener_enable(listener) } }
    }

    private func refuse(_ descriptor: Int32, _ response: HTTPResponse, because cause: String) {
        network.refusedConnections.add()
        network.log.warning("refused a connection: \(cause)")
        let socket = Socket(descriptor: descriptor, tls: nil)
        if tls == nil {
            // Closing with a request unread would reset the connection, and the answer with it.
            _ = socket.read(into: &network.readBuffer)
            _ = socket.write(response.adding("Retry-After", "5").adding("Connection", "close").encoded()[...])
        }
        socket.close()
    }

    /// Out of descriptors, most likely. The socket stays readable, so without a pause the loop would spin.
    private func acceptFailed() {
        network.log.warning("cannot accept connections on \(url): \(String(cString: strerror(errno)))")
        evconnlistener_disable(listener)
        resumeTimer.start(after: 0.1)
    }
}

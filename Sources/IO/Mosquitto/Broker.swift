import Net

/// What all of a process's connections to one broker share. They go to one of its nodes at a time.
package final class Broker {
    package let loop: EventLoop
    package private(set) var settings: BrokerSettings
    /// One for each node, or none without TLS.
    private var contexts: [TLSContext] = []
    private var current = 0
    private let resolver: Resolver
    /// The last address that worked. It is tried alone until it fails, which saves a look-up for each connection.
    var provenAddress: SocketAddress?

    package init(_ settings: BrokerSettings, loop: EventLoop) throws(NetProblem) {
        self.settings = settings
        self.loop = loop
        resolver = Resolver(loop)
        try apply(settings)
    }

    /// For connections to the node that is so many places after the present one.
    package func node(after places: Int) throws(NetProblem) -> Broker {
        guard places > 0 else { return self }
        var alone = settings
        alone.nodes = [settings.nodes[(current + places) % settings.nodes.count]]
        return try Broker(alone, loop: loop)
    }

    package var url: Endpoint { settings.nodes[current] }
    var tls: TLSContext? { contexts.isEmpty ? nil : contexts[current] }

    /// For connections made from now on, to the same nodes. Certificates are read again.
    package func apply(_ settings: BrokerSettings) throws(NetProblem) {
        contexts = try settings.tlsContexts()
        self.settings = settings
    }

    /// To the next node, and from the last to the first.
    package func moveOn() {
        guard settings.nodes.count > 1 else { return }
        current = (current + 1) % settings.nodes.count
        provenAddress = nil
    }

    /// libmosquitto's own look-up would block, and it would try only the first address.
    func addresses(then done: @escaping (Resolver.Answer) -> Void) {
        resolver.resolve(provenAddress?.ip ?? url.host, port: url.port, then: done)
    }
}

extension BrokerSettings {
    package func tlsContexts() throws(NetProblem) -> [TLSContext] {
        try nodes.filter(\.isSecure).map { node throws(NetProblem) in
            try TLSContext(verifying: node.host, authority: authority, identity: identity)
        }
    }
}

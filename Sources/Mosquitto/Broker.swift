import Net

/// What all of a process's connections to one broker share.
package final class Broker {
    package let loop: EventLoop
    package private(set) var settings: BrokerSettings
    private(set) var tls: TLSContext?
    private let resolver: Resolver
    /// The last address that worked. It is tried alone until it fails, which saves a look-up for each connection.
    var provenAddress: SocketAddress?

    package init(_ settings: BrokerSettings, loop: EventLoop) throws(NetProblem) {
        (self.settings, self.loop, resolver) = (settings, loop, Resolver(loop))
        try apply(settings)
    }

    /// For connections made from now on. Certificates are read again.
    package func apply(_ settings: BrokerSettings) throws(NetProblem) {
        let url = settings.url
        tls =
            url.isSecure
            ? try TLSContext(verifying: url.host, authority: settings.authority, identity: settings.identity) : nil
        self.settings = settings
    }

    /// libmosquitto's own look-up would block, and it would try only the first address.
    func addresses(then done: @escaping (Resolver.Answer) -> Void) {
        resolver.resolve(provenAddress?.ip ?? settings.url.host, port: settings.url.port, then: done)
    }
}

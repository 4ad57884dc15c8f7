import Glibc

/// How the process's descriptors are shared, so that clients can never take those that the broker's connections need.
struct DescriptorBudget: Equatable {
    /// The socket, our copy of it, and libmosquitto's wake-up pair.
    private static let perMQTTConnection = 4
    /// Listeners, the admin listener's clients, the run's own connections, webhooks, DNS and files.
    private static let reserve = 112

    let wills: Int
    let connections: Int

    init(limit: Int, wills: Int, connections: Int) {
        let available = max(limit - Self.reserve, 1)
        self.wills = min(wills, available / 2 / Self.perMQTTConnection)
        self.connections = min(connections, available - self.wills * Self.perMQTTConnection)
    }

    /// Raises the soft limit to the hard one, and gives it.
    static func raiseLimit() -> Int {
        let resource = __rlimit_resource_t(RLIMIT_NOFILE.rawValue)
        var limit = rlimit()
        getrlimit(resource, &limit)
        var raised = rlimit(rlim_cur: limit.rlim_max, rlim_max: limit.rlim_max)
        return Int(clamping: setrlimit(resource, &raised) == 0 ? limit.rlim_max : limit.rlim_cur)
    }
}

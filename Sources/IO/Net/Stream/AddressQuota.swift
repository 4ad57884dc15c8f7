import Containers

/// How many connections and polling sessions each client address has. It counts only while there is a limit.
package final class AddressQuota {
    /// One place, until it is let go.
    package final class Ticket {
        private let quota: AddressQuota
        private let ip: String

        fileprivate init(_ quota: AddressQuota, ip: String) {
            self.quota = quota
            self.ip = ip
            quota.counts.add(ip)
        }

        deinit { quota.counts.remove(ip) }
    }

    package struct Full: Error, CustomStringConvertible {
        package let description: String
    }

    var limit: Int?
    private var counts = Counts<String>()

    /// Nil while there is no limit.
    package func take(for address: SocketAddress) throws(Full) -> Ticket? {
        guard let limit else { return nil }
        guard counts[address.ip] < limit else {
            throw Full(description: "\(address.ip) has \(limit) connections already (limits.connections_per_address)")
        }
        return Ticket(self, ip: address.ip)
    }
}

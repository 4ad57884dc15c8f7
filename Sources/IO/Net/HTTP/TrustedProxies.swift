import Text

/// An address, or a block of them such as `10.0.0.0/8`.
package struct AddressRange: Equatable, Sendable {
    private let octets: Bytes
    private let bits: Int

    package init?(_ text: String) {
        let parts = text.cut(at: "/")
        guard let octets = SocketAddress(ip: parts?.before ?? text)?.octets,
            let bits = parts == nil ? octets.count * 8 : Int(parts?.after ?? ""), (0...octets.count * 8).contains(bits)
        else { return nil }
        self.octets = octets
        self.bits = bits
    }

    func contains(_ address: SocketAddress) -> Bool {
        let other = address.octets
        return other.count == octets.count
            && (0..<bits).allSatisfy { (other[$0 / 8] ^ octets[$0 / 8]) & (0x80 >> ($0 % 8)) == 0 }
    }
}

/// The proxies whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed.
package struct TrustedProxies: Equatable, Sendable {
    private let ranges: [AddressRange]

    package init(_ ranges: [AddressRange] = []) { self.ranges = ranges }

    func contains(_ address: SocketAddress) -> Bool { ranges.contains { $0.contains(address) } }

    /// The nearest hop that is no proxy of ours. What stands before it in the header, that hop may have made up.
    package func client(of headers: HTTPHeaders, from peer: SocketAddress) -> SocketAddress {
        guard contains(peer) else { return peer }
        var client = peer
        for hop in headers.list("x-forwarded-for").reversed() {
            guard contains(client), let address = SocketAddress(ip: hop) else { break }
            client = address
        }
        return client
    }

    package func vouchForTLS(_ headers: HTTPHeaders, from peer: SocketAddress) -> Bool {
        contains(peer) && headers.list("x-forwarded-proto").last?.lowercased() == "https"
    }
}

import CEvent  // A release build finds SOCK_STREAM here, and not in Glibc.
import Glibc
import Text

/// An IPv4 or IPv6 address with a port.
package struct SocketAddress: Hashable, Sendable, CustomStringConvertible {
    private static let version4Prefix = Bytes(repeating: 0, count: 10) + [0xFF, 0xFF]

    /// The halves of the address in its IPv6 form. Every stream has one, and an array would cost each an allocation.
    private let high: UInt64
    private let low: UInt64
    package let port: Int

    private init(octets: Bytes, port: Int) {
        let full = octets.count == 4 ? Self.version4Prefix + octets : octets
        high = UInt64(bigEndianBytes: full.prefix(8))
        low = UInt64(bigEndianBytes: full.suffix(8))
        self.port = port
    }

    /// Nil unless `ip` is a literal address.
    package init?(ip: String, port: Int = 0) {
        let isVersion6 = ip.contains(byte: ":")
        var octets = Bytes(repeating: 0, count: isVersion6 ? 16 : 4)
        guard inet_pton(isVersion6 ? AF_INET6 : AF_INET, ip, &octets) == 1 else { return nil }
        self.init(octets: octets, port: port)
    }

    init?(_ pointer: UnsafePointer<sockaddr>?) {
        guard let pointer else { return nil }
        switch Int32(pointer.pointee.sa_family) {
        case AF_INET:
            let address = UnsafeRawPointer(pointer).loadUnaligned(as: sockaddr_in.self)
            self.init(
                octets: withUnsafeBytes(of: address.sin_addr) { Bytes($0) }, port: Int(address.sin_port.bigEndian))
        case AF_INET6:
            let address = UnsafeRawPointer(pointer).loadUnaligned(as: sockaddr_in6.self)
            self.init(
                octets: withUnsafeBytes(of: address.sin6_addr) { Bytes($0) }, port: Int(address.sin6_port.bigEndian))
        default: return nil
        }
    }

    var family: Int32 { high == 0 && low >> 32 == 0xFFFF ? AF_INET : AF_INET6 }

    /// Four bytes or sixteen. An IPv4 peer of an IPv6 listener has four.
    package var octets: Bytes {
        family == AF_INET ? low.bigEndianBytes.suffix(4) : high.bigEndianBytes + low.bigEndianBytes
    }

    package var ip: String {
        var text = [CChar](repeating: 0, count: Int(INET6_ADDRSTRLEN))
        inet_ntop(family, octets, &text, socklen_t(text.count))
        return String(decoding: text.prefix { $0 != 0 }.map(UInt8.init), as: UTF8.self)
    }

    package var isLoopback: Bool { family == AF_INET ? octets[0] == 127 : high == 0 && low == 1 }

    package var description: String { family == AF_INET ? "\(ip):\(port)" : "[\(ip)]:\(port)" }

    func withCAddress<Result>(_ body: (UnsafePointer<sockaddr>, socklen_t) -> Result) -> Result {
        func call<Address>(with address: Address) -> Result {
            withUnsafePointer(to: address) {
                body(UnsafeRawPointer($0).assumingMemoryBound(to: sockaddr.self), socklen_t(MemoryLayout<Address>.size))
            }
        }
        if family == AF_INET {
            var address = sockaddr_in()
            address.sin_family = sa_family_t(AF_INET)
            address.sin_port = UInt16(port).bigEndian
            withUnsafeMutableBytes(of: &address.sin_addr) { $0.copyBytes(from: octets) }
            return call(with: address)
        }
        var address = sockaddr_in6()
        address.sin6_family = sa_family_t(AF_INET6)
        address.sin6_port = UInt16(port).bigEndian
        withUnsafeMutableBytes(of: &address.sin6_addr) { $0.copyBytes(from: octets) }
        return call(with: address)
    }

    /// A non-blocking socket that is connecting here, or nil with `errno` set.
    func startConnecting() -> Int32? {
        let descriptor = socket(family, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue | SOCK_NONBLOCK.rawValue), 0)
        guard descriptor >= 0 else { return nil }
        descriptor.setTCPOption(TCP_NODELAY, to: true)
        if withCAddress({ connect(descriptor, $0, $1) }) == 0 || errno == EINPROGRESS { return descriptor }
        close(descriptor)
        return nil
    }

    /// Blocks, so it is for start-up only.
    package var acceptsConnections: Bool {
        let descriptor = socket(family, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
        defer { close(descriptor) }
        return withCAddress { connect(descriptor, $0, $1) } == 0
    }
}

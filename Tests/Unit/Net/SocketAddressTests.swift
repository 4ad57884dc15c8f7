import Testing

@testable import Net

@Suite struct SocketAddressTests {
    @Test(
        "An address reads back in its own family, and a mapped one as IPv4",
        arguments: [
            ("127.0.0.9", "127.0.0.9:80", true), ("0.0.0.0", "0.0.0.0:80", false), ("0.0.0.1", "0.0.0.1:80", false),
            ("::ffff:127.0.0.1", "127.0.0.1:80", true), ("::1", "[::1]:80", true), ("::", "[::]:80", false),
            ("7f00::1", "[7f00::1]:80", false), ("2001:db8::ffff:1:2", "[2001:db8::ffff:1:2]:80", false),
        ])
    func readsBack(ip: String, description: String, isLoopback: Bool) throws {
        let address = try #require(SocketAddress(ip: ip, port: 80))
        #expect(address.description == description)
        #expect(address.isLoopback == isLoopback)
        #expect(address.withCAddress { pointer, _ in SocketAddress(pointer) } == address)
    }
}

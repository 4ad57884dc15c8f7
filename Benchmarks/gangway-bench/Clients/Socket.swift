import Glibc
import Text

/// A TCP connection to loopback. Calls block, for at most `patience`, unless their names say otherwise.
final class Socket {
    let descriptor: Int32
    private(set) var tls: TLSSession?

    private init() throws {
        descriptor = socket(AF_INET, Int32(SOCK_STREAM.rawValue | SOCK_CLOEXEC.rawValue), 0)
        guard descriptor >= 0 else { throw Failure(call: "socket") }
    }

    /// Waits for as long as it takes.
    init(acceptedBy listener: Socket) throws {
        descriptor = accept(listener.descriptor, nil, nil)
        guard descriptor >= 0 else { throw Failure(call: "accept") }
        setConnectionOptions()
    }

    convenience init(port: UInt16, isSecure: Bool = false) throws {
        try self.init()
        setConnectionOptions()
        try withLoopback(port: port, "connect") { connect(descriptor, $0, $1) }
        if isSecure { tls = try TLSSession(on: descriptor) }
    }

    deinit { close(descriptor) }

    func send(_ bytes: Bytes) throws {
        guard tls?.write(bytes) ?? Glibc.send(descriptor, bytes, bytes.count, Int32(MSG_NOSIGNAL)) == bytes.count else {
            throw Failure(call: "send")
        }
    }

    /// Returns how many bytes were taken.
    func sendWithoutWaiting(_ bytes: ArraySlice<UInt8>) throws -> Int {
        let flags = Int32(MSG_NOSIGNAL | MSG_DONTWAIT)
        let count = bytes.withUnsafeBytes { Glibc.send(descriptor, $0.baseAddress, $0.count, flags) }
        guard count >= 0 || errno == EAGAIN else { throw Failure(call: "send") }
        return max(count, 0)
    }

    /// Returns how many bytes came, which is none only when not `waiting`.
    func receive(into buffer: UnsafeMutableRawBufferPointer, waiting: Bool) throws -> Int {
        let count =
            tls?.read(into: buffer, waiting: waiting)
            ?? recv(descriptor, buffer.baseAddress, buffer.count, waiting ? 0 : Int32(MSG_DONTWAIT))
        if count > 0 { return count }
        guard count < 0 else { throw Failure("the server hung up") }
        guard errno == EAGAIN else { throw Failure(call: "recv") }
        guard !waiting else { throw Failure("the server said nothing for \(Int(patience)) s") }
        return 0
    }

    func receive(atMost limit: Int, waiting: Bool = true) throws -> Bytes {
        try Bytes(unsafeUninitializedCapacity: limit) { buffer, count in
            count = try receive(
                into: .init(start: buffer.baseAddress, count: limit), waiting: waiting)
        }
    }

    func get(_ path: String, headers: [String] = []) throws {
        try send(Bytes((["GET \(path) HTTP/1.1", "Host: 127.0.0.1"] + headers + ["", ""]).joined(separator: "\r\n")))
    }

    func responseStatus() throws -> Int? { try wordsOfHead().dropFirst().first.flatMap { Int($0) } }

    func requestPath() throws -> String? { try wordsOfHead().dropFirst().first }

    /// Leaves all that follows the head of the HTTP message unread.
    private func wordsOfHead() throws -> [String] {
        var head = Bytes()
        while !head.suffix(4).elementsEqual("\r\n\r\n".utf8) { head += try receive(atMost: 1) }
        return head.text?.fields(separatedBy: " ") ?? []
    }

    private func setConnectionOptions() {
        set(SOL_SOCKET, SO_RCVTIMEO, to: timeval(tv_sec: Int(patience), tv_usec: 0))
        set(SOL_SOCKET, SO_SNDTIMEO, to: timeval(tv_sec: Int(patience), tv_usec: 0))
        set(Int32(IPPROTO_TCP), TCP_NODELAY, to: Int32(1))
        // Closing with a reset leaves no port in TIME_WAIT for the next round to run out of.
        set(SOL_SOCKET, SO_LINGER, to: linger(l_onoff: 1, l_linger: 0))
    }

    private func set<Value: BitwiseCopyable>(_ level: Int32, _ option: Int32, to value: Value) {
        _ = withUnsafeBytes(of: value) { setsockopt(descriptor, level, option, $0.baseAddress, socklen_t($0.count)) }
    }

    /// Returns the port in the address after the call.
    @discardableResult private func withLoopback(
        port: UInt16, _ name: String, call: (UnsafeMutablePointer<sockaddr>, inout socklen_t) -> Int32
    ) throws -> UInt16 {
        var address = sockaddr_in()
        address.sin_family = sa_family_t(AF_INET)
        address.sin_port = port.bigEndian
        address.sin_addr.s_addr = INADDR_LOOPBACK.bigEndian
        var length = socklen_t(MemoryLayout<sockaddr_in>.size)
        let result = withUnsafeMutablePointer(to: &address) {
            $0.withMemoryRebound(to: sockaddr.self, capacity: 1) { call($0, &length) }
        }
        guard result == 0 else { throw Failure(call: name) }
        return UInt16(bigEndian: address.sin_port)
    }
}

extension Socket {
    /// While the socket lives, a server can bind its port, but the kernel gives that to nobody who asks for any.
    static func reservingPort() throws -> (socket: Socket, port: UInt16) {
        let socket = try Socket()
        socket.set(SOL_SOCKET, SO_REUSEADDR, to: Int32(1))
        try socket.withLoopback(port: 0, "bind") { bind(socket.descriptor, $0, $1) }
        return (socket, try socket.withLoopback(port: 0, "getsockname") { getsockname(socket.descriptor, $0, &$1) })
    }

    static func listening(on port: UInt16) throws -> Socket {
        let socket = try Socket()
        socket.set(SOL_SOCKET, SO_REUSEADDR, to: Int32(1))
        try socket.withLoopback(port: port, "bind") { bind(socket.descriptor, $0, $1) }
        guard listen(socket.descriptor, SOMAXCONN) == 0 else { throw Failure(call: "listen") }
        return socket
    }

    /// Servers inherit the limit.
    static func raiseDescriptorLimit() {
        var limit = rlimit()
        getrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limit)
        limit.rlim_cur = max(limit.rlim_cur, min(limit.rlim_max, 65536))
        setrlimit(__rlimit_resource_t(RLIMIT_NOFILE.rawValue), &limit)
    }
}

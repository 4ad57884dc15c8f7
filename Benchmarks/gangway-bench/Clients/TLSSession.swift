import COpenSSL
import Glibc

/// TLS on a socket to the benchmark's own server, whose throw-away certificate is not checked.
final class TLSSession {
    private let descriptor: Int32
    private let session: OpaquePointer?
    private(set) var recordsRead = 0

    init(on descriptor: Int32) throws {
        let context = SSL_CTX_new(TLS_client_method())
        defer { SSL_CTX_free(context) }
        self.descriptor = descriptor
        session = SSL_new(context)
        SSL_set_fd(session, descriptor)
        guard SSL_connect(session) == 1, fcntl(descriptor, F_SETFL, O_NONBLOCK) == 0 else {
            throw Failure("a TLS handshake failed")
        }
    }

    deinit { SSL_free(session) }

    func write(_ bytes: [UInt8]) -> Int { Int(SSL_write(session, bytes, Int32(bytes.count))) }

    /// One record, with the result and `errno` of `recv`.
    func read(into buffer: UnsafeMutableRawBufferPointer, waiting: Bool) -> Int {
        while true {
            let count = SSL_read(session, buffer.baseAddress, Int32(buffer.count))
            if count > 0 { recordsRead += 1 }
            guard count <= 0, SSL_get_error(session, count) == SSL_ERROR_WANT_READ else { return Int(max(count, 0)) }
            var readable = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
            guard waiting, poll(&readable, 1, Int32(patience * 1000)) > 0 else { break }
        }
        errno = EAGAIN
        return -1
    }
}

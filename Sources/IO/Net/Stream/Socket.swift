import COpenSSL
import Glibc
import Text

/// A non-blocking TCP socket, with or without TLS.
struct Socket {
    let descriptor: Int32
    private let session: OpaquePointer?

    init(descriptor: Int32, tls: TLSContext?, isClient: Bool = false) {
        self.descriptor = descriptor
        session = tls.flatMap { SSL_new($0.pointer) }
        guard let session else { return }
        SSL_set_fd(session, descriptor)
        if isClient { SSL_set_connect_state(session) } else { SSL_set_accept_state(session) }
    }

    var isSecure: Bool { session != nil }

    /// TLS gives one record a read, and a buffer of this size never leaves part of one behind unannounced. A
    /// larger one would let one client's requests take much of a turn.
    static let readSize = 16_384

    func read(into buffer: inout Bytes) -> Transfer {
        guard let session else { return outcome(recv(descriptor, &buffer, buffer.count, 0), orBlocked: .wantsRead) }
        return outcome(of: session, SSL_read(session, &buffer, Int32(buffer.count)))
    }

    func write(_ bytes: ArraySlice<UInt8>) -> Transfer {
        bytes.withUnsafeBytes { raw in
            guard let session else {
                return outcome(send(descriptor, raw.baseAddress, raw.count, 0), orBlocked: .wantsWrite)
            }
            var written = 0
            while written < raw.count {
                let result = SSL_write(
                    session, raw.baseAddress?.advanced(by: written), Int32(clamping: raw.count - written))
                guard result > 0 else {
                    let stop = outcome(of: session, result)
                    return written > 0 ? .moved(written) : stop
                }
                written += Int(result)
            }
            return .moved(written)
        }
    }

    func finishWriting() {
        if let session, SSL_shutdown(session) < 0 { ERR_clear_error() }
        shutdown(descriptor, Int32(SHUT_WR))
    }

    func close() {
        if let session { SSL_free(session) }
        Glibc.close(descriptor)
    }

    private func outcome(_ count: Int, orBlocked blocked: Transfer) -> Transfer {
        if count > 0 { return .moved(count) }
        if count == 0 { return .ended }
        return errno == EAGAIN || errno == EINTR ? blocked : .failed(String(cString: strerror(errno)))
    }

    private func outcome(of session: OpaquePointer, _ result: Int32) -> Transfer {
        if result > 0 { return .moved(Int(result)) }
        switch SSL_get_error(session, result) {
        case SSL_ERROR_WANT_READ: return .wantsRead
        case SSL_ERROR_WANT_WRITE: return .wantsWrite
        case SSL_ERROR_ZERO_RETURN: return .ended
        case SSL_ERROR_SYSCALL:
            defer { ERR_clear_error() }
            return .failed(String(cString: strerror(errno)))
        default:
            let reason = TLSContext.lastError
            return .failed(TLSContext.verificationFailure(of: session) ?? reason)
        }
    }
}

extension Int32 {
    /// Sets one of a descriptor's TCP flags, such as `TCP_NODELAY`.
    package func setTCPOption(_ option: Int32, to isOn: Bool) {
        var value: Int32 = isOn ? 1 : 0
        setsockopt(self, Int32(IPPROTO_TCP), option, &value, socklen_t(MemoryLayout<Int32>.size))
    }
}

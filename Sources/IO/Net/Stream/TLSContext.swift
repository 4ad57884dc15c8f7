import COpenSSL

/// A certificate chain and its key, as paths of PEM files.
package struct TLSIdentity: Equatable, Sendable {
    package var certificate: String
    package var key: String

    package init(certificate: String, key: String) {
        self.certificate = certificate
        self.key = key
    }
}

/// OpenSSL's settings for one listener or one peer: TLS 1.2 and up.
package final class TLSContext {
    package let pointer: OpaquePointer

    private init(method: OpaquePointer?, identity: TLSIdentity?) throws(NetProblem) {
        guard let pointer = SSL_CTX_new(method) else { throw NetProblem("cannot set up TLS: \(Self.lastError)") }
        self.pointer = pointer
        tls_require_1_2(pointer)
        SSL_CTX_set_options(pointer, tls_no_renegotiation | tls_ignore_unexpected_eof)
        // An idle connection gives back its 34 KB of buffers.
        let mode = SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER
        tls_set_mode(pointer, Int(mode))
        // Otherwise an encrypted key would make OpenSSL wait at a prompt.
        SSL_CTX_set_default_passwd_cb(pointer) { _, _, _, _ in 0 }
        guard let identity else { return }
        guard SSL_CTX_use_certificate_chain_file(pointer, identity.certificate) == 1 else {
            throw NetProblem("cannot load the certificate \(identity.certificate): \(Self.lastError)")
        }
        guard SSL_CTX_use_PrivateKey_file(pointer, identity.key, SSL_FILETYPE_PEM) == 1,
            SSL_CTX_check_private_key(pointer) == 1
        else { throw NetProblem("cannot use the key \(identity.key) with \(identity.certificate): \(Self.lastError)") }
    }

    deinit { SSL_CTX_free(pointer) }

    package convenience init(serving identity: TLSIdentity) throws(NetProblem) {
        try self.init(method: TLS_server_method(), identity: identity)
    }

    /// For a client that accepts only a certificate for `host`, signed by `authority` or else by one the system trusts.
    package convenience init(verifying host: String, authority: String?, identity: TLSIdentity? = nil)
        throws(NetProblem)
    {
        try self.init(method: TLS_client_method(), identity: identity)
        let loaded =
            authority.map { SSL_CTX_load_verify_file(pointer, $0) } ?? SSL_CTX_set_default_verify_paths(pointer)
        guard loaded == 1 else { throw NetProblem("cannot load the CA file \(authority ?? ""): \(Self.lastError)") }
        SSL_CTX_set_verify(pointer, SSL_VERIFY_PEER, nil)
        let parameters = SSL_CTX_get0_param(pointer)
        guard !host.isEmpty,
            X509_VERIFY_PARAM_set1_ip_asc(parameters, host) == 1
                || X509_VERIFY_PARAM_set1_host(parameters, host, 0) == 1
        else { throw NetProblem("cannot verify certificates for the host '\(host)'") }
        // Set as the handshake starts, because libmosquitto would announce the address that we resolved for it.
        SSL_CTX_set_info_callback(pointer) { session, stage, _ in
            guard stage == SSL_CB_HANDSHAKE_START else { return }
            tls_set_server_name(session, X509_VERIFY_PARAM_get0_host(SSL_get0_param(session), 0))
        }
    }

    /// Empties OpenSSL's error queue and gives the first reason in it.
    static var lastError: String {
        defer { ERR_clear_error() }
        let code = ERR_get_error()
        if ERR_GET_LIB(code) == ERR_LIB_SYS { return String(cString: strerror(ERR_GET_REASON(code))) }
        return ERR_reason_error_string(code).map { String(cString: $0) } ?? "unknown error"
    }

    /// Why a session rejected its peer's certificate, if it did.
    package static func verificationFailure(of session: OpaquePointer) -> String? {
        let result = SSL_get_verify_result(session)
        return result == X509_V_OK ? nil : String(cString: X509_verify_cert_error_string(result))
    }
}

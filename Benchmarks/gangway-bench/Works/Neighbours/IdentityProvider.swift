import CCjose
import Glibc
import JSON
import Text
import Time

/// Signs tokens with ES256, which takes longer to verify than RS256, and gives one gateway its key.
final class IdentityProvider {
    private static let issuer = "https://id.example.com/"
    private static let audience = "bench"
    private static let keyID = "first"

    private let key = cjose_jwk_create_EC_random(CJOSE_JWK_EC_P_256, nil)
    private var listener: Socket?

    init() { cjose_jwk_set_kid(key, Self.keyID, Self.keyID.utf8.count, nil) }

    deinit { cjose_jwk_release(key) }

    /// Gives the setting that leads a door to it.
    func listen(on port: UInt16) throws -> String {
        listener = try Socket.listening(on: port)
        return "jwks: { url: 'http://127.0.0.1:\(port)/', issuer: '\(Self.issuer)', audience: \(Self.audience) }"
    }

    /// Answers the request that a gateway makes as it starts.
    func serveKeyOnce() throws {
        guard let listener = listener.take(), let json = cjose_jwk_to_json(key, false, nil) else {
            throw Failure("cannot serve the key")
        }
        defer { free(json) }
        var request = pollfd(fd: listener.descriptor, events: Int16(POLLIN), revents: 0)
        guard poll(&request, 1, Int32(patience * 1000)) == 1 else { throw Failure("nobody asked for the key") }
        let socket = try Socket(acceptedBy: listener)
        _ = try socket.requestPath()
        let body = #"{"keys":[\#(String(cString: json))]}"#
        try socket.send(
            Bytes("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: \(body.utf8.count)\r\n\r\n\(body)"))
        // Our close is a reset, which could overtake the answer, so the gateway hangs up first.
        _ = try? socket.receive(atMost: 1)
    }

    func token(for user: String, in room: String) throws -> String {
        let claims: JSONObject = [
            "iss": Self.issuer, "aud": Self.audience, "sub": user, "room": room, "exp": Int(Clock.wall.seconds) + 3600,
        ]
        let payload = claims.encoded()
        let header = cjose_header_new(nil)
        defer { cjose_header_release(header) }
        cjose_header_set(header, "alg", "ES256", nil)
        cjose_header_set(header, "kid", Self.keyID, nil)
        guard let signed = cjose_jws_sign(key, header, payload, payload.count, nil) else {
            throw Failure("cannot sign a token")
        }
        defer { cjose_jws_release(signed) }
        var text: UnsafePointer<CChar>?
        guard cjose_jws_export(signed, &text, nil), let text else { throw Failure("cannot write a token") }
        return String(cString: text)
    }
}

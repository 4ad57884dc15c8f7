import Crypto
import JSON
import Net
import Text
import Time

/// The call that creates an ingest session, whose answer is a socket's URL that works once.
package struct IngestRequest {
    private static let tokenLifetime = 3600

    package let token: Secret
    private let settings: RelaySettings
    private let participantID: String
    private let time: Timestamp

    package init(_ settings: RelaySettings, participantID: String, at time: Timestamp) {
        self.settings = settings
        self.participantID = participantID
        self.time = time
        switch settings.credentials {
        case .token(let given): token = given
        case .key(let key, let secret):
            let now = time.milliseconds / 1000
            let claims: JSONObject = [
                "apikey": key, "permissions": ["allow_join"], "version": 2, "roomId": settings.hostedRoom,
                "iat": now, "exp": now + Self.tokenLifetime,
            ]
            token = Secret(WebToken.sign(claims, with: secret))
        }
    }

    package var post: HTTPClient.Post {
        let participant: JSONObject = ["id": participantID, "name": settings.name]
        let body: JSONObject = ["roomId": settings.hostedRoom, "participant": participant, "region": settings.region]
        let base = settings.api.target.removing(suffix: "/") ?? settings.api.target
        var post = HTTPClient.Post(
            url: "\(settings.api)\(base)/v2/ingest/sessions",
            headers: ["Authorization": token.revealed, "Content-Type": "application/json"], body: body.encoded())
        post.authority = settings.authority
        return post
    }

    package func socketURL(status: Int, body: Bytes) throws(RelayFailure) -> Endpoint {
        let answer = try? JSONValue(parsing: body)
        guard (200..<300).contains(status) else {
            let isAboutToken = status == 401 || status == 403
            throw RelayFailure(
                isAboutToken ? tokenComplaint : "\(settings.api) answered with status \(status)",
                quoting: answer?["message"]?.string ?? answer?["error"]?.string, hiding: token.revealed,
                isAboutToken: isAboutToken)
        }
        guard let url = answer?["data"]?["wsUrl"]?.string.flatMap({ Endpoint($0) }), ["ws", "wss"].contains(url.scheme)
        else { throw RelayFailure("the answer of \(settings.api) has no WebSocket URL in data.wsUrl") }
        guard url.isSecure || !settings.api.isSecure else {
            throw RelayFailure("\(settings.api) offered a socket without TLS, which an https api_url rules out")
        }
        return url
    }

    private var tokenComplaint: String {
        guard case .token = settings.credentials else {
            return "VideoSDK refused the minted token: check api_key, secret and this machine's clock"
        }
        guard let expiry, expiry <= time else { return "VideoSDK refused the token: give one that may join this room" }
        return "the token expired at \(expiry): give a new one, or api_key and secret"
    }

    private var expiry: Timestamp? {
        let claims = token.revealed.fields(separatedBy: ".").dropFirst().first.flatMap { Bytes(base64: $0) }
        return claims.flatMap { try? JSONValue(parsing: $0)["exp"]?.number }.flatMap { Timestamp(seconds: $0.value) }
    }
}

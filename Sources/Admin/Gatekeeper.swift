import Crypto
import Net
import Text

/// Who may use the console and read the metrics.
struct Gatekeeper {
    private static let cookie = "gangway_admin"

    let settings: AdminSettings

    /// A page on a name that its owner has pointed at us would count as our own origin. An address cannot be repointed.
    func knowsHost(of request: HTTPRequest) -> Bool {
        guard let host = request.headers["host"].flatMap({ Endpoint("http://" + $0) }) else { return false }
        return host.address != nil || settings.hosts.contains(host.host)
    }

    /// Browsers let any page open a WebSocket or post a form, and say here which page it was.
    func isFromOwnPage(_ request: HTTPRequest) -> Bool {
        guard let origin = request.headers["origin"]?.lowercased() else { return true }
        return ["http://", "https://"].contains { $0 + (request.headers["host"] ?? "").lowercased() == origin }
    }

    func hasToken(_ request: HTTPRequest) -> Bool {
        guard let token = settings.token else { return true }
        if let bearer = request.headers["authorization"]?.removing(prefix: "Bearer ") { return token.matches(bearer) }
        return request.cookie(Self.cookie).map(Secret(pass(for: token)).matches) ?? false
    }

    /// The cookie for whoever gives the right token. It proves knowledge of the token without holding it.
    func cookie(for guess: String, isSecure: Bool) -> String? {
        guard let token = settings.token, token.matches(guess) else { return nil }
        return "\(Self.cookie)=\(pass(for: token)); HttpOnly; SameSite=Strict" + (isSecure ? "; Secure" : "")
    }

    private func pass(for token: Secret) -> String { token.sign(Bytes(Self.cookie)).hex }
}

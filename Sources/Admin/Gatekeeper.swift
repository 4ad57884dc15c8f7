import Crypto
import Net
import Text

enum Access {
    case full
    /// Sees the rooms. It changes nothing, and is told no address, refusal, sanction or door's name for a room.
    case watching
}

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

    /// Nil without either token.
    func access(of request: HTTPRequest) -> Access? {
        guard settings.token != nil else { return .full }
        if let bearer = request.headers["authorization"]?.removing(prefix: "Bearer ") {
            return tokens.first { $0.secret.matches(bearer) }?.access
        }
        guard let cookie = request.cookie(Self.cookie) else { return nil }
        return tokens.first { Secret(pass(for: $0.secret)).matches(cookie) }?.access
    }

    /// The cookie for whoever gives a right token. It proves knowledge of the token without holding it.
    func cookie(for guess: String, isSecure: Bool) -> String? {
        guard let token = tokens.first(where: { $0.secret.matches(guess) })?.secret else { return nil }
        return "\(Self.cookie)=\(pass(for: token)); HttpOnly; SameSite=Strict" + (isSecure ? "; Secure" : "")
    }

    private var tokens: [(secret: Secret, access: Access)] {
        [settings.token.map { ($0, .full) }, settings.watchToken.map { ($0, .watching) }].compactMap { $0 }
    }

    private func pass(for token: Secret) -> String { token.sign(Bytes(Self.cookie)).hex }
}

import Config
import Crypto
import Net
import Text

enum Access {
    case full
    /// Sees the rooms. It changes nothing, and is told no address, refusal, sanction or door's name for a room.
    case watching
}

/// What someone was let in with, and what that allows.
struct AdminLogin: Equatable {
    /// Nil where the settings have no token.
    let token: Secret?
    let access: Access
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

    /// Whether no login could let this request in, because it comes from elsewhere and no token is fit for that.
    func needsBetterToken(for exchange: HTTPExchange) -> Bool { logins(for: exchange).isEmpty }

    /// Without a token the metrics are open, since they name no room or user.
    func mayReadMetrics(_ exchange: HTTPExchange) -> Bool {
        settings.tokens.isEmpty || login(of: exchange)?.access == .full
    }

    func login(of exchange: HTTPExchange) -> AdminLogin? {
        let bearer = exchange.request.headers["authorization"]?.removing(prefix: "Bearer ")
        let cookie = exchange.request.cookie(Self.cookie)
        return logins(for: exchange).first { login in
            guard let token = login.token else { return true }
            if let bearer { return token.matches(bearer) }
            return Secret(proof(of: token)).matches(cookie ?? "")
        }
    }

    /// The cookie for whoever gives a right token. It proves knowledge of the token without holding it.
    func cookie(for guess: String, in exchange: HTTPExchange) -> String? {
        guard let token = logins(for: exchange).compactMap(\.token).first(where: { $0.matches(guess) }) else {
            return nil
        }
        return "\(Self.cookie)=\(proof(of: token)); HttpOnly; SameSite=Strict" + (exchange.isSecure ? "; Secure" : "")
    }

    func honours(_ login: AdminLogin) -> Bool { logins.contains(login) }

    private var logins: [AdminLogin] {
        guard !settings.tokens.isEmpty else { return [AdminLogin(token: nil, access: .full)] }
        return settings.tokens.map { AdminLogin(token: $0, access: .full) }
            + settings.watchTokens.map { AdminLogin(token: $0, access: .watching) }
    }

    /// A proxy can bring strangers to a listener on loopback, though nothing in the settings says that there is one.
    private func logins(for exchange: HTTPExchange) -> [AdminLogin] {
        exchange.isLocal ? logins : logins.filter { $0.token?.isHardToGuess == true }
    }

    private func proof(of token: Secret) -> String { token.sign(Bytes(Self.cookie)).hex }
}

extension Secret {
    fileprivate var isHardToGuess: Bool { !isPublic && revealed.utf8.count >= ValueType<Secret>.shortestExposed }
}

import JSON
import Net
import Rooms
import Signals
import Telemetry
import Text

/// What the admin listener serves: health, metrics and the console.
package final class AdminRoutes: HTTPHandler {
    /// Consoles can hold only some of the connections, and the six that a browser opens for a page are soon taken back,
    /// so that there are some for health checks.
    package static var limits: NetLimits {
        var limits = NetLimits()
        limits.connections = LiveConsole.viewerLimit + 32
        limits.idleTime = 1
        limits.connectionsName = "the admin listener's connections"
        return limits
    }

    package let console: LiveConsole
    private var gatekeeper: Gatekeeper
    private let metrics: Metrics
    private unowned let hub: Hub
    private unowned let overview: any Overview

    package init(settings: AdminSettings, hub: Hub, overview: any Overview, loop: EventLoop, metrics: Metrics) {
        gatekeeper = Gatekeeper(settings: settings)
        self.metrics = metrics
        self.hub = hub
        self.overview = overview
        console = LiveConsole(hub: hub, overview: overview, loop: loop, metrics: metrics)
    }

    /// Consoles reconnect by themselves, and are then let in by the new settings or not at all.
    package func apply(_ settings: AdminSettings) {
        if settings.differsBeyondTokens(from: gatekeeper.settings) { console.closeAll() }
        gatekeeper = Gatekeeper(settings: settings)
        console.closeAll(except: gatekeeper.honours)
        console.showZonesAgain()
    }

    package func handle(_ exchange: HTTPExchange) -> Bool {
        let request = exchange.request
        let isRead = request.method == "GET" || request.method == "HEAD"
        switch request.path {
        case "/healthz" where isRead: exchange.respond(.text("ok\n"))
        case "/readyz" where isRead: exchange.respond(overview.readinessResponse)
        case "/metrics" where isRead: exchange.respond(metricsResponse(to: exchange))
        default: return gatekeeper.settings.hasConsole && serveConsole(exchange, isRead: isRead)
        }
        return true
    }

    private func metricsResponse(to exchange: HTTPExchange) -> HTTPResponse {
        guard gatekeeper.mayReadMetrics(exchange) else { return Self.needsToken }
        return HTTPResponse(
            status: 200, contentType: "text/plain; version=0.0.4; charset=utf-8", body: Bytes(metrics.exposition))
    }

    private func serveConsole(_ exchange: HTTPExchange, isRead: Bool) -> Bool {
        let request = exchange.request
        let settings = gatekeeper.settings
        guard gatekeeper.knowsHost(of: request) else {
            exchange.respond(.text("The console does not know this host name. Add it to admin.hosts.\n", status: 403))
            return true
        }
        guard gatekeeper.isFromOwnPage(request) else {
            exchange.respond(.text("The console answers only its own page.\n", status: 403))
            return true
        }
        if gatekeeper.needsBetterToken(for: exchange) {
            exchange.respond(Self.onlyLocal)
            return true
        }
        switch request.path {
        case "/" where request.method == "POST", "/login.html" where request.method == "POST":
            logIn(exchange, token: FormFields(request.body.text ?? "")["token"])
        case "/" where request.query["token"] != nil: logIn(exchange, token: request.query["token"])
        case "/track" where isRead: serveTrack(exchange)
        case "/feed":
            if let login = gatekeeper.login(of: exchange) {
                console.accept(exchange, with: login, settings: settings)
            } else {
                exchange.respond(Self.needsToken)
            }
        default:
            let name = request.path == "/" ? "index.html" : String(request.path.dropFirst())
            guard isRead, let file = ConsoleFile.response(named: name, settings: settings) else { return false }
            exchange.respond(name == "index.html" && gatekeeper.login(of: exchange) == nil ? loginPage() : file)
        }
        return true
    }

    /// Where someone has been is more than a watcher may know.
    private func serveTrack(_ exchange: HTTPExchange) {
        guard gatekeeper.login(of: exchange)?.access == .full else { return exchange.respond(Self.needsToken) }
        let query = exchange.request.query
        guard let room = query["room"].flatMap(RoomName.init), let user = query["user"].flatMap(UserID.init) else {
            return exchange.respond(.json(["error": "give a room and a user"], status: 400))
        }
        let rest = query.fields.filter { $0.name != "room" && $0.name != "user" }.map {
            JSONObject.Field($0.name, $0.value.json)
        }
        hub.questions.askRecorder(JSONObject(fields: rest), about: RoomUser(user, in: room)) { result in
            switch result {
            case .success(let body):
                exchange.respond(
                    HTTPResponse(status: 200, contentType: "application/json", body: body).adding(
                        "Cache-Control", "no-store"))
            case .failure(let refusal):
                exchange.respond(
                    .json(["error": refusal.description], status: refusal.cause == .unavailable ? 503 : 400))
            }
        }
    }

    private func logIn(_ exchange: HTTPExchange, token: String?) {
        guard let cookie = gatekeeper.cookie(for: token ?? "", in: exchange) else {
            return exchange.respond(loginPage(afterWrongToken: true))
        }
        exchange.respond(HTTPResponse(status: 303).adding("Location", "./").adding("Set-Cookie", cookie))
    }

    private func loginPage(afterWrongToken: Bool = false) -> HTTPResponse {
        var page = ConsoleFile.response(named: "login.html", settings: gatekeeper.settings) ?? Self.needsToken
        page.status = 401
        if afterWrongToken { page.body = Bytes(page.body.text?.replacingBytes(of: " hidden>", with: ">") ?? "") }
        return page
    }

    private static let onlyLocal = HTTPResponse.text(
        "This request came through a proxy or from another site's page. For that, the console needs an admin.token "
            + "of at least 16 bytes. On its own machine, type its address into the browser.\n", status: 403)

    private static let needsToken = HTTPResponse.text("Give admin.token as 'Authorization: Bearer …'.\n", status: 401)
}

extension Overview {
    fileprivate var readinessResponse: HTTPResponse {
        switch readiness {
        case .ready: .text("ready\n")
        case .incomplete: .text("ready, but the roster may be incomplete\n")
        case .connecting: .text("not connected to the broker\n", status: 503)
        case .misplaced: .text("\(objection ?? "")\n", status: 503)
        case .loading: .text("loading the roster\n", status: 503)
        case .stopping: .text("stopping\n", status: 503)
        }
    }
}

import Doors
import JSON
import Net
import Rooms
import Signals
import Text
import Time

/// One request to the door, from its arrival to its answer.
final class Call {
    let exchange: HTTPExchange
    let door: WebDoor
    private(set) lazy var caller = Caller(exchange)
    /// It asks for an event stream.
    var isStream = false
    /// It is a tracker's report.
    var isFromTracker = false
    /// What the log calls it. That is never its own text, where a token may stand by design or by mistake.
    var subject = "an unknown route"
    private(set) var hasHungUp = false
    private var account: Account?

    init(_ exchange: HTTPExchange, at door: WebDoor) {
        self.exchange = exchange
        self.door = door
        exchange.onHangUp = { [weak self] in self?.hasHungUp = true }
    }

    var request: HTTPRequest { exchange.request }
    var hub: Hub { door.hub }

    func attempt(_ work: () throws(WebError) -> Void) { do { try work() } catch { refuse(error) } }

    func admit(_ account: Account?) throws(WebError) {
        self.account = account
        guard let account else { return }
        let rate = account.rate(under: door.settings.limits)
        guard !door.rates.admits(account, perSecond: rate, at: hub.scheduler.now) else { return }
        throw WebError(429, "over \(rate) requests a second (limits.messages_per_second)")
    }

    /// For a request that is as much work as so many more.
    func charge(_ requests: Int) { if let account { door.rates.charge(account, requests) } }

    /// Waits for the room, so that nobody is told "nobody" of one that is loading, nor let past a ban.
    func whenLoaded(
        _ scopes: [Scope], for credentials: Credentials, atEnd finish: @escaping () -> Void = {},
        do work: @escaping () throws(WebError) -> Void
    ) {
        hub.read(scopes) { [self] isCurrent in
            defer { finish() }
            attempt { () throws(WebError) in
                guard isCurrent else { throw .loading }
                try refusable { () throws(Refusal) in try hub.checkExists(.room(credentials.room)) }
                if let user = credentials.user {
                    try refusable { () throws(Refusal) in
                        try hub.check(that: user, may: .enter, in: .room(credentials.room))
                    }
                }
                try work()
            }
        }
    }

    /// For a request that needs no `Credentials` beyond the API key, or has yet to be given them.
    func whenLoaded(_ room: RoomName, do work: @escaping () throws(WebError) -> Void) {
        hub.read([.place(.room(room))]) { [self] isCurrent in
            attempt { () throws(WebError) in
                guard isCurrent else { throw .loading }
                try work()
            }
        }
    }

    func answer(_ result: Result<JSONObject, Refusal>) {
        attempt { () throws(WebError) in answer(.json(try result.mapError(WebError.init).get())) }
    }

    func answer(_ response: HTTPResponse) { exchange.respond(shared(response)) }

    func answerPreflight(for route: Route) {
        let methods = route.allowedMethods
        answer(
            HTTPResponse(status: 204).adding("Allow", methods).adding("Access-Control-Allow-Methods", methods)
                .adding("Access-Control-Allow-Headers", "Authorization, Content-Type, Last-Event-ID, Cache-Control")
                .adding("Access-Control-Max-Age", "7200"))
    }

    func refuse(_ error: WebError) {
        // OwnTracks on iOS deletes a fix that gets any 4xx, and sends it again after a 503.
        let error = isFromTracker && error.status == 429 ? error.askingForRetry : error
        door.refusals.add()
        door.log.info("http: refused \(request.method) \(subject) from \(exchange.client.ip): \(error.cause)")
        // An EventSource gives up for good on any status but 200.
        answer(
            isStream && error.isPassing ? ServerEvent.response(ServerEvent.later(because: error)) : error.response
        )
    }

    /// With what lets a page of another origin read it. No cookie is a credential, so any origin is safe by default.
    func shared(_ response: HTTPResponse) -> HTTPResponse {
        var response = response.adding("Cache-Control", "no-store").adding("X-Content-Type-Options", "nosniff")
        if let origin = request.headers["origin"], door.settings.origins.admit(request) {
            response.add("Access-Control-Allow-Origin", origin)
            if response.status == 429 || response.status == 503 {
                response.add("Access-Control-Expose-Headers", "Retry-After")
            }
            response.add("Vary", "Origin")
        }
        return response
    }
}

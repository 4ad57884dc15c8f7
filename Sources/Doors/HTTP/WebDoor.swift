import Doors
import Net
import Rooms
import Signals
import Telemetry
import Text
import Time

/// Lets plain HTTP clients read rooms, listen to them and send to them.
final class WebDoor: Door {
    private(set) var settings: WebModule
    let hub: Hub
    let log: Log
    let verifier: TokenVerifier
    let tokenReports: TokenReports
    let refusals: Counter
    let slicedWork: SlicedWork
    let longAnswers: LongAnswers
    var rates = RateTable<Account>()
    private let loop: EventLoop
    private let feeds: Feeds
    private lazy var ticker = Timer(loop) { [unowned self] in tick() }

    init(_ settings: WebModule, in context: DoorContext) {
        self.settings = settings
        hub = context.hub
        log = context.log
        loop = context.loop
        tokenReports = TokenReports(hub: context.hub)
        verifier = TokenVerifier(settings.tokens, of: WebModule.id, in: context)
        slicedWork = SlicedWork(.welcomes, on: context.loop)
        longAnswers = LongAnswers(on: context.loop)
        refusals = context.metrics.counter("http_refusals", "Requests that the HTTP door refused.")
        feeds = Feeds(hub: hub, fanout: Fanout(context.loop), metrics: context.metrics)
        feeds.stillAdmits = { [unowned self] in $0.hold(at: self) }
        ticker.start(after: Feeds.tick)
    }

    func handle(_ exchange: HTTPExchange) -> Bool {
        guard Route.isOurs(exchange.request.path) else { return false }
        let call = Call(exchange, at: self)
        call.attempt { () throws(WebError) in try serve(call) }
        return true
    }

    func apply(_ module: WebModule) {
        let before = settings
        settings = module
        verifier.settings = module.tokens
        tokenReports.takeBack(unless: verifier.stillTrusts)
        rates = RateTable()
        // A stream does not keep its origin, so it comes again and shows that.
        for stream in feeds.streams where module.origins != before.origins || !stream.credentials.hold(at: self) {
            stream.end(because: .reconfigured)
        }
    }

    var dismissals: [() -> Void] { feeds.streams.map { stream in { stream.end(because: .stopping) } } }

    func shutDown() { feeds.shutDown() }

    private func serve(_ call: Call) throws(WebError) {
        let request = call.exchange.request
        guard settings.origins.admit(request) else { throw WebError(403, "this origin is not in http.origins") }
        let route = try Route(request.method, request.path)
        call.subject = route.name
        guard request.method != "OPTIONS" else { return call.answerPreflight(for: route) }
        guard route.methods.contains(request.method) else { throw .wrongMethod(for: route) }
        if case .app(.events, _) = route { call.isStream = true }
        if case .app(.track, _) = route { call.isFromTracker = true }
        try call.identify { [self] holder throws(WebError) in try serve(call, on: route, for: holder) }
    }

    private func serve(_ call: Call, on route: Route, for holder: Credentials.Holder) throws(WebError) {
        switch route {
        case .backend(let wanted):
            guard holder.isBackend else {
                let status = if case .guest = holder { 401 } else { 403 }
                throw WebError(status, "this route needs the API key")
            }
            try route.checkParameters(in: call.request.query)
            try Management(call).serve(wanted)
        case .app(.zones, let room) where holder.isBackend:
            try route.checkParameters(in: call.request.query)
            try ZoneList(call, in: room).answerBackend()
        case .app(let wanted, let room):
            let proceed = { [self] () throws(WebError) in
                let credentials = try Credentials(holder, for: room, at: self)
                try credentials.checkMayUse(wanted)
                try route.checkParameters(in: call.request.query)
                try serve(call, wanted, credentials)
            }
            // Before a managed room is loaded for it.
            try call.admit(Account(of: holder, at: call.caller.address, on: route))
            if hub.awaitsSettings(of: room) { call.whenLoaded(room, do: proceed) } else { try proceed() }
        }
    }

    private func serve(_ call: Call, _ wanted: Route.OfApp, _ credentials: Credentials) throws(WebError) {
        switch wanted {
        case .room: try RoomReader(call, credentials).answerRoom()
        case .positions: try RoomReader(call, credentials).answerPositions()
        case .user(let user): RoomReader(call, credentials).answer(about: user)
        case .events: try feeds.open(call, credentials)
        case .signal(let kind, let user): try Sender(call, credentials).post(kind, as: user)
        case .track: try Sender(call, credentials).track()
        case .zones: try ZoneList(call, in: credentials.room).answer(credentials)
        }
    }

    private func tick() {
        ticker.start(after: Feeds.tick)
        rates.forgetIdle(at: loop.now)
        feeds.tick()
        tokenReports.tick()
    }
}

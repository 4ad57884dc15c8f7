import Crypto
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
    let refusals: Counter
    /// For answers that grow with a room.
    let chores: Chores
    var rates = RateTable<Pass.Account>()
    private let loop: EventLoop
    private let guestNames = KeyedHash()
    private let feeds: Feeds
    private lazy var ticker = Timer(loop) { [unowned self] in tick() }

    init(_ settings: WebModule, in context: DoorContext) {
        self.settings = settings
        hub = context.hub
        log = context.log
        loop = context.loop
        chores = Chores(.welcomes, on: context.loop)
        refusals = context.metrics.counter("http_refusals", "Requests that the HTTP door refused.")
        feeds = Feeds(hub: hub, fanout: Fanout(context.loop), metrics: context.metrics)
        ticker.start(after: Feeds.tick)
    }

    func handle(_ exchange: HTTPExchange) -> Bool {
        guard exchange.request.path.begins(with: Route.prefix) else { return false }
        let call = Call(exchange, at: self)
        call.attempt { () throws(WebError) in try serve(call) }
        return true
    }

    func apply(_ module: WebModule) {
        let before = settings
        settings = module
        rates = RateTable()
        // A stream keeps no credentials, so whoever may have lost theirs comes again and shows them.
        for stream in feeds.streams
        where module.origins != before.origins || !stream.pass.holds(in: module, after: before) {
            stream.end(because: "the gateway's settings have changed")
        }
    }

    var dismissals: [() -> Void] { feeds.streams.map { stream in { stream.end(because: Feeds.stopping) } } }

    func shutDown() { feeds.shutDown() }

    private func serve(_ call: Call) throws(WebError) {
        let request = call.exchange.request
        guard settings.origins.admit(request) else { throw WebError(403, "this origin is not in http.origins") }
        let (room, route) = try Route.read(request.path)
        call.subject = "/rooms/\(room)" + route.name
        guard request.method != "OPTIONS" else { return call.answerPreflight(for: route) }
        guard route.methods.contains(request.method) else { throw .wrongMethod(for: route) }
        let pass = try Pass(request, for: room, under: settings, at: hub.scheduler.wall) {
            "guest-" + guestNames.proof(of: call.exchange.client.octets)
        }
        try pass.checkMayUse(route)
        call.isStream = route == .events
        try call.admit(pass)
        switch route {
        case .room: try RoomReader(call, pass).answerRoom()
        case .positions: try RoomReader(call, pass).answerPositions()
        case .user(let user): RoomReader(call, pass).answer(about: user)
        case .events: try feeds.open(call, pass)
        case .signal(let kind, let user): try Sender(call, pass).post(kind, as: user)
        case .track: try Sender(call, pass).track()
        case .ban(let user): try Sender(call, pass).sanction(user)
        }
    }

    private func tick() {
        ticker.start(after: Feeds.tick)
        rates.forgetIdle(at: loop.now)
        feeds.tick()
    }
}

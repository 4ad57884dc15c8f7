import Containers
import Crypto
import Doors
import Net
import Rooms
import Signals
import Telemetry
import Time

/// All event streams on this gateway, and their clocks.
final class Feeds {
    static let tick: Seconds = 0.25

    private static let heartbeat: Seconds = 15
    /// How long a feed outlasts its last stream, so that a lone client can resume.
    private static let lingering: Seconds = 60
    /// Anyone may open rooms where the template is open.
    private static let mostLingering = 1000
    private static let mostLoggedBytes = 32 << 20

    let hub: Hub
    let welcomes: SlicedWork
    var loggedBytes = 0
    var stillAdmits: (Credentials) -> Bool = { _ in true }
    private let fanout: Fanout
    private let upkeep: SlicedWork
    private var feeds: [View: Feed] = [:]
    private var closings = Deadlines<Feed>()
    private var snapshots = Deadlines<Feed>()
    private var heartbeats = Deadlines<Feed>()
    private var expiries = Deadlines<EventStream>()
    /// By when each log last grew.
    private var logs = Deadlines<Feed>()
    private var byUser = Groups<RoomUser, EventStream>()
    private var streamCount = 0
    private var hasShutDown = false

    init(hub: Hub, fanout: Fanout, metrics: Metrics) {
        self.hub = hub
        self.fanout = fanout
        welcomes = SlicedWork(.welcomes, on: hub.scheduler)
        upkeep = SlicedWork(.departures, on: hub.scheduler)
        metrics.gauge("http_streams", "Open event streams.") { [weak self] in self?.streamCount ?? 0 }
        hub.whenExpelling { [weak self] key, reason in
            for stream in self?.byUser[key] ?? [] { stream.end(because: WebError(reason), .goodbye) }
        }
    }

    var streams: [EventStream] { feeds.values.flatMap(\.streams) }

    func open(_ call: Call, _ credentials: Credentials) throws(WebError) {
        let wish = try EventStream.Wish(call.request, by: credentials)
        guard call.exchange.countAgainstClient() else {
            throw WebError(429, "this address has too many connections (limits.connections_per_address)")
        }
        call.whenLoaded([.place(.room(credentials.room))], for: credentials) { [self] () throws(WebError) in
            guard !hasShutDown else { throw .stopping }
            guard credentials.hold(at: call.door) else { throw .reconfigured }
            guard let response = call.exchange.open(call.shared(ServerEvent.response(ServerEvent.retry)), in: fanout)
            else { return }
            let feed = feed(for: credentials.view)
            let stream = EventStream(response, credentials, in: feed, of: self)
            feed.add(stream)
            if let user = credentials.user { byUser.insert(stream, under: RoomUser(user, in: credentials.room)) }
            streamCount += 1
            expiries.set(stream, at: credentials.token?.end(on: hub.scheduler))
            let size = stream.start(wish)
            call.charge(size / Page.usersInRequest)
        }
    }

    func remove(_ stream: EventStream, from feed: Feed) {
        feed.remove(stream)
        if let user = stream.credentials.user { byUser.remove(stream, from: RoomUser(user, in: feed.view.room)) }
        expiries.cancel(stream)
        streamCount -= 1
        guard feed.streams.isEmpty else { return }
        let lingers = closings.count < Self.mostLingering && feeds[feed.view] === feed
        closings.set(feed, at: now + (lingers ? Self.lingering : 0))
    }

    /// When the logs are full together, those that have been quiet for longest give way.
    func logGrew(of feed: Feed) {
        guard loggedBytes > Self.mostLoggedBytes / 2 || !logs.contains(feed) else { return }
        logs.set(feed, at: now)
        while loggedBytes > Self.mostLoggedBytes, let quietest = logs.popExpired(at: .infinity) {
            while loggedBytes > Self.mostLoggedBytes, quietest.shortenLog() {}
            if loggedBytes <= Self.mostLoggedBytes { logs.set(quietest, at: quietest === feed ? now : 0) }
        }
    }

    /// No stream will join it again, or resume from it.
    func retire(_ feed: Feed) {
        if feeds[feed.view] === feed { feeds[feed.view] = nil }
        if feed.streams.isEmpty { closings.set(feed, at: now) }
    }

    /// Not at once, so that a herd shares a few.
    func takeSnapshot(of feed: Feed, from earliest: Seconds) {
        if now < earliest { snapshots.set(feed, at: earliest) } else { welcomes.later(feed.sendSnapshot) }
    }

    func tick() {
        upkeep.drain { [self] in
            if let stream = expiries.popExpired(at: now) {
                stream.end(because: WebError(Refusal(.expired)))
            } else if let feed = snapshots.popExpired(at: now) {
                welcomes.later(feed.sendSnapshot)
            } else if let feed = closings.popExpired(at: now) {
                if feeds[feed.view] === feed { feeds[feed.view] = nil }
                heartbeats.cancel(feed)
                logs.cancel(feed)
                feed.close()
            } else if let feed = heartbeats.popExpired(at: now) {
                feed.audience.broadcast(ServerEvent.heartbeat)
                heartbeats.set(feed, at: now + Self.heartbeat)
            } else {
                return false
            }
            return true
        }
    }

    func shutDown() {
        hasShutDown = true
        for stream in streams { stream.end(because: .stopping) }
    }

    private var now: Seconds { hub.scheduler.now }

    private func feed(for view: View) -> Feed {
        if let feed = feeds[view] {
            closings.cancel(feed)
            return feed
        }
        let feed = Feed(view, of: self, in: fanout)
        feeds[view] = feed
        heartbeats.set(feed, at: now + Self.heartbeat)
        return feed
    }
}

import Config
import Gateway
import MQTT
import Net
import Signals
import Telemetry
import Text
import Time

@testable import BrokerProtocol
@testable import Posts
@testable import Rooms
@testable import Tasks

/// A gateway with no apps and all of a leader's tasks, wired as the service wires them.
final class ModelKeeper {
    let link: ModelLink
    let hub: Hub
    let session: RootSession
    let posts: PostOffice
    let metrics = Metrics()
    /// What answers at every URL.
    var backend: (HTTPClient.Post) -> HTTPResponse
    var frozenUntil: Seconds = 0
    /// Until when a fault may keep it from hearing all.
    var troubledUntil: Seconds = 0
    private(set) var stoppingSince: Seconds?

    private let broker: ModelBroker
    private var hasFinished = false
    private let fleets: FleetTasks
    private let zones: ZoneTasks

    init(
        _ configuration: Configuration, broker: ModelBroker, vendor: ModelVendor, site: String = "",
        post: @escaping (String) -> Void
    ) {
        self.broker = broker
        link = ModelLink(broker: broker, uptime: 0)
        hub = Hub(backend: link.node, rules: configuration.roomRules, scheduler: link.clock)
        session = link.keepSession(for: hub, site: site)
        session.wanted = configuration.keptTopics
        let remote = ModelRemote(to: vendor, beside: broker)
        hub.whileLeading { remote }
        let context = FleetContext(
            hub: hub, client: session, topics: link.node.topics, log: Log { _ in }, metrics: metrics)
        context.otherBroker = { _ in remote }
        posts = context.posts
        backend = { request in
            post(request.body.text ?? "")
            return HTTPResponse(status: 200)
        }
        weak var keeper: ModelKeeper?
        let poster = ModelPoster(on: link.clock) { keeper?.backend($0) ?? HTTPResponse(status: 503) }
        context.makePoster = { poster }
        fleets = FleetTasks(settings: configuration.fleets, context: context)
        zones = ZoneTasks(hub: hub)
        keeper = self
    }

    var isFrozen: Bool { broker.now < frozenUntil }
    var isLeading: Bool { hub.standing == .leading }
    var knowsEverything: Bool { hub.isLoaded(.everything) && hub.standing.isReady }

    var isSound: Bool {
        broker.now > max(troubledUntil, frozenUntil) && knowsEverything && link.node.isRosterComplete
            && !session.isBehind
    }

    func reload(_ configuration: Configuration) {
        link.readClock()
        hub.apply(configuration.roomRules)
        session.wanted = configuration.keptTopics
        fleets.apply(configuration.fleets)
        zones.followRules()
    }

    func tick() {
        guard !isFrozen else { return }
        link.tick()
        session.tick()
        hub.tick()
    }

    func exchange() -> Bool { !isFrozen && link.exchange() }

    func prepareToStop() {
        link.readClock()
        guard stoppingSince == nil else { return }
        stoppingSince = broker.now
        link.node.prepareToStop()
        session.finish { [weak self] in self?.hasFinished = true }
    }

    var mayStop: Bool {
        guard let stoppingSince, broker.now > stoppingSince, !isFrozen else { return false }
        return hasFinished || !isLeading || broker.now > stoppingSince + 3
    }

    func stop() {
        link.readClock()
        posts.hold()
        link.node.withdrawEverything()
        let now = broker.now
        for delay in [0, 0.1, 0.2, 0.3, 0.4] {
            broker.now = now + delay
            while exchange() {}
        }
        broker.now = now
        link.disconnect()
    }

    /// Every table as it would be retained, by topics below the root.
    var records: [String: String] {
        let tables = [
            records(of: BanRecord.self), records(of: TotalsRecord.self), records(of: SeenRecord.self),
            records(of: VisitRecord.self), records(of: SaidRecord.self), records(of: SaidStatsRecord.self),
            records(of: OutlineRecord.self), records(of: SessionRecord.self), records(of: CursorRecord.self),
            records(of: PostRecord.self), records(of: QueueRecord.self), records(of: ZoneHistoryRecord.self),
        ]
        return Dictionary(uniqueKeysWithValues: tables.joined().map { ($0.key, $0.value) })
    }

    /// The users of whom it has said something that the broker has no record of yet.
    var unrecordedUsers: Set<RoomUser> {
        let said = hub.tables.table(of: SaidRecord.self)
        let keys = said.walkKeys().filter { key in
            let stored = broker.store["live/" + SaidRecord.topic(of: key)]?.message.payload
            return stored != said[key].map { SaidRecord.payload(of: $0, at: key) }
        }
        return Set(keys.map(\.user))
    }

    /// Those of them for whom that may have put a retained message somewhere.
    var unrecordedArrivals: Set<RoomUser> {
        let said = hub.tables.table(of: SaidRecord.self)
        let keys = said.walkKeys().filter { key in
            let payload = broker.store["live/" + SaidRecord.topic(of: key)]?.message.payload ?? []
            let stored = SaidRecord.value(in: payload, at: key, under: hub.rules) ?? SaidRecord.Value()
            return said[key]?.retained.subtracting(stored.retained).isEmpty == false
        }
        return Set(keys.map(\.user))
    }

    private func records<Kind: RecordKind>(of kind: Kind.Type) -> [String: String] {
        let table = hub.tables.table(of: kind)
        var records: [String: String] = [:]
        for key in table.walkKeys() {
            records[Kind.topic(of: key)] = table[key].flatMap { Kind.payload(of: $0, at: key).text }
        }
        return records
    }
}

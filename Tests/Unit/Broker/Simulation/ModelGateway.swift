import JSON
import MQTT
import Rooms
import Signals
import Tasks
import Telemetry
import Testing
import Text
import Time

@testable import BrokerProtocol

/// A real hub on a model link, with a record of what its apps were told.
final class ModelGateway: RoomListener {
    static let channel = DoorAddress(.pusher, "orders")

    let link: ModelLink
    let hub: Hub
    var frozenUntil: Seconds = 0
    /// The last time that a fault hit this gateway alone.
    var troubledAt: Seconds = -100
    private(set) var sockets: [(key: RoomUser, membership: Membership)] = []
    private(set) var subscribers = 0
    /// When the broker first had the claim of each user who has a socket here.
    private(set) var claimedAt: [RoomUser: Seconds] = [:]
    private(set) var roster: Set<RoomUser> = []
    private(set) var pins: [RoomUser: Position] = [:]
    /// For each room whose apps have been acknowledged, the likes that they must yet hear, and when each was sent.
    var owedLikes: [RoomName: [String: Seconds]] = [:]
    private(set) var hasConsole = false
    /// When it was told to stop.
    private(set) var stoppingSince: Seconds?
    var onAcknowledgement: (RoomName) -> Void = { _ in }
    var onRemoval: (RoomUser) -> Void = { _ in }

    private let broker: ModelBroker
    private(set) var handles: [RoomName: RoomHandle] = [:]
    private let session: RootSession
    private var heardLikes: Set<String> = []
    private var fleets: FleetTasks?

    init(broker: ModelBroker, scenario: Scenario) {
        self.broker = broker
        link = ModelLink(broker: broker, uptime: scenario.uptime)
        var audience = AudienceRules()
        audience.grace = scenario.grace
        let rules = RoomRules(doors: [], audiences: RoomCatalog(template: audience))
        hub = Hub(backend: link.node, rules: rules, scheduler: link.clock)

        if scenario.countsSubscribers { hub.watch(.address(Self.channel)) }
        session = link.keepSession(for: hub)
        let context = FleetContext(
            hub: hub, client: session, topics: link.node.topics, log: Log { _ in }, metrics: Metrics())
        fleets = scenario.fleets.map { FleetTasks(settings: $0, context: context) }
        link.onPublish = { [unowned self] in noteClaim($0) }
        link.onRestart = { [unowned self] in
            guard !broker.isStopping else { return }
            #expect(
                broker.now < max(troubledAt, frozenUntil) + 20, "seed \(broker.seed): a healthy run was declared dead")
            troubledAt = broker.now
        }
    }

    var isFrozen: Bool { broker.now < frozenUntil }

    func open(_ room: RoomName) {
        link.readClock()
        guard handles[room] == nil else { return }
        broker.trace("\(link.name) opens \(room)")
        let handle = hub.open(.room(room), as: .socketio, listener: self)
        handles[room] = handle
        for member in handle.state?.members ?? [] { hear(.joined(member), through: handle) }
        for position in handle.state?.positions ?? [] { hear(RoomEvent(position), through: handle) }
        let isWanted = { [unowned self] in handles[room] === handle }
        hub.whenLoaded(handle.scopes, while: isWanted) { [unowned self] in
            owedLikes[room] = [:]
            onAcknowledgement(room)
        }
    }

    func close(_ room: RoomName) {
        link.readClock()
        broker.trace("\(link.name) closes \(room)")
        while let index = sockets.firstIndex(where: { $0.key.room == room }) { leave(socket: index) }
        handles.removeValue(forKey: room)?.close()
        owedLikes[room] = nil
        roster = roster.filter { $0.room != room }
        pins = pins.filter { $0.key.room != room }
    }

    func toggleConsole() {
        link.readClock()
        hasConsole.toggle()
        if hasConsole { hub.watch(.everything) } else { hub.unwatch(.everything) }
    }

    func join(_ key: RoomUser) throws {
        open(key.room)
        let handle = try #require(handles[key.room])
        sockets.append(
            (key, try handle.join(as: Signal(.presence(online: true), user: key.user), admitted: {}, refused: { _ in }))
        )
    }

    func prepareToStop() {
        link.readClock()
        stoppingSince = stoppingSince ?? broker.now
        link.node.prepareToStop()
    }

    func stop() {
        while !sockets.isEmpty { leave(socket: 0, .lost) }
        session.finish {}
        while exchange() {}
        link.node.withdrawEverything()
        while exchange() {}
        link.disconnect()
    }

    func leave(socket index: Int, _ departure: Departure = .goodbye) {
        link.readClock()
        let (key, membership) = sockets.remove(at: index)
        if !sockets.contains(where: { $0.key == key }) { claimedAt[key] = nil }
        membership.leave(departure)
    }

    func move(_ key: RoomUser, to latitude: Int) throws {
        link.readClock()
        let position = Position(lat: JSONNumber(latitude), lon: JSONNumber(1))
        try handles[key.room]?.send(Signal(.location(position), user: key.user), .queued)
    }

    func setSubscribers(_ count: Int) {
        link.readClock()
        subscribers = count
        hub.setSubscriberCount(count, at: Self.channel)
    }

    func tick() {
        guard !isFrozen else { return }
        // It cannot recover from a fault of its own while the broker is away.
        if !broker.isUp && broker.now < max(troubledAt, frozenUntil) + 8 { troubledAt = max(troubledAt, broker.now) }
        link.tick()
        session.tick()
        hub.tick()
    }

    func exchange() -> Bool { !isFrozen && link.exchange() }

    func hear(_ event: RoomEvent, through handle: RoomHandle) {
        guard let room = handle.place.room else { return }
        switch event {
        case .joined(let member):
            broker.trace("\(link.name) tells apps \(member.user) joined \(room)")
            #expect(roster.insert(RoomUser(member.user, in: room)).inserted, "\(member.user) joined twice")
        case .left(let member):
            broker.trace("\(link.name) tells apps \(member.user) left \(room)")
            #expect(roster.remove(RoomUser(member.user, in: room)) != nil, "\(member.user) left without having joined")
            onRemoval(RoomUser(member.user, in: room))
        case .moved(let location, _):
            broker.trace("\(link.name) tells apps \(location.user) is at \(location.position?.text ?? "") in \(room)")
            pins[RoomUser(location.user, in: room)] = location.position
        case .positionEnded(let user, _):
            broker.trace("\(link.name) tells apps \(user) has no position in \(room)")
            #expect(pins.removeValue(forKey: RoomUser(user, in: room)) != nil, "\(user) had no position to end")
        case .like(let like, _):
            #expect(heardLikes.insert(like.user.text).inserted, "seed \(broker.seed): a like came twice")
            owedLikes[room]?[like.user.text] = nil
        case .reaction, .doorEvent, .record, .subscribers, .stats, .zone, .seen, .announcement, .task: break
        }
    }

    private func noteClaim(_ message: Publication) {
        guard !message.payload.isEmpty, message.topic.contains(byte: "@") else { return }
        for (key, _) in sockets where message.topic.begins(with: "live/\(key.room)/presence/\(key.user)/") {
            claimedAt[key] = claimedAt[key] ?? broker.now
        }
    }
}

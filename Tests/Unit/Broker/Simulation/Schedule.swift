import MQTT
import Signals
import Testing
import Text
import Time

@testable import BrokerProtocol

/// Four gateways, which open and close rooms, a few users and their devices, and a seed's worth of things going wrong.
final class Schedule {
    private enum Fault: CaseIterable { case crash, disconnect, freeze, listenerLost, readersLost, drops, brokerRestart }

    private let seed: Int
    private let scenario: Scenario
    private let users: [RoomUser]
    private let broker: ModelBroker
    private var random: SeededGenerator
    private var gateways: [ModelGateway] = []
    private var devicesOnline: Set<RoomUser> = []
    /// Devices on topics of their own, which an input reads.
    private var vansOnline: Set<RoomUser> = []
    private var changedAt: [RoomUser: Seconds] = [:]
    /// When each user's last socket was lost on a sound gateway, unless anything has happened to them since.
    private var lostAt: [RoomUser: Seconds] = [:]
    private var likeCount = 0
    private var oldSave: ModelBroker.Store = [:]
    private var brokerWentAt = Seconds.infinity
    private var brokerReturnsAt: Seconds = 0

    init(seed: Int, scenario: Scenario) {
        self.seed = seed
        self.scenario = scenario
        users = scenario.rooms.flatMap { room in
            ["ana", "ben", "cy"].compactMap(UserID.init).map { RoomUser($0, in: room) }
        }
        broker = ModelBroker(seed: seed, habits: scenario.habits)
        random = SeededGenerator(seed: ~seed & 0xFFFF_FFFF)
        gateways = (0..<4).map { _ in newGateway() }
    }

    func run() throws {
        let faultRate = random.pick([0.02, 0.05, 0.15])
        while broker.now < scenario.end {
            guard scenario.busy.contains(where: { $0.contains(broker.now) }) else {
                advance(by: 0.5)
                continue
            }
            if random.chance(0.7) { try useApps() }
            if random.chance(faultRate) { causeFault() }
            if scenario.grace > 0, random.chance(0.03), case let gateway = random.pick(gateways), !gateway.isFrozen {
                gateway.prepareToStop()
            }
            if random.chance(0.05) { oldSave = broker.store }
            advance(by: 0.25)
        }
        checkQuiet()
    }

    private func advance(by step: Seconds) {
        broker.now += step
        if !broker.isUp && broker.now >= brokerReturnsAt {
            broker.isUp = true
            users.forEach(announceDevices)
        }
        broker.fireDueWills()
        replaceStoppedGateways()
        for gateway in gateways { gateway.tick() }
        exchangeAll()
        broker.continueReplays()
        broker.now += 0.1
        exchangeAll()
        // One that has begun goes on promptly. One that has not may begin a whole step late.
        if broker.habits.replaysAtOnce > 0, broker.habits.replaysAtOnce < .max {
            broker.continueReplays()
            broker.now += 0.1
            exchangeAll()
            broker.now -= 0.1
        }
        broker.now -= 0.1
        checkLikes()
    }

    private func replaceStoppedGateways() {
        for (index, gateway) in gateways.enumerated() where broker.now > gateway.stoppingSince ?? .infinity {
            guard !gateway.isFrozen else { continue }
            if isSound(gateway) { for (key, _) in gateway.sockets { noteLoss(of: key, on: gateway) } }
            gateway.stop()
            gateways[index] = newGateway()
            gateways[index].troubledAt = broker.now
        }
    }

    private func noteLoss(of key: RoomUser, on gateway: ModelGateway) {
        let isElsewhere = gateways.contains { $0 !== gateway && $0.sockets.contains { $0.key == key } }
        let wasSeen = gateway.claimedAt[key] ?? .infinity < broker.now - 1
        if wasSeen, !isElsewhere, !devicesOnline.contains(key) { lostAt[key] = broker.now }
    }

    private func exchangeAll() {
        let isBusy = scenario.busy.contains { $0.contains(broker.now) }
        // Between two packets, so that some fall within each change of subscriptions.
        while gateways.shuffled(using: &random).filter({ $0.exchange() }).count > 0 {
            if isBusy, random.chance(0.05) { like(in: random.pick(scenario.rooms)) }
        }
    }

    private func like(in room: RoomName) {
        likeCount += 1
        broker.publish(Publication("live/\(room)/like/fan\(likeCount)", []))
        for gateway in gateways where isSound(gateway) { gateway.owedLikes[room]?["fan\(likeCount)"] = broker.now }
    }

    private func isHealthy(_ gateway: ModelGateway) -> Bool {
        broker.now > max(gateway.troubledAt, gateway.frozenUntil, 0) + 8
    }

    private func isSound(_ gateway: ModelGateway) -> Bool {
        isHealthy(gateway) && gateway.hub.standing.isReady && broker.now > brokerReturnsAt + 8
    }

    private func checkLikes() {
        for gateway in gateways {
            if !isSound(gateway) { gateway.owedLikes = gateway.owedLikes.mapValues { _ in [:] } }
            let missed = gateway.owedLikes.values.joined().filter { $0.value < broker.now - 1 }
            if !missed.isEmpty { Issue.record("seed \(seed): an acknowledged app missed \(missed)") }
        }
    }

    private func check(acknowledgementIn room: RoomName, by gateway: ModelGateway) {
        // What it heard before a loss that it could not see stays wrong until its next routine load.
        guard isSound(gateway), gateway.troubledAt < 0 || scenario.habits.numbering == .beforeDropping else { return }
        for key in devicesOnline where key.room == room && changedAt[key] ?? 0 < broker.now - 1 {
            #expect(gateway.roster.contains(key), "seed \(seed): an app was given a roster without \(key.user)")
        }
    }

    private func useApps() throws {
        let gateway = random.pick(gateways)
        let key = random.pick(users)
        guard !gateway.isFrozen else { return }
        if scenario.countsSubscribers, random.chance(0.2) { gateway.setSubscribers(random.number(0...3)) }
        if scenario.grace > 0, !gateway.sockets.isEmpty, random.chance(0.15) {
            if isSound(gateway) { noteLoss(of: gateway.sockets[0].key, on: gateway) }
            return gateway.leave(socket: 0, .lost)
        }
        // They may say goodbye after this.
        let before = gateways.flatMap { $0.sockets.map(\.key) }
        defer { for key in before + [key] { lostAt[key] = nil } }
        switch random.number(0...15) {
        case 11: gateway.open(key.room)
        case 12...14: gateway.close(key.room)
        case 15: if gateway.hasConsole || random.chance(0.3) { gateway.toggleConsole() }
        case 0...3: try gateway.join(key)
        case 4...6 where !gateway.sockets.isEmpty: gateway.leave(socket: random.number(0...gateway.sockets.count - 1))
        case 7...8 where !gateway.sockets.isEmpty:
            try gateway.move(random.pick(gateway.sockets).key, to: random.number(0...3))
        case 9:
            // All in one turn, before the claim can have gone out.
            try gateway.join(key)
            try gateway.move(key, to: random.number(0...3))
            gateway.leave(socket: gateway.sockets.count - 1)
        default:
            if scenario.fleets != nil, random.chance(0.5) {
                vansOnline.formSymmetricDifference([key])
            } else {
                devicesOnline.formSymmetricDifference([key])
            }
            changedAt[key] = broker.now
            announceDevices(of: key)
        }
    }

    private func announceDevices(of key: RoomUser) {
        func announce(on topic: String, among online: Set<RoomUser>) {
            broker.publish(Publication(topic, Bytes(online.contains(key) ? "online" : "offline"), retained: true))
        }
        announce(on: "live/\(key.room)/presence/\(key.user)/device", among: devicesOnline)
        if scenario.fleets != nil { announce(on: "fleet/\(key.room)/\(key.user)", among: vansOnline) }
    }

    private func causeFault() {
        let index = random.number(0...3)
        let gateway = gateways[index]
        let willDelay = random.pick([0, 0, 3, 20.0])
        let fault = random.pick(Fault.allCases)
        lostAt = [:]
        broker.trace("FAULT \(fault) at \(gateway.link.name), will delay \(willDelay)")
        switch fault {
        case .crash:
            gateway.link.disconnect(willDelay: willDelay)
            gateways[index] = newGateway()
        case .disconnect: gateway.link.disconnect(willDelay: willDelay)
        case .freeze: gateway.frozenUntil = broker.now + random.pick([2, 8, 13, 20])
        case .listenerLost: gateway.link.loseListener()
        case .readersLost: return gateway.link.loseReaders()
        case .drops: gateway.link.dropMessages(until: broker.now + random.pick([1, 4, 18]))
        case .brokerRestart: return restartBroker()
        }
        gateways[index].troubledAt = max(broker.now, gateway.link.listener?.dropsUntil ?? 0, gateway.troubledAt)
    }

    private func restartBroker() {
        guard broker.isUp else { return }
        switch random.number(0...2) {
        case 0: broker.store = [:]
        case 1: broker.store = oldSave
        default:
            broker.isStopping = true
            defer { broker.isStopping = false }
            for will in gateways.flatMap(\.link.allWills) { broker.publish(will) }
            for gateway in gateways { _ = gateway.exchange() }
        }
        broker.goDown()
        brokerWentAt = broker.now
        brokerReturnsAt = broker.now + random.pick([0.25, 2, 10])
        for gateway in gateways { gateway.link.disconnect() }
    }

    private func newGateway() -> ModelGateway {
        let gateway = ModelGateway(broker: broker, scenario: scenario)
        gateway.onRemoval = { [unowned self, unowned gateway] in check(removalOf: $0, by: gateway) }
        gateway.onAcknowledgement = { [unowned self, unowned gateway] in check(acknowledgementIn: $0, by: gateway) }
        return gateway
    }

    private func check(removalOf key: RoomUser, by observer: ModelGateway) {
        if let lostAt = lostAt[key], gateways.allSatisfy(isSound), observer.stoppingSince == nil {
            #expect(broker.now >= lostAt + scenario.grace - 0.5, "seed \(seed): \(key.user) left within the grace")
        }
        for host in gateways where host.claimedAt[key] ?? .infinity < broker.now - 1 {
            // Until it has loaded again, an observer cannot know of a claim that was made as the broker went, or since.
            let isUnheard = !observer.hub.standing.isReady && host.claimedAt[key] ?? 0 >= brokerWentAt
            guard host === observer || !isUnheard else { continue }
            let mustStay =
                host === observer
                ? !observer.isFrozen && broker.now > observer.frozenUntil + 1 : isHealthy(host) && isHealthy(observer)
            #expect(!mustStay, "seed \(seed): \(key.user) was removed at \(broker.now) s while on a healthy gateway")
        }
    }

    private func checkQuiet() {
        let truth = devicesOnline.union(vansOnline).union(gateways.flatMap { $0.sockets.map(\.key) })
        let pins = scenario.rooms.flatMap { room in
            let state = gateways.first { $0.hub.standing == .leading }?.hub.state(of: .room(room))
            return (state?.positions ?? []).map { (key: RoomUser($0.user, in: room), position: $0.position) }
        }
        #expect(truth.isSuperset(of: pins.map(\.key)), "seed \(seed)")
        for gateway in gateways {
            let open = gateway.handles.keys
            #expect(gateway.roster == truth.filter { open.contains($0.room) }, "seed \(seed)")
            let expected = Dictionary(uniqueKeysWithValues: pins.filter { open.contains($0.key.room) }.map { ($0, $1) })
            #expect(gateway.pins == expected.compactMapValues { $0 }, "seed \(seed)")
            #expect(gateway.hub.standing.isReady && gateway.link.node.isRosterComplete, "seed \(seed)")
            #expect(
                gateway.hub.subscriberCount(at: ModelGateway.channel) == gateways.map(\.subscribers).reduce(0, +),
                "seed \(seed)")
            #expect(gateway.link.countedLosses == 0 || scenario.habits.numbering == .beforeDropping, "seed \(seed)")
            checkHoldsNoMoreThanItNeeds(gateway, of: truth)
        }
        #expect(gateways.count { $0.hub.standing == .leading } == 1, "seed \(seed)")
        let claims = gateways.flatMap { gateway in
            gateway.sockets.map { "live/\($0.key.room)/presence/\($0.key.user)/@\(gateway.link.name)" }
        }
        #expect(stored(with: "/presence/").filter { $0.contains("@") } == Set(claims), "seed \(seed)")
        #expect(
            stored(with: "/location/") == Set(pins.map { "live/\($0.key.room)/location/\($0.key.user)" }),
            "seed \(seed)")
        #expect(stored(with: "/subscribers/").count == gateways.count { $0.subscribers > 0 }, "seed \(seed)")
        #expect(stored(with: "/_gateways/0").count == gateways.count, "seed \(seed)")
    }

    private func checkHoldsNoMoreThanItNeeds(_ gateway: ModelGateway, of truth: Set<RoomUser>) {
        let node = gateway.link.node
        let hearsEverything = gateway.hasConsole || node.onlineRuns.prefix(2).contains { $0 == node.run }
        let lookedAfter = broker.retained { $0.contains(text: "/location/") }.filter {
            $0[property: "run"] == node.run?.description
        }
        let needed = scenario.rooms.filter { room in
            hearsEverything || gateway.handles[room] != nil
                || lookedAfter.contains { $0.topic.begins(with: "live/\(room)/") }
                || node.occupancy.positions.table.all(in: room).contains { $0.heard == nil }
        }
        #expect(gateway.hub.census.members == truth.count { needed.contains($0.room) }, "seed \(seed)")
        let filters = gateway.link.listener?.filters.map(\.filter).filter {
            $0.begins(with: "live/") && !$0.begins(with: "live/_")
        }
        #expect(Set(filters ?? []) == Set(hearsEverything ? ["live/#"] : needed.map { "live/\($0)/#" }), "seed \(seed)")
    }

    private func stored(with text: String) -> Set<String> {
        Set(broker.retained { $0.contains(text: text) }.map(\.topic))
    }
}

@Test("Once quiet every roster is the truth, and nobody on a healthy gateway was ever removed", arguments: 0..<8)
func presenceSurvivesAnySchedule(batch: Int) throws {
    for seed in seeds(ofBatch: batch, count: 10) { try Schedule(seed: seed, scenario: .brief).run() }
}

@Test("The same holds with a grace and planned stops, and nobody who was lost leaves early", arguments: 30..<34)
func presenceSurvivesGraces(batch: Int) throws {
    for seed in seeds(ofBatch: batch, count: 5) { try Schedule(seed: seed, scenario: .graceful).run() }
}

@Test(
    "The same holds on brokers with other habits",
    arguments: zip(10..., [Habits.hiveMQ, .emqx, .flashMQ, .ejabberd]).map { $0 })
func presenceSurvivesOtherBrokers(batch: Int, habits: Habits) throws {
    for seed in seeds(ofBatch: batch, count: 5) { try Schedule(seed: seed, scenario: .on(habits)).run() }
}

@Test(
    "The same holds after a year's uptime, past every lease, with several rooms, an input and subscriber counts",
    arguments: 20..<24)
func presenceSurvivesLongSchedules(batch: Int) throws {
    for seed in seeds(ofBatch: batch, count: 1) { try Schedule(seed: seed, scenario: .long()).run() }
}

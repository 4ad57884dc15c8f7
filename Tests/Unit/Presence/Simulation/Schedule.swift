import MQTT
import Signals
import Testing
import Text
import Time

/// Three gateways, a few users and their devices, and a seed's worth of things going wrong.
final class Schedule {
    private enum Fault: CaseIterable { case crash, disconnect, freeze, listenerLost, drops, brokerRestart }

    private let seed: Int
    private let scenario: Scenario
    private let users: [RoomUser]
    private let broker: ModelBroker
    private var random: SeededGenerator
    private var gateways: [ModelGateway] = []
    private var devicesOnline: Set<RoomUser> = []
    /// Devices on topics of their own, which an input reads.
    private var vansOnline: Set<RoomUser> = []
    private var oldSave: ModelBroker.Store = [:]
    private var brokerWentAt = Seconds.infinity
    private var brokerReturnsAt: Seconds = 0

    init(seed: Int, scenario: Scenario) {
        self.seed = seed
        self.scenario = scenario
        users = scenario.rooms.flatMap { room in
            ["ana", "ben", "cy", "di", "ed"].compactMap(UserID.init).map { RoomUser($0, in: room) }
        }
        broker = ModelBroker(seed: seed)
        random = SeededGenerator(seed: ~seed & 0xFFFF_FFFF)
        gateways = (0..<3).map { _ in newGateway() }
    }

    func run() throws {
        let faultRate = random.pick([0.02, 0.05, 0.15])
        while broker.now < scenario.end {
            guard scenario.busy.contains(where: { $0.contains(broker.now) }) else {
                advance(by: 0.5)
                continue
            }
            if random.chance(0.5) { try useApps() }
            if random.chance(faultRate) { causeFault() }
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
        for gateway in gateways { gateway.tick() }
        exchangeAll()
        broker.now += 0.1
        exchangeAll()
        broker.now -= 0.1
    }

    private func exchangeAll() {
        while gateways.shuffled(using: &random).filter({ $0.exchange() }).count > 0 {}
    }

    private func useApps() throws {
        let (gateway, key) = (random.pick(gateways), random.pick(users))
        guard !gateway.isFrozen else { return }
        if scenario.countsSubscribers, random.chance(0.2) { gateway.setSubscribers(random.number(0...3)) }
        switch random.number(0...10) {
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
        let index = random.number(0...2)
        let gateway = gateways[index]
        let willDelay = random.pick([0, 0, 3, 20.0])
        let fault = random.pick(Fault.allCases)
        broker.trace("FAULT \(fault) at \(gateway.link.name), will delay \(willDelay)")
        switch fault {
        case .crash:
            gateway.link.disconnect(willDelay: willDelay)
            gateways[index] = newGateway()
        case .disconnect: gateway.link.disconnect(willDelay: willDelay)
        case .freeze: gateway.frozenUntil = broker.now + random.pick([2, 8, 13, 20])
        case .listenerLost: gateway.link.loseListener()
        case .drops: gateway.link.listener?.dropsUntil = broker.now + random.pick([1, 4, 18])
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
        return gateway
    }

    private func check(removalOf key: RoomUser, by observer: ModelGateway) {
        func isHealthy(_ gateway: ModelGateway) -> Bool {
            broker.now > max(gateway.troubledAt, gateway.frozenUntil, 0) + 8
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
        for gateway in gateways {
            #expect(gateway.roster == truth, "seed \(seed)")
            #expect(gateway.pins == gateways[0].pins, "seed \(seed)")
            #expect(truth.isSuperset(of: gateway.pins.keys), "seed \(seed)")
            #expect(gateway.hub.standing.isReady && gateway.link.node.isRosterComplete, "seed \(seed)")
            #expect(
                gateway.hub.subscriberCount(at: ModelGateway.channel) == gateways.map(\.subscribers).reduce(0, +),
                "seed \(seed)")
        }
        #expect(gateways.count { $0.hub.standing == .leading } == 1, "seed \(seed)")
        let claims = gateways.flatMap { gateway in
            gateway.sockets.map { "live/\($0.key.room)/presence/\($0.key.user)/@\(gateway.link.name)" }
        }
        #expect(stored(with: "/presence/").filter { $0.contains("@") } == Set(claims), "seed \(seed)")
        #expect(
            stored(with: "/location/") == Set(gateways[0].pins.keys.map { "live/\($0.room)/location/\($0.user)" }),
            "seed \(seed)")
        #expect(stored(with: "/subscribers/").count == gateways.count { $0.subscribers > 0 }, "seed \(seed)")
        #expect(stored(with: "/_gateways/").count == gateways.count, "seed \(seed)")
    }

    private func stored(with text: String) -> Set<String> {
        Set(broker.retained { $0.contains(text: text) }.map(\.topic))
    }
}

@Test("Once quiet every roster is the truth, and nobody on a healthy gateway was ever removed", arguments: 0..<8)
func presenceSurvivesAnySchedule(batch: Int) throws {
    for seed in batch * 250..<(batch + 1) * 250 where ModelBroker.tracedSeed ?? seed == seed {
        try Schedule(seed: seed, scenario: .brief).run()
    }
}

@Test(
    "The same holds after a year's uptime, past every lease, with several rooms, an input and subscriber counts",
    arguments: 0..<4)
func presenceSurvivesLongSchedules(batch: Int) throws {
    for seed in 2000 + batch * 10..<2000 + (batch + 1) * 10 where ModelBroker.tracedSeed ?? seed == seed {
        try Schedule(seed: seed, scenario: .long()).run()
    }
}

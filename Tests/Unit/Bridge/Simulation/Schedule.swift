import MQTT
import Signals
import Testing
import Text
import Time

@testable import Bridge

/// Three gateways, a few users and their devices, and a seed's worth of things going wrong.
final class Schedule {
    private enum Fault: CaseIterable { case crash, disconnect, freeze, listenerLost, drops, brokerRestart }

    private static let users = ["ana", "ben", "cy", "di", "ed"].compactMap(UserID.init)

    private let seed: Int
    private let broker: ModelBroker
    private var random: SeededGenerator
    private var gateways: [ModelGateway] = []
    private var devicesOnline: Set<UserID> = []
    private var oldSave: ModelBroker.Store = [:]
    private var brokerReturnsAt: Seconds = 0

    init(seed: Int) {
        (self.seed, broker, random) = (seed, ModelBroker(seed: seed), SeededGenerator(seed: ~seed & 0xFFFF_FFFF))
        gateways = (0..<3).map { _ in newGateway() }
    }

    func run() throws {
        let faultRate = random.pick([0.02, 0.05, 0.15])
        while broker.now < 24 {
            if random.chance(0.5) { try useApps() }
            if random.chance(faultRate) { causeFault() }
            if random.chance(0.05) { oldSave = broker.store }
            advance(by: 0.25)
        }
        // Long enough for the longest freeze to end, and for silence and the sweep to run their course.
        while broker.now < 72 { advance(by: 0.5) }
        checkQuiet()
    }

    private func advance(by step: Seconds) {
        broker.now += step
        if !broker.isUp && broker.now >= brokerReturnsAt {
            broker.isUp = true
            Self.users.forEach(announceDevice)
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
        let (gateway, user) = (random.pick(gateways), random.pick(Self.users))
        guard !gateway.isFrozen else { return }
        switch random.number(0...9) {
        case 0...3: try gateway.join(user)
        case 4...6 where !gateway.seats.isEmpty: gateway.leave(seat: random.number(0...gateway.seats.count - 1))
        case 7...8 where !gateway.seats.isEmpty:
            try gateway.move(random.pick(gateway.seats).user, to: random.number(0...3))
        default:
            devicesOnline.formSymmetricDifference([user])
            announceDevice(user)
        }
    }

    private func announceDevice(_ user: UserID) {
        let state = devicesOnline.contains(user) ? "online" : "offline"
        broker.publish(Publication("live/lobby/presence/\(user)/device", Bytes(state), retained: true))
    }

    private func causeFault() {
        let index = random.number(0...2)
        let gateway = gateways[index]
        let willDelay = random.pick([0, 0, 3, 20.0])
        let fault = random.pick(Fault.allCases)
        broker.trace("FAULT \(fault) at \(gateway.name), will delay \(willDelay)")
        switch fault {
        case .crash:
            gateway.disconnect(willDelay: willDelay)
            gateways[index] = newGateway()
        case .disconnect: gateway.disconnect(willDelay: willDelay)
        case .freeze: gateway.frozenUntil = broker.now + random.pick([2, 8, 13, 20])
        case .listenerLost: gateway.loseListener()
        case .drops: gateway.listener?.dropsUntil = broker.now + random.pick([1, 4, 18])
        case .brokerRestart: return restartBroker()
        }
        gateways[index].troubledAt = max(broker.now, gateway.listener?.dropsUntil ?? 0, gateway.troubledAt)
    }

    private func restartBroker() {
        guard broker.isUp else { return }
        switch random.number(0...2) {
        case 0: broker.store = [:]
        case 1: broker.store = oldSave
        default:
            // Stopped in good order, it fires every will while its clients are still listening.
            for will in gateways.flatMap(\.allWills) { broker.publish(will) }
            for gateway in gateways { _ = gateway.exchange() }
        }
        broker.goDown()
        brokerReturnsAt = broker.now + random.pick([0.25, 2, 10])
        for gateway in gateways { gateway.disconnect() }
    }

    private func newGateway() -> ModelGateway {
        let gateway = ModelGateway(broker: broker)
        gateway.onRemoval = { [unowned self, unowned gateway] in check(removalOf: $0, by: gateway) }
        return gateway
    }

    private func check(removalOf user: UserID, by observer: ModelGateway) {
        func isHealthy(_ gateway: ModelGateway) -> Bool {
            broker.now > max(gateway.troubledAt, gateway.frozenUntil, 0) + 8
        }
        for host in gateways where host.claimedAt[user] ?? .infinity < broker.now - 1 {
            let mustStay =
                host === observer
                ? !observer.isFrozen && broker.now > observer.frozenUntil + 1 : isHealthy(host) && isHealthy(observer)
            #expect(!mustStay, "seed \(seed): \(user) was removed at \(broker.now) s while on a healthy gateway")
        }
    }

    private func checkQuiet() {
        let seated = Set(
            gateways.flatMap { gateway in
                gateway.seats.map { "\($0.user)/@\(gateway.node.context.runs.own?.description ?? "")" }
            })
        let truth = devicesOnline.union(gateways.flatMap { $0.seats.map(\.user) })
        for gateway in gateways {
            #expect(gateway.roster == truth, "seed \(seed)")
            #expect(gateway.pins == gateways[0].pins, "seed \(seed)")
            #expect(truth.isSuperset(of: gateway.pins.keys), "seed \(seed)")
            #expect(gateway.node.isReady && gateway.node.isRosterComplete, "seed \(seed)")
        }
        #expect(gateways.filter(\.node.isLeader).count == 1, "seed \(seed)")
        #expect(stored(under: "live/lobby/presence/").filter { $0.contains("@") } == seated, "seed \(seed)")
        #expect(stored(under: "live/lobby/location/") == Set(gateways[0].pins.keys.map(\.text)), "seed \(seed)")
        #expect(stored(under: "live/_gateways/").count == gateways.count, "seed \(seed)")
    }

    private func stored(under prefix: String) -> Set<String> {
        Set(broker.retained { $0.begins(with: prefix) }.compactMap { $0.topic.removing(prefix: prefix) })
    }
}

@Test("Once quiet every roster is the truth, and nobody on a healthy gateway was ever removed", arguments: 0..<8)
func presenceSurvivesAnySchedule(batch: Int) throws {
    for seed in batch * 250..<(batch + 1) * 250 where ModelBroker.tracedSeed ?? seed == seed {
        try Schedule(seed: seed).run()
    }
}

import Config
import Gateway
import JSON
import MQTT
import Signals
import Testing
import Text
import Time

/// Gateways whose outputs must pass on every like, fix and crossing, and a seed's worth of things going wrong.
final class DeliverySchedule {
    enum Weather {
        /// Planned stops alone.
        case calm
        case stormy
        /// Planned stops, where each gateway has a broker of its own that is bridged to the others.
        case bridged
    }

    private enum Fault: CaseIterable {
        case kill, killAll, freeze, disconnect, sessionLost, listenerLost, drops, brokerRestart, stop
    }

    private static let yaml = """
        rooms: { vans: { totals: true, zones: { depot: { lat: 1, lon: 1, radius: 5000 } } } }
        inputs:
          - { topic: 'button/{user}', room: vans, signal: reaction }
          - { topic: 'tracker/{user}', room: vans, signal: location }
        outputs: [{ signals: [like, reaction, location, zone], topic: out }]
        """

    private let seed: Int
    private let weather: Weather
    private let broker: ModelBroker
    private let configuration: Configuration
    private var random: SeededGenerator
    private var gateways: [ModelKeeper] = []
    private var oracle = DeliveryOracle()
    private var brokerReturnsAt: Seconds = 0
    private var nobodyUntil: Seconds = 0
    /// Those that have been killed between two of their writes, and are yet to be replaced.
    private var dead: [ModelKeeper] = []
    private var faults = 0
    private var sites = 0

    init(seed: Int, weather: Weather, habits: Habits = .mosquitto) throws {
        self.seed = seed
        self.weather = weather
        broker = ModelBroker(seed: seed, habits: habits)
        random = SeededGenerator(seed: ~seed & 0xFFFF_FFFF)
        configuration = try ConfigFile<Configuration>(Bytes(Self.yaml), path: "bridge.yml", environment: [:]).settings
        let count = weather == .bridged ? 2 : random.number(1...3)
        gateways = (0..<count).map { _ in newGateway() }
        broker.onPublish = { [unowned self] message in
            guard message.topic == "out" else { return }
            broker.trace("OUT \(message.payload.text ?? "")")
            oracle.heard(message.payload)
        }
    }

    func run() {
        while !gateways.contains(where: { $0.isLeading && $0.isSound }) { advance() }
        for _ in 0..<8 { advance() }
        for _ in 0..<100 {
            if random.chance(0.08) { cause(weather == .stormy ? random.pick(Fault.allCases) : .stop) }
            advance(isBusy: true)
        }
        for gateway in gateways { gateway.link.onPublish = { _ in } }
        for _ in 0..<200 { advance() }
        let totals = broker.store["live/vans/totals"].flatMap { try? JSONValue(parsing: $0.message.payload) }
        for breach in oracle.breaches(totals: totals, isCalm: weather != .stormy, faults: faults) {
            Issue.record("seed \(seed): \(breach)")
        }
    }

    private func advance(isBusy: Bool = false) {
        broker.now += 0.25
        if broker.now >= brokerReturnsAt { broker.isUp = true }
        broker.fireDueWills()
        for (index, gateway) in gateways.enumerated() where gateway.mayStop || dead.contains(where: { $0 === gateway })
        {
            if gateway.mayStop { gateway.stop() }
            gateways[index] = newGateway()
        }
        dead = []
        for gateway in gateways { gateway.tick() }
        let now = broker.now
        for delay in [0, 0.1, 0.2] {
            broker.now = now + delay
            if isBusy, broker.isUp { for _ in 0..<random.number(0...2) { send() } }
            while gateways.shuffled(using: &random).count(where: { $0.exchange() }) > 0 {}
            broker.continueReplays()
        }
        broker.now = now
    }

    private func newGateway() -> ModelKeeper {
        sites += 1
        let site = weather == .bridged ? "\(sites)" : ""
        let gateway = ModelKeeper(configuration, broker: broker, vendor: ModelVendor(), site: site) { _ in }
        gateway.frozenUntil = nobodyUntil
        return gateway
    }

    private func send() {
        // An input's session stays behind on the broker that the last leader was on.
        let isByInput = weather != .bridged && random.chance(0.5)
        let message =
            if random.chance(0.5) {
                oracle.cheer(isByInput: isByInput, at: broker.now)
            } else {
                oracle.fix(of: (isByInput ? "t" : "v") + "\(random.number(1...2))", isInside: random.chance(0.5))
            }
        broker.trace("SEND \(message.topic) \(message.payload.text ?? "")")
        broker.publish(message)
    }

    private func cause(_ fault: Fault) {
        let gateway = gateways.first(where: \.isLeading) ?? random.pick(gateways)
        guard broker.isUp, !gateway.isFrozen else { return }
        broker.trace("FAULT \(fault) at \(gateway.link.name)")
        if fault != .stop { faults += 1 }
        switch fault {
        case .kill: kill(gateway, afterWrites: random.number(1...6))
        case .killAll:
            nobodyUntil = broker.now + random.pick([0, 2, 14])
            for gateway in gateways { kill(gateway, afterWrites: 0) }
        case .freeze: gateway.frozenUntil = broker.now + random.pick([2, 8, 20])
        case .disconnect: gateway.link.disconnect(willDelay: random.pick([0, 3]))
        case .sessionLost: gateway.link.loseSession()
        case .listenerLost: gateway.link.loseListener()
        case .drops: gateway.link.dropMessages(until: broker.now + 1)
        case .brokerRestart:
            brokerReturnsAt = broker.now + random.pick([0.25, 2])
            broker.goDown()
            for gateway in gateways { gateway.link.disconnect() }
        case .stop:
            // A rolling restart waits for each gateway to be ready.
            guard gateways.allSatisfy({ $0.stoppingSince == nil && $0.isSound }), gateway.isLeading else { return }
            gateway.prepareToStop()
        }
    }

    private func kill(_ gateway: ModelKeeper, afterWrites count: Int) {
        guard count == 0 else {
            gateway.link.onPublish = { [unowned self, unowned gateway] _ in kill(gateway, afterWrites: count - 1) }
            return
        }
        broker.trace("KILL \(gateway.link.name)")
        gateway.link.onPublish = { _ in }
        gateway.link.disconnect()
        gateway.frozenUntil = .infinity
        dead.append(gateway)
    }
}

@Test("Every like, fix and crossing reaches its output in order, whatever befalls the gateways", arguments: 70..<74)
func deliverySurvivesAnySchedule(batch: Int) throws {
    for seed in seeds(ofBatch: batch, count: 5) { try DeliverySchedule(seed: seed, weather: .stormy).run() }
}

@Test(
    "Planned stops repeat nothing and leave totals exact",
    arguments: zip(80..., [Habits.mosquitto, .emqx, .ejabberd]).map { $0 })
func deliverySurvivesPlannedStops(batch: Int, habits: Habits) throws {
    for seed in seeds(ofBatch: batch, count: 2) {
        try DeliverySchedule(seed: seed, weather: .calm, habits: habits).run()
    }
}

@Test("A planned stop loses no signal even where the session does not follow the leader")
func deliverySurvivesBridgedStops() throws {
    for seed in seeds(ofBatch: 90, count: 3) { try DeliverySchedule(seed: seed, weather: .bridged).run() }
}

import Gateway
import JSON
import MQTT
import Rooms
import Signals
import Testing
import Text
import Time

/// Three gateways that keep totals, bans, last seen, zones and outputs, and a seed's worth of things going wrong.
final class KeeperSchedule {
    private enum Fault: CaseIterable {
        case crash, disconnect, freeze, listenerLost, drops, allCrash, brokerRestart, brokerLoss, vendorOutage
    }

    private static let busy: Seconds = 24
    /// Long enough for the longest freeze to end, and for a visit to end that has no position.
    private static let quiet: Seconds = 62
    /// How long a change takes to be heard and counted in the tables' history.
    private static let moment: Seconds = 1

    private let seed: Int
    /// It has reloads and planned stops, and no fault of a gateway or of our broker.
    private let isCalm: Bool
    private let rooms = ["lobby", "yard"].compactMap(RoomName.init)
    private let users: [RoomUser]
    private let trolls: [RoomUser]
    private let broker: ModelBroker
    private let vendor = ModelVendor()
    private var random: SeededGenerator
    private var rules = KeeperRules()
    private var configuration: Configuration
    private var gateways: [ModelKeeper] = []
    private var truth = KeeperTruth()
    /// What the URL and the plain topics said last.
    private var words: [String: String] = [:]
    private var changedAt: [RoomUser: Seconds] = [:]
    private var resetAt: [RoomName: Seconds] = [:]
    /// The gateways that surely heard the last change to each ban, and each room's last reset.
    private var hearersOfBan: [RoomUser: [ModelKeeper]] = [:]
    private var hearersOfReset: [RoomName: [ModelKeeper]] = [:]
    private var oldSave: ModelBroker.Store = [:]
    private var savedSessions: [String: ModelSession] = [:]
    private var brokerReturnsAt: Seconds = 0
    /// A gateway that remembers what the broker has lost. It is spared until it has had time to restore that.
    private var witness: ModelKeeper?
    private var restoredAt: Seconds = 0
    private var lostAt = -Seconds.infinity

    init(seed: Int, habits: Habits = .mosquitto, isCalm: Bool = false) throws {
        self.seed = seed
        self.isCalm = isCalm
        users = rooms.flatMap { room in ["ana", "ben"].compactMap(UserID.init).map { RoomUser($0, in: room) } }
        trolls = rooms.flatMap { room in ["imp", "orc"].compactMap(UserID.init).map { RoomUser($0, in: room) } }
        broker = ModelBroker(seed: seed, habits: habits)
        random = SeededGenerator(seed: ~seed & 0xFFFF_FFFF)
        configuration = try rules.configuration()
        gateways = (0..<3).map { _ in newGateway() }
        broker.onPublish = { [unowned self] in if $0.topic.begins(with: "plain/") { words[$0.topic] = $0.payload.text }
        }
    }

    func run() throws {
        let faultRate = random.pick([0.02, 0.05, 0.1])
        // To a first leader nobody's presence is news, so the devices wait for it.
        while !gateways.contains(where: \.isLeading) { advance(by: 0.25) }
        pass(1)
        let end = broker.now + Self.busy
        while broker.now < end {
            if broker.isUp, random.chance(0.7) { changeWorld() }
            if random.chance(faultRate) { causeFault(isCalm ? .vendorOutage : random.pick(Fault.allCases)) }
            if random.chance(0.02) { try reload() }
            if random.chance(0.03) { planStop() }
            if random.chance(0.08) { save() }
            advance(by: 0.25)
        }
        let quietAt = broker.now + Self.quiet
        if !isCalm, random.chance(0.5) { loseStateLast() }
        // Where losses cannot be seen, they are repaired only by the next routine load.
        pass(quietAt - broker.now + (broker.habits.numbering == .beforeDropping ? 0 : 90))
        check("once quiet")
        gateways.append(newGateway())
        for gateway in gateways { gateway.hub.watch(.everything) }
        pass(4)
        check("with a new gateway")
        for gateway in gateways { gateway.link.disconnect() }
        gateways = [newGateway()]
        let before = words
        pass(10)
        check("with a new leader")
        #expect(words == before, "seed \(seed): a new leader had something to say")
    }

    // MARK: Time

    private func pass(_ time: Seconds) { for _ in 0..<Int(time * 2) { advance(by: 0.5) } }

    private func advance(by step: Seconds) {
        broker.now += step
        if !broker.isUp, broker.now >= brokerReturnsAt {
            broker.isUp = true
            users.forEach(announce)
        }
        if broker.now > restoredAt { witness = nil }
        broker.fireDueWills()
        for (index, gateway) in gateways.enumerated() where gateway.mayStop {
            if !isCalm { noteLoss(of: gateway) }
            gateway.stop()
            gateways[index] = newGateway()
        }
        for gateway in gateways { gateway.tick() }
        let now = broker.now
        for delay in [0, 0.1, 0.2] {
            broker.now = now + delay
            while gateways.shuffled(using: &random).count(where: { $0.exchange() }) > 0 {}
            broker.continueReplays()
        }
        broker.now = now
    }

    private func newGateway() -> ModelKeeper {
        // It may lead before anything is restored, and to a first leader nobody's presence is news.
        if broker.now < restoredAt { truth.unsureWords.formUnion(users) }
        return ModelKeeper(configuration, broker: broker, vendor: vendor) { [unowned self] post in
            broker.trace("POST \(post)")
            if let (subject, word) = post.cut(at: " ") { words[subject] = word }
        }
    }

    // MARK: The world

    private var isWatched: Bool {
        broker.now > restoredAt && gateways.contains { $0.isLeading }
            && gateways.allSatisfy { !$0.isLeading || $0.isSound }
    }

    private func changeWorld() {
        let user = random.pick(users)
        switch random.number(0...15) {
        case 0...3: truth.devices[user] = truth.devices[user] == nil ? .some(nil) : nil
        case 4...7: truth.devices[user] = .some(random.number(1...3))
        // Only a loss that can be seen makes an input read its retained topics again.
        case 8 where broker.habits.numbering == .beforeDropping: truth.vans.formSymmetricDifference([user])
        case 9...11: return changeBan(of: random.pick(trolls))
        case 12: return reset(user.room)
        default: return like(in: user.room)
        }
        announce(user)
    }

    private func announce(_ user: RoomUser) {
        func retain(_ text: String, on topic: String) {
            guard broker.store[topic]?.message.payload ?? [] != Bytes(text) else { return }
            broker.publish(Publication(topic, Bytes(text), retained: true))
        }
        let isOnline = truth.devices[user] != nil
        let position = truth.positions[user].map { "\($0),1" } ?? ""
        if !isOnline { retain("", on: "live/\(user.room)/location/\(user.user)") }
        retain(isOnline ? "online" : "offline", on: "live/\(user.room)/presence/\(user.user)")
        retain(position, on: "live/\(user.room)/location/\(user.user)")
        retain(truth.vans.contains(user) ? "online" : "offline", on: "fleet/\(user.room)/\(user.user)")
        if truth.members.contains(user) {
            changedAt[user] = changedAt[user] ?? broker.now
            truth.departures[user] = nil
        } else if let arrival = changedAt.removeValue(forKey: user), broker.now > arrival + Self.moment {
            if isCalm, rules.remember == 3600 { truth.departures[user] = broker.now }
        }
    }

    private func changeBan(of troll: RoomUser) {
        let ban = KeeperTruth.Ban(isMute: random.chance(0.5), until: random.pick([nil, nil, broker.now + 10, 9000]))
        truth.bans[troll] = truth.bans[troll] != nil && random.chance(0.6) ? nil : ban
        let fields = truth.bans[troll].map { ban -> JSONObject in
            ["state": ban.isMute ? "mute" : "ban", "until": ban.until.map(wall)]
        }
        broker.publish(Publication("live/\(troll.room)/ban/\(troll.user)", fields?.encoded() ?? [], retained: true))
        changedAt[troll] = broker.now
        hearersOfBan[troll] = gateways.filter(\.isSound)
        if isHeardAfterLoss { truth.unsureBans.remove(troll) } else { truth.unsureBans.insert(troll) }
    }

    /// Whatever differs from a gateway's memory is taken for part of the loss, unless it was heard being written.
    private var isHeardAfterLoss: Bool {
        broker.now > restoredAt || witness?.isSound == true && broker.now > lostAt + Self.moment
    }

    private func reset(_ room: RoomName) {
        broker.publish(Publication("live/\(room)/totals", [], retained: true))
        truth.likesSinceReset[room] = 0
        resetAt[room] = broker.now
        hearersOfReset[room] = gateways.filter(\.isSound)
        // A leader that misses it writes its own count over it.
        if !isWatched { truth.unsureResets.insert(room) }
    }

    private func like(in room: RoomName) {
        for _ in 0..<random.number(1...3) {
            broker.publish(Publication("live/\(room)/like/fan", []))
            truth.likesEver[room, default: 0] += 1
            truth.likesSinceReset[room, default: 0] += 1
        }
    }

    private func wall(_ time: Seconds) -> Timestamp {
        Timestamp(milliseconds: ManualScheduler().wall.milliseconds + Int(time * 1000))
    }

    // MARK: What goes wrong

    private func reload() throws {
        guard broker.now > restoredAt else { return }
        rules.change(by: &random)
        broker.trace("RELOAD \(rules)")
        configuration = try rules.configuration()
        if rules.remember < 3600 { truth.departures = [:] }
        for gateway in gateways { gateway.reload(configuration) }
    }

    private func planStop() {
        let gateway = random.pick(gateways)
        // A rolling restart waits for each gateway to be ready.
        let isRolling = gateways.allSatisfy { $0.stoppingSince == nil && $0.hub.standing.isReady }
        guard gateway !== witness, !gateway.isFrozen, isRolling || !isCalm else { return }
        broker.trace("STOP \(gateway.link.name)")
        gateway.prepareToStop()
    }

    private func save() {
        guard broker.isUp, isWatched, gateways.allSatisfy({ !$0.isLeading || $0.unrecordedUsers.isEmpty }) else {
            return
        }
        broker.trace("SAVE")
        oldSave = broker.store
        savedSessions = broker.sessions
    }

    private func noteLoss(of gateway: ModelKeeper) {
        if gateway.isLeading {
            truth.unsureWords.formUnion(gateway.unrecordedUsers)
            truth.unsureGhosts.formUnion(gateway.unrecordedArrivals)
        }
        for (room, time) in resetAt where broker.now < time + Self.moment { truth.unsureResets.insert(room) }
    }

    private func causeFault(_ fault: Fault) {
        let index = random.number(0...2)
        let gateway = gateways[index]
        guard gateway !== witness else { return }
        broker.trace("FAULT \(fault) at \(gateway.link.name)")
        if [.disconnect, .freeze, .listenerLost, .drops].contains(fault) { noteLoss(of: gateway) }
        switch fault {
        case .crash: return crash(index)
        case .disconnect: gateway.link.disconnect(willDelay: random.pick([0, 0, 3]))
        case .freeze: gateway.frozenUntil = broker.now + random.pick([2, 8, 20])
        case .listenerLost: gateway.link.loseListener()
        case .drops: gateway.link.dropMessages(until: broker.now + random.pick([1, 4]))
        case .allCrash: return witness == nil ? gateways.indices.forEach(crash) : ()
        case .brokerRestart, .brokerLoss: return restartBroker(losingState: fault == .brokerLoss)
        case .vendorOutage:
            vendor.outages += 1
            vendor.returnsAt = broker.now + random.pick([0, 2, 15])
            if random.chance(0.5) { vendor.store = [:] }
            return
        }
        let isUnseen = fault == .drops && broker.habits.numbering != .beforeDropping
        gateway.troubledUntil = max(gateway.troubledUntil, gateway.frozenUntil + 8, broker.now + (isUnseen ? 90 : 12))
    }

    private func crash(_ index: Int) {
        noteLoss(of: gateways[index])
        gateways[index].link.disconnect(willDelay: random.pick([0, 0, 3, 20]))
        gateways[index] = newGateway()
    }

    private func restartBroker(losingState: Bool) {
        guard broker.isUp, broker.now > restoredAt else { return }
        gateways.forEach(noteLoss)
        brokerReturnsAt = broker.now + random.pick([0.25, 2, 6])
        if losingState { loseState() }
        broker.goDown()
        for gateway in gateways { gateway.link.disconnect() }
    }

    /// When no later change can hide what is not restored.
    private func loseStateLast() {
        pass(13)
        let totals = broker.retained { $0.hasSuffix("/totals") }
        restartBroker(losingState: true)
        guard witness != nil, !broker.isUp else { return }
        for message in totals {
            truth.leastLikes[message.topic] = (try? JSONValue(parsing: message.payload))?["likes"]?.number?.integer
        }
    }

    private func loseState() {
        lostAt = broker.now
        witness = isWatched ? gateways.first { $0.isSound && $0.stoppingSince == nil && $0.hub.isSettled } : nil
        let certainUntil = witness == nil ? -.infinity : broker.now - Self.moment
        truth.unsureBans.formUnion(trolls.filter { changedAt[$0] ?? 0 > certainUntil })
        truth.unsureResets.formUnion(rooms.filter { resetAt[$0] ?? 0 > certainUntil })
        // One that started after an erasure cannot tell an old record from a new one.
        for (troll, hearers) in hearersOfBan where !hearers.contains(where: { $0 === witness }) {
            if truth.bans[troll] == nil || truth.bans[troll]?.until ?? .infinity < broker.now + Self.quiet {
                truth.unsureBans.insert(troll)
            }
        }
        for (room, hearers) in hearersOfReset where !hearers.contains(where: { $0 === witness }) {
            if witness?.hub.score(of: room).totals.isEmpty != false { truth.unsureResets.insert(room) }
        }
        if witness == nil {
            truth.unsureWords.formUnion(users)
            truth.hasLostRecords = true
        }
        let isEmpty = random.chance(0.4)
        broker.store = isEmpty ? [:] : oldSave
        for holder in broker.holders.values { holder.cut() }
        savedSessions = isEmpty ? [:] : savedSessions
        broker.sessions = savedSessions
        broker.trace("LOSS down to \(broker.store.count) messages, with the witness \(witness?.link.name ?? "-")")
        oldSave = broker.store
        restoredAt = brokerReturnsAt + 6
        // One that is frozen or deaf restores what it remembers later still.
        if witness == nil { restoredAt = max(restoredAt, gateways.map(\.troubledUntil).max() ?? 0) }
    }

    // MARK: The invariant

    private func check(_ time: String) {
        let check = KeeperCheck(
            label: "seed \(seed), \(time)", truth: truth, rules: rules, users: users, broker: broker, isCalm: isCalm)
        #expect(gateways.count(where: \.isLeading) == 1, "\(check.label)")
        for gateway in gateways where gateway.knowsEverything { check.tables(of: gateway) }
        check.bans(of: trolls)
        check.totals(in: rooms)
        check.lastSeen(on: wall)
        check.visits()
        check.words(words)
        let ours = broker.retained { !$0.begins(with: "live/") && !$0.begins(with: "fleet/") }
        check.outputs(Dictionary(uniqueKeysWithValues: ours.map { ($0.topic, $0.payload.text ?? "") }), isOurs: true)
        check.outputs(vendor.store, isOurs: false)
    }
}

@Test("Once quiet every table, retained output and last word is the truth, on a gateway of any age", arguments: 40..<44)
func lastWordSurvivesAnySchedule(batch: Int) throws {
    for seed in seeds(ofBatch: batch, count: 5) { try KeeperSchedule(seed: seed).run() }
}

@Test("Through reloads and planned stops alone, totals and last seen are exact too", arguments: 50..<52)
func lastWordSurvivesPlannedStops(batch: Int) throws {
    for seed in seeds(ofBatch: batch, count: 3) { try KeeperSchedule(seed: seed, isCalm: true).run() }
}

@Test("The last word is true on brokers with other habits", arguments: zip(60..., [Habits.emqx, .ejabberd]).map { $0 })
func lastWordSurvivesOtherBrokers(batch: Int, habits: Habits) throws {
    for seed in seeds(ofBatch: batch, count: 1) { try KeeperSchedule(seed: seed, habits: habits).run() }
}

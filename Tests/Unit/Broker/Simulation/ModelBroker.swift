import Glibc
import MQTT
import Testing
import Time

@testable import BrokerProtocol

/// Messages on their way in one direction of one connection: in order, and late by a bounded time.
struct Wire<Item> {
    private var items: [(item: Item, due: Seconds)] = []

    var all: [Item] { items.map(\.item) }

    mutating func send(_ item: Item, due: Seconds) { items.append((item, due)) }

    mutating func next(at now: Seconds) -> Item? {
        items.first.map { $0.due <= now } == true ? items.removeFirst().item : nil
    }
}

/// As much of a broker as presence depends on: retained messages, expiry, packet ids, and wills that may be late.
final class ModelBroker {
    typealias Store = [String: (message: Publication, expires: Seconds)]

    enum Packet {
        case message(MQTTMessage)
        case subscribed(String)
    }

    final class Connection {
        var window = Int.max
        var incoming = Wire<Packet>()
        var lastID = 0
        var dropsUntil: Seconds = 0
        var filters: [Subscription] = []
        var backgroundReplays: [(subscription: Subscription, rest: [Publication], due: Seconds)] = []

        var unacknowledged: Int {
            incoming.all.count { if case .message(let sent) = $0 { sent.id > 0 } else { false } }
        }
    }

    let seed: Int
    var habits: Habits
    var now: Seconds = 0
    var random: SeededGenerator
    var isUp = true
    /// It is firing every will, and is about to drop its clients.
    var isStopping = false
    var store: Store = [:]
    var sessions: [String: ModelSession] = [:]
    var holders: [String: ModelSessionLink] = [:]
    var onPublish: (Publication) -> Void = { _ in }
    /// What a wildcard's replay leaves out, for no reason that a client could see.
    var overlooks: (String) -> Bool = { _ in false }
    private var allowance: (count: Double, at: Seconds) = (.infinity, 0)
    private var connections: [Connection] = []
    private var lateWills: [(will: Publication, due: Seconds)] = []

    /// `SEED=7 swift test --filter presenceSurvives` runs one schedule, and prints its story.
    static let tracedSeed = getenv("SEED").flatMap { Int(String(cString: $0)) }

    init(seed: Int, habits: Habits) {
        self.seed = seed
        self.habits = habits
        random = SeededGenerator(seed: seed)
    }

    func trace(_ line: @autoclosure () -> String) {
        if Self.tracedSeed != nil { print((now * 100).rounded() / 100, line()) }
    }

    /// When something sent now arrives: mostly at once.
    var arrival: Seconds { random.chance(0.9) ? now : now + 0.1 }

    func retained(where matches: (String) -> Bool) -> [Publication] {
        store.filter { matches($0.key) && $0.value.expires > now }.sorted { $0.key < $1.key }.map(\.value.message)
    }

    func publish(_ message: Publication) {
        guard isUp else { return }
        onPublish(message)
        if message.isRetained {
            trace(
                "\(message.payload.isEmpty ? "delete" : "store") \(message.topic) by \(message.run?.description ?? "-") "
                    + "\(message.payload.text ?? "") \(message[property: "restored"] ?? "")"
            )
            let expires = message.expiry.map { now + Double($0) } ?? .infinity
            store[message.topic] = message.payload.isEmpty ? nil : (message, expires)
        }
        for (key, session) in sessions {
            let matching = session.filters.filter { Self.fits(message.topic, $0.filter) }
            for subscription in habits.mergesOverlaps ? Array(matching.prefix(1)) : matching {
                var live = message
                live.isRetained = message.isRetained && subscription.mode == .liveOnly
                sessions[key]?.add(live, by: subscription)
            }
        }
        for connection in connections {
            var matching = connection.filters.filter { Self.fits(message.topic, $0.filter) }
            if habits.mergesOverlaps {
                #expect(matching.count { $0.id != nil } < 2, "libmosquitto rejects a message with two subscription ids")
                matching = Array(matching.sorted { $0.id ?? 0 > $1.id ?? 0 }.prefix(1))
            }
            for subscription in matching.shuffled(using: &random) {
                var live = message
                live.isRetained = message.isRetained && subscription.mode == .liveOnly
                deliver(live, to: connection, subscription: subscription.id)
            }
        }
    }

    func connect(window: Int = .max) -> Connection {
        let connection = Connection()
        connection.window = window
        if habits.numbering == .fromAnywhere { connection.lastID = random.number(1...60_000) }
        connections.append(connection)
        return connection
    }

    func disconnect(_ connection: Connection?) { connections.removeAll { $0 === connection } }

    func subscribe(_ connection: Connection, to subscription: Subscription) {
        connection.filters.removeAll { $0.filter == subscription.filter }
        connection.filters.append(subscription)
        if !drops(on: connection) { connection.incoming.send(.subscribed(subscription.filter), due: arrival) }
        guard subscription.mode == .withReplay, habits.replaysToWildcards else { return }
        var matching = retained { Self.fits($0, subscription.filter) }
        if subscription.filter.contains(byte: "#") || subscription.filter.begins(with: "live/+/") {
            matching.removeAll { overlooks($0.topic) }
        }
        let replay = matching.prefix(allowedLength(of: matching.count)).shuffled(using: &random)
        for message in replay.prefix(habits.replaysAtOnce) {
            deliver(message, to: connection, subscription: subscription.id)
        }
        if replay.count > habits.replaysAtOnce {
            connection.backgroundReplays.append((subscription, Array(replay.dropFirst(habits.replaysAtOnce)), now))
        }
    }

    func subscribe(session key: String, to subscription: Subscription) {
        sessions[key]?.filters.removeAll { $0.filter == subscription.filter }
        sessions[key]?.filters.append(subscription)
        guard subscription.mode == .withReplay else { return }
        for message in retained(where: { Self.fits($0, subscription.filter) }) {
            sessions[key]?.add(message, by: subscription)
        }
    }

    private func allowedLength(of count: Int) -> Int {
        let wanted = min(count, habits.replayLimit)
        guard wanted > 1, habits.replayRate.isFinite else { return wanted }
        let left = min(allowance.count + max(now - allowance.at, 0) * habits.replayRate, habits.replayRate)
        let allowed = min(wanted, Int(left))
        allowance = (left - Double(allowed), now)
        return allowed
    }

    func unsubscribe(_ connection: Connection, from filter: String) {
        connection.filters.removeAll { $0.filter == filter }
        if habits.unsubscribingCutsReplay {
            connection.backgroundReplays.removeAll { $0.subscription.filter == filter }
        }
    }

    /// What comes late is as it was when it was asked for, and has lost its subscription's id.
    func continueReplays() {
        for connection in connections {
            let (batch, pause) = habits.pause ?? (.max, 0)
            for (index, replay) in connection.backgroundReplays.enumerated() where pause == 0 || replay.due <= now {
                for message in replay.rest.prefix(batch) { deliver(message, to: connection, subscription: nil) }
                connection.backgroundReplays[index].rest = Array(replay.rest.dropFirst(batch))
                connection.backgroundReplays[index].due = now + pause
            }
            connection.backgroundReplays.removeAll { $0.rest.isEmpty }
        }
    }

    /// As `matches(filter:)` does, which would be most of a schedule's time in a debug build.
    private static func fits(_ topic: String, _ filter: String) -> Bool {
        topic.withCString { topic in
            filter.withCString { filter in
                var left = topic
                var right = filter
                while right.pointee != 0 {
                    if right.pointee == 35 || left.pointee == 0 && strcmp(right, "/#") == 0 { return true }
                    if right.pointee == 43 {
                        left += Int(strcspn(left, "/"))
                    } else {
                        guard left.pointee == right.pointee else { return false }
                        left += 1
                    }
                    right += 1
                }
                return left.pointee == 0
            }
        }
    }

    func fire(_ will: Publication, after delay: Seconds) { lateWills.append((will, now + delay)) }

    func fireDueWills() {
        let due = lateWills.filter { $0.due <= now }
        lateWills.removeAll { $0.due <= now }
        for late in due { publish(late.will) }
    }

    func goDown() {
        isUp = false
        for holder in holders.values { holder.cut() }
        connections = []
        lateWills = []
    }

    private func drops(on connection: Connection) -> Bool { now < connection.dropsUntil && random.chance(0.7) }

    private func deliver(_ message: Publication, to connection: Connection, subscription: Int?) {
        let isNumbered = message.qos > 0
        let isDropped =
            drops(on: connection)
            || isNumbered && habits.dropsBeyondWindow && connection.window < .max
                && connection.unacknowledged >= connection.window
        switch habits.numbering {
        case .beforeDropping: if isNumbered { connection.lastID += 1 }
        case .afterDropping: if isNumbered && !isDropped { connection.lastID += 1 }
        case .lowestFree: connection.lastID = random.number(1...min(connection.window, 3))
        case .fromAnywhere: connection.lastID += 1
        }
        guard !isDropped else { return }
        let sent = MQTTMessage(message, id: isNumbered ? connection.lastID : 0, subscription: subscription)
        connection.incoming.send(.message(sent), due: arrival)
    }
}

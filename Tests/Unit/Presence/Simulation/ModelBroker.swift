import Glibc
import MQTT
import Text
import Time

@testable import Presence

/// Messages on their way in one direction of one connection: in order, and late by a bounded time.
struct Wire<Item> {
    private var items: [(item: Item, due: Seconds)] = []

    mutating func send(_ item: Item, due: Seconds) { items.append((item, due)) }

    mutating func next(at now: Seconds) -> Item? {
        items.first?.due ?? .infinity <= now ? items.removeFirst().item : nil
    }
}

/// As much of Mosquitto as presence depends on: retained messages, expiry, packet ids, and wills that may be late.
final class ModelBroker {
    typealias Store = [String: (message: Publication, expires: Seconds)]

    final class Listener {
        var incoming = Wire<MQTTMessage>()
        var lastID = 0
        var dropsUntil: Seconds = 0
        /// Beside everything under the root.
        var foreignFilters: [String: Int] = [:]
    }

    let seed: Int
    var now: Seconds = 0
    var random: SeededGenerator
    var isUp = true
    /// It is firing every will, and is about to drop its clients.
    var isStopping = false
    var store: Store = [:]
    var listeners: [Listener] = []
    private var lateWills: [(will: Publication, due: Seconds)] = []

    /// `SEED=7 swift test --filter presenceSurvives` runs one schedule, and prints its story.
    static let tracedSeed = getenv("SEED").flatMap { Int(String(cString: $0)) }

    init(seed: Int) { (self.seed, random) = (seed, SeededGenerator(seed: seed)) }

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
        if message.isRetained {
            trace(
                "\(message.payload.isEmpty ? "delete" : "store") \(message.topic) by \(message.run?.description ?? "-")"
            )
            let expires = message.expiry.map { now + Double($0) } ?? .infinity
            store[message.topic] = message.payload.isEmpty ? nil : (message, expires)
        }
        for listener in listeners {
            if message.topic.begins(with: "live/") { deliver(message, to: listener, subscription: Node.live) }
            for (filter, id) in listener.foreignFilters where Self.fits(message.topic, filter) {
                var live = message
                live.isRetained = false
                deliver(live, to: listener, subscription: id)
            }
        }
    }

    func replay(_ filter: String, to listener: Listener, subscription: Int) {
        for message in retained(where: { Self.fits($0, filter) }).shuffled(using: &random) {
            deliver(message, to: listener, subscription: subscription)
        }
    }

    private static func fits(_ topic: String, _ filter: String) -> Bool {
        let (levels, wanted) = (topic.fields(separatedBy: "/"), filter.fields(separatedBy: "/"))
        return (wanted.last == "#" || wanted.count == levels.count)
            && zip(wanted, levels).allSatisfy { $0 == $1 || $0 == "+" || $0 == "#" }
    }

    func fire(_ will: Publication, after delay: Seconds) { lateWills.append((will, now + delay)) }

    func fireDueWills() {
        let due = lateWills.filter { $0.due <= now }
        lateWills.removeAll { $0.due <= now }
        for late in due { publish(late.will) }
    }

    func goDown() { (isUp, listeners, lateWills) = (false, [], []) }

    private func deliver(_ message: Publication, to listener: Listener, subscription: Int) {
        if message.qos > 0 { listener.lastID += 1 }
        guard now >= listener.dropsUntil || random.chance(0.3) else { return }
        let id = message.qos > 0 ? listener.lastID : 0
        listener.incoming.send(MQTTMessage(message, id: id, subscription: subscription), due: arrival)
    }
}

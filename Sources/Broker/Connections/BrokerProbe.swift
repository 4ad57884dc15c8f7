import BrokerProtocol
import MQTT
import Mosquitto
import Text
import Time

/// A connection as a probe uses it.
protocol ProbedConnection: Speaker, SubscribingConnection {}

extension MQTTConnection: ProbedConnection {}

/// Finds out what a broker does beyond what MQTT 5 promises, with a few messages on topics of its own.
///
/// Its connection must allow the broker one unacknowledged message at a time. A broker then shows with three messages
/// what it would do with a queue of thousands.
final class BrokerProbe {
    enum Outcome: Equatable {
        case serves(BrokerGuarantees)
        /// The reason reads well after "the broker:".
        case cannotServe(String)
    }

    private enum Step { case storing, replaying, awaitingLateReplay, overlapping, clearing }

    static let tick: Seconds = 0.25
    private static let retainedCount = 3
    /// How many ticks each step may take.
    private static let patience = 12

    private let connection: any ProbedConnection
    private let topics: Topics
    private let folder: String
    private var finish: ((Outcome) -> Void)?
    private var outcome: Outcome?
    private var step = Step.storing
    private var ticks = 0
    private var unanswered: Set<Int> = []
    private var isSubscribed = false
    private var ids: [Int] = []
    private var replayed = 0
    private var copies = 0
    private var found = BrokerGuarantees(numbersPackets: false, replaysInOrder: false, copiesForEachFilter: false)

    init(on connection: any ProbedConnection, topics: Topics, name: String, finish: @escaping (Outcome) -> Void) {
        self.connection = connection
        self.topics = topics
        self.finish = finish
        folder = "\(topics.root)/_gateways/\(name)/"
        connection.batch {
            connection.subscribe(Subscription(marker, mode: .liveOnly))
            for topic in retained { send(Publication(topic, Bytes("probe"), retained: true, expiry: 60)) }
        }
    }

    private var retained: [String] { (1...Self.retainedCount).map { "\(folder)probe\($0)" } }
    private var marker: String { folder + "probe" }
    private var wildcard: String { folder + "+" }
    private var overlapping: String { marker + "/#" }

    func subscribed(to filter: String, refusal: String?) {
        if refusal != nil { return clear(then: cannotRead) }
        isSubscribed = true
        if step == .overlapping, filter == overlapping { for text in ["first", "second"] { sendMarker(text, qos: 0) } }
        replayOnceStored()
    }

    func acknowledged(id: Int, refusal: PublishRefusal?) {
        unanswered.remove(id)
        if let refusal, step != .clearing { return end(.cannotServe("cannot publish \(folder)probe1: \(refusal)")) }
        if step == .clearing, unanswered.isEmpty, let outcome { end(outcome) }
        replayOnceStored()
    }

    func received(_ message: MQTTMessage) {
        let text = message.content.payload.text
        switch step {
        case .replaying:
            if message.id > 0 { ids.append(message.id) }
            if message.content.isRetained { replayed += 1 }
            if text == "fence" || text == "spare fence" { judgeReplay(hasLostFence: text != "fence") }
        case .awaitingLateReplay: if message.content.isRetained { overlap() }
        case .overlapping:
            if text == "first" { copies += 1 }
            guard text == "second" else { return }
            found.copiesForEachFilter = copies > 1
            clear(then: .serves(found))
        case .storing, .clearing: break
        }
    }

    /// Call it every `tick`.
    func timePassed() {
        ticks += 1
        switch step {
        case .replaying where ticks < Self.patience: sendMarker("spare fence", qos: 1)
        case .awaitingLateReplay where ticks < Self.patience:
            connection.subscribe(Subscription(wildcard, mode: .withReplay))
        case _ where ticks < Self.patience: break
        case .storing: end(.cannotServe("it did not acknowledge a message in time"))
        case .replaying, .overlapping: clear(then: cannotRead)
        case .awaitingLateReplay:
            clear(
                then: .cannotServe(
                    "it does not replay retained messages to a filter with a wildcard, so no roster can be loaded from "
                        + "it. See the table in broker.md"))
        case .clearing: outcome.map(end)
        }
    }

    /// Mosquitto grants a subscription that its ACL forbids, and then delivers nothing.
    private var cannotRead: Outcome {
        .cannotServe("our own messages do not come back. Check that the gateway's user may read \(topics.everything)")
    }

    private func replayOnceStored() {
        guard step == .storing, isSubscribed, unanswered.isEmpty else { return }
        begin(.replaying)
        connection.batch {
            connection.subscribe(Subscription(wildcard, mode: .withReplay))
            connection.unsubscribe(wildcard)
            // Some brokers give this one an id too.
            sendMarker("unnumbered", qos: 0)
            sendMarker("fence", qos: 1)
        }
    }

    private func judgeReplay(hasLostFence: Bool) {
        found.replaysInOrder = replayed == Self.retainedCount && !hasLostFence
        found.numbersPackets = found.replaysInOrder && ids == Array(1...ids.count)
        guard replayed == 0 else { return overlap() }
        begin(.awaitingLateReplay)
        connection.subscribe(Subscription(wildcard, mode: .withReplay))
    }

    private func overlap() {
        begin(.overlapping)
        // Only this subscription has an id, so a broker that merges overlapping copies never has two ids to put on one
        // message.
        connection.subscribe(Subscription(overlapping, id: 1, mode: .liveOnly))
    }

    private func clear(then outcome: Outcome) {
        guard step != .clearing else { return }
        self.outcome = outcome
        begin(.clearing)
        unanswered = []
        connection.batch { for topic in retained { send(.deletion(of: topic)) } }
    }

    private func begin(_ next: Step) {
        step = next
        ticks = 0
    }

    private func end(_ outcome: Outcome) { finish.take()?(outcome) }

    private func sendMarker(_ text: String, qos: Int) {
        var message = Publication(marker, Bytes(text))
        message.qos = qos
        send(message)
    }

    private func send(_ message: Publication) {
        if let id = try? connection.publish(message), message.qos > 0 { unanswered.insert(id) }
    }
}

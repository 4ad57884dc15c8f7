import BrokerProtocol
import MQTT
import Mosquitto
import Text
import Time

/// The connection that a run subscribes on.
protocol ListeningConnection: AnyObject {
    func subscribe(_ subscription: Subscription)
    func unsubscribe(_ filter: String)
}

extension MQTTConnection: ListeningConnection {}

/// Subscriptions to topics outside the root, on the listening connection. Those with one filter share an id.
///
/// On someone else's broker, and on one that merges the copies for overlapping filters, they have no ids and are told
/// apart by their filters. One that another covers is then left to that one, since it might bring a second copy.
final class ForeignSubscriptions {
    private final class Subscriber: ClientSubscription {
        let filter: ExactText
        let hear: (Publication) -> Void
        /// A reload may remove a broker before its inputs.
        private weak var table: ForeignSubscriptions?

        init(_ filter: ExactText, in table: ForeignSubscriptions, hear: @escaping (Publication) -> Void) {
            self.filter = filter
            self.table = table
            self.hear = hear
        }

        func cancel() { table?.remove(self) }
    }

    /// A replay that is itself too long for the broker causes a loss, so those after a loss are kept this far apart.
    private static let replayInterval: Seconds = 60

    var connection: (any ListeningConnection)? { didSet { if connection != nil { requestAll() } } }

    var usesIDs = true

    private let ownTopics: Topics?
    private let scheduler: any Scheduler
    private var ids: [ExactText: Int] = [:]
    private var subscribers: [Int: [Subscriber]] = [:]
    /// Ids are not used again, so that what is still on its way for an old filter is not taken for a new one's.
    private var lastID = Node.lastSubscriptionID
    /// In the order in which they were asked for, which is that of their replays.
    private var due: [ExactText] = []
    private var requestedAllAt = -Seconds.infinity
    private var hasLostAny = false

    init(outside ownTopics: Topics?, scheduler: any Scheduler) {
        self.ownTopics = ownTopics
        self.scheduler = scheduler
    }

    /// A newcomer needs the replay, even of a filter that another has already.
    func add(_ text: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        let subscriber = Subscriber(ExactText(text), in: self, hear: hear)
        if ids[subscriber.filter] == nil {
            lastID += 1
            ids[subscriber.filter] = lastID
        }
        subscribers[ids[subscriber.filter] ?? lastID, default: []].append(subscriber)
        request([subscriber.filter])
        return subscriber
    }

    func heard(_ message: MQTTMessage) {
        // Our own topics are never foreign, whatever a wildcard happens to match.
        guard !ids.isEmpty, message.subscription ?? .max > Node.lastSubscriptionID,
            case let topic = message.content.topic, ownTopics?.contains(topic) != true
        else { return }
        let matching =
            message.subscription.map { [$0] } ?? ids.filter { topic.matches(filter: $0.key.text) }.values.sorted()
        for id in matching { for subscriber in subscribers[id] ?? [] { subscriber.hear(message.content) } }
    }

    func messagesLost() { hasLostAny = true }

    /// Replays what a loss may have hidden.
    func tick() { if hasLostAny, scheduler.now >= requestedAllAt + Self.replayInterval { requestAll() } }

    private func remove(_ subscriber: Subscriber) {
        guard let id = ids[subscriber.filter] else { return }
        subscribers[id]?.removeAll { $0 === subscriber }
        guard subscribers[id]?.isEmpty == true else { return }
        subscribers[id] = nil
        ids[subscriber.filter] = nil
        connection?.unsubscribe(subscriber.filter.text)
        if !usesIDs { request(ids.keys.filter { subscriber.filter.text.covers(filter: $0.text) }) }
    }

    private func requestAll() {
        hasLostAny = false
        requestedAllAt = scheduler.now
        request(ids.sorted { $0.value < $1.value }.map(\.key))
    }

    /// At the end of the turn, so that several subscribers to one filter cause one replay.
    private func request(_ filters: [ExactText]) {
        if due.isEmpty && !filters.isEmpty { scheduler.atEndOfTurn(subscribe) }
        due += filters
    }

    private func subscribe() {
        var seen: Set<ExactText> = []
        for filter in due.map(widest) where seen.insert(filter).inserted {
            guard let id = ids[filter] else { continue }
            for other in ids.keys where other != filter && widest(covering: other) == filter {
                connection?.unsubscribe(other.text)
            }
            connection?.subscribe(Subscription(filter.text, id: usesIDs ? id : nil, mode: .withReplay))
        }
        due = []
    }

    private func widest(covering filter: ExactText) -> ExactText {
        usesIDs ? filter : ids.keys.sorted().reduce(filter) { $1.text.covers(filter: $0.text) ? $1 : $0 }
    }
}

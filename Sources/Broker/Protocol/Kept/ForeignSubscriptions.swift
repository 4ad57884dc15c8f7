import Crypto
import MQTT
import Text
import Time

/// The tasks' subscriptions to topics outside the root, in a kept session.
///
/// On someone else's broker, and on one that merges the copies for overlapping filters, they have no ids and are told
/// apart by their filters. One that another covers is then left to that one, since it might bring a second copy.
package final class ForeignSubscriptions {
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

    package var connection: (any SubscribingConnection)? { didSet { if connection != nil { requestAll() } } }
    package var qos = 1
    /// Before MQTT 5 a client cannot ask for a window, and Mosquitto drops what a replay at QoS 1 has beyond its queue.
    package var hasSmallWindow = false
    var usesIDs = false

    private let scheduler: any Scheduler
    /// In the order in which they were first asked for, which is that of their replays.
    private var filters: [ExactText] = []
    private var subscribers: [ExactText: [Subscriber]] = [:]
    private var filtersByID: [Int: ExactText] = [:]
    private var due: [ExactText] = []
    private var requestedAllAt = -Seconds.infinity
    private var hasLostAny = false

    package init(scheduler: any Scheduler) { self.scheduler = scheduler }

    /// A session keeps its subscriptions' ids, so every leader must give a filter the same. Foreign ones are odd.
    static func id(of filter: String, isForeign: Bool) -> Int {
        let hash = Int(UInt64(bigEndianBytes: Digest.sha1(Bytes(filter)).prefix(8)) >> 38)
        return 2 * (hash + 1) + (isForeign ? 1 : 0)
    }

    static func isForeign(id: Int) -> Bool { id % 2 == 1 }

    /// A newcomer needs the replay, even of a filter that another has already.
    package func add(_ text: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        let subscriber = Subscriber(ExactText(text), in: self, hear: hear)
        if subscribers[subscriber.filter] == nil { filters.append(subscriber.filter) }
        subscribers[subscriber.filter, default: []].append(subscriber)
        filtersByID[Self.id(of: text, isForeign: true)] = subscriber.filter
        request([subscriber.filter])
        return subscriber
    }

    /// `isBeforeSubscribing` says that the broker queued it before our own subscriptions were made.
    package func heard(_ message: MQTTMessage, isBeforeSubscribing: Bool = false) {
        let content = message.content
        guard let filter = message.subscription.flatMap({ filtersByID[$0] }) else {
            // A backlog may be of a filter that has since been changed, and still hold what the new one wants.
            guard message.subscription == nil || isBeforeSubscribing else { return }
            for filter in filters where content.topic.matches(filter: filter.text) { tell(filter, of: content) }
            return
        }
        tell(filter, of: content)
    }

    func messagesLost() { hasLostAny = true }

    /// Replays what a loss may have hidden.
    func tick() { if hasLostAny, scheduler.now >= requestedAllAt + Self.replayInterval { requestAll() } }

    private func tell(_ filter: ExactText, of message: Publication) {
        for subscriber in subscribers[filter] ?? [] { subscriber.hear(message) }
    }

    /// At the end of the turn, because a task that stops with the lead must leave its subscription to the next leader.
    private func remove(_ subscriber: Subscriber) {
        let filter = subscriber.filter
        subscribers[filter]?.removeAll { $0 === subscriber }
        guard subscribers[filter]?.isEmpty == true else { return }
        subscribers[filter] = nil
        filters.removeAll { $0 == filter }
        filtersByID[Self.id(of: filter.text, isForeign: true)] = nil
        scheduler.atEndOfTurn { [self] in
            guard subscribers[filter] == nil else { return }
            connection?.unsubscribe(filter.text)
            if !usesIDs { request(filters.filter { filter.text.covers(filter: $0.text) }) }
        }
    }

    private func requestAll() {
        hasLostAny = false
        requestedAllAt = scheduler.now
        request(filters)
    }

    /// At the end of the turn, so that several subscribers to one filter cause one replay.
    private func request(_ wanted: [ExactText]) {
        if due.isEmpty && !wanted.isEmpty { scheduler.atEndOfTurn(subscribe) }
        due += wanted
    }

    private func subscribe() {
        var seen: Set<ExactText> = []
        for filter in due.map(widest) where seen.insert(filter).inserted && subscribers[filter] != nil {
            for other in filters where other != filter && widest(covering: other) == filter {
                connection?.unsubscribe(other.text)
            }
            let id = usesIDs ? Self.id(of: filter.text, isForeign: true) : nil
            var subscription = Subscription(filter.text, id: id, mode: .withReplay)
            for qos in hasSmallWindow && qos > 0 ? [0, qos] : [qos] {
                subscription.qos = qos
                connection?.subscribe(subscription)
            }
        }
        due = []
    }

    private func widest(covering filter: ExactText) -> ExactText {
        usesIDs ? filter : filters.sorted().reduce(filter) { $1.text.covers(filter: $0.text) ? $1 : $0 }
    }
}

import MQTT
import Mosquitto
import Net
import Time

/// One connection to the session of a check. Each call waits for the broker's answer.
final class TrialConnection {
    private(set) var isResumed = false
    /// It is there if the broker has chosen another than was asked for.
    private(set) var grantedExpiry: Int?
    private let log: EventLog<SessionEvent>
    private let connection: any SessionConnection

    init(to broker: Broker, terms: SessionTerms) throws(NetProblem) {
        log = EventLog(loop: broker.loop)
        // Enough to tell the check's own messages apart.
        connection = broker.openSession(terms, payloadLimit: 16, patience: 10, report: log.add)
        switch log.take(within: Patience.toConnect, { $0 }) {
        case .opened(let isResumed, let expiry):
            self.isResumed = isResumed
            grantedExpiry = expiry
        case .closed(let reason, _): throw NetProblem(reason)
        case .subscribed, .batch, .confirmed, nil: throw NetProblem("it did not answer")
        }
    }

    deinit { connection.disconnect() }

    /// What is held stays unacknowledged.
    func close() { connection.disconnect() }

    /// Gives the reason, if it is refused. Messages that come before the answer are acknowledged.
    func subscribe(_ subscription: Subscription) throws(NetProblem) -> String? {
        connection.subscribe(subscription)
        while true {
            switch log.take(within: Patience.toConnect, { $0 }) {
            case .subscribed(_, let refusal): return refusal
            case .batch: connection.acknowledge()
            case .opened, .confirmed: break
            case .closed(let reason, _): throw NetProblem(reason)
            case nil: throw NetProblem("it did not answer a subscription")
            }
        }
    }

    /// For the sake of what is retained there, so it does not wait.
    func subscribeAgain(_ subscription: Subscription) { connection.subscribe(subscription) }

    /// The next messages that have packet ids, which it leaves unacknowledged. There are none if none come in time.
    func hold(within patience: Seconds = Patience.usual) -> [MQTTMessage] {
        let deadline = Clock.monotonic + patience
        while case let left = deadline - Clock.monotonic, left > 0, let batch = nextBatch(within: left) {
            let numbered = batch.filter { $0.id > 0 }
            guard numbered.isEmpty else { return numbered }
            connection.acknowledge()
        }
        return []
    }

    /// As `hold`, but it acknowledges them until it has had that many.
    func readNumbered(_ count: Int) -> [MQTTMessage] {
        var messages: [MQTTMessage] = []
        while messages.count < count, case let held = hold(), !held.isEmpty {
            messages += held
            connection.acknowledge()
        }
        return messages
    }

    /// Acknowledges messages until it has had that many, or they stop coming.
    func read(_ count: Int, patience: Seconds = Patience.usual) -> [MQTTMessage] {
        var messages: [MQTTMessage] = []
        while messages.count < count, let batch = nextBatch(within: patience) {
            messages += batch
            connection.acknowledge()
        }
        return messages
    }

    /// Waits until the broker has had the acknowledgements. No message may be on its way.
    func confirm() {
        connection.confirm()
        _ = log.take { if case .confirmed = $0 { true } else { nil } }
    }

    func pause(for time: Seconds) { log.pause(for: time) }

    private func nextBatch(within patience: Seconds) -> [MQTTMessage]? {
        log.take(within: patience) { if case .batch(let messages) = $0 { messages } else { nil } }
    }
}

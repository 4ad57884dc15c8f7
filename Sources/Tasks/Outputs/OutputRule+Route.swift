import Crypto
import Posts
import Text
import Time
import Webhooks

extension OutputRule {
    /// What nginx takes by default.
    private static let batchBytes = 1_000_000
    /// How long a batch gathers events. Together with the wait for the next tick, it is at most a second.
    private static let gathering: Seconds = 0.75

    /// The other broker for whose acknowledgement its events wait, if they do.
    var awaitedBroker: String? {
        guard let topic, topic.qos > 0 else { return nil }
        return !topic.retain || kinds.contains(.like) || kinds.contains(.reaction) ? topic.broker : nil
    }

    /// Nil unless it posts to a URL.
    func urlRoute(number: Int, context: FleetContext) -> Route? {
        guard case .url(let target, let keys) = destination, let poster = context.makePoster?() else { return nil }
        let scheduler = context.hub.scheduler
        // The headers are those of Standard Webhooks. Each attempt has its own time, so a receiver can refuse an old one.
        let carrier = URLCarrier(to: target, by: poster) { events, id in
            let joined = Bytes(events.joined(separator: Bytes(",")))
            let body = batch == nil ? joined : Bytes("[") + joined + Bytes("]")
            let timestamp = Int(scheduler.wall.seconds)
            // libcurl leaves out a header that has no value.
            let signature = keys.map { $0.signature(of: body, id: id, timestamp: timestamp) }.joined(separator: " ")
            let headers: KeyValuePairs = [
                "Content-Type": contentType, "webhook-id": id, "webhook-timestamp": "\(timestamp)",
                "webhook-signature": signature,
            ]
            return (headers, body)
        }
        let identity = QueueIdentity(place: ["url", contentType, target.location], subject: ["url"] + subject)
        let batching = batch.map { Route.Batching(events: $0, bytes: Self.batchBytes, gathering: Self.gathering) }
        return Route(
            number: number, address: target.origin, identity: identity, limits: limits, batching: batching,
            carrier: carrier)
    }

    /// Whether the two wait in one queue, which keeps the order between them.
    func sharesQueue(with other: OutputRule) -> Bool {
        awaitedBroker != nil && awaitedBroker == other.awaitedBroker && limits == other.limits
    }

    /// Nil unless its events wait for another broker. It serves all of the `rules` that share its queue.
    func brokerRoute(number: Int, among rules: [OutputRule], context: FleetContext) -> Route? {
        guard let broker = awaitedBroker, let client = context.otherBroker(broker) else { return nil }
        let filters = rules.compactMap { rule -> String? in
            guard let topic = rule.topic, topic.broker == broker else { return nil }
            return TopicPattern(covering: topic.name(of: nil, in: rule.room)).filter
        }
        let identity = QueueIdentity(
            place: ["broker", broker], subject: ["broker", broker, "\(limits.retry) \(limits.count)"])
        return Route(
            number: number, address: "the broker '\(broker)'", identity: identity, limits: limits,
            carrier: BrokerCarrier(to: client, within: filters))
    }

    /// What it tells of, and in what form.
    private var subject: [String] {
        let form = [contentType, format.description, template?.text ?? ""]
        let choice = [room?.text ?? "", kinds.map(\.rawValue).sorted().joined(separator: " ")]
        return form + choice + (zones?.sorted().map(\.text) ?? [])
    }
}

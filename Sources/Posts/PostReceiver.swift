import Signals
import Telemetry
import Text
import Time

/// A URL or another broker that events are posted to. It outlasts a spell as the leader, and a reload that keeps its queue.
package final class PostReceiver {
    /// What can become of an event.
    enum Fate: String, CaseIterable {
        case delivered, overflowed, abandoned, rejected, erased
    }

    package struct Status {
        package let name: String
        package let address: String
        package let counts: [(name: String, count: Int)]
        /// How long the oldest event has waited.
        package let delay: Seconds
        package let isStopped: Bool
        package let lastFailure: (reason: String, time: Timestamp)?
    }

    let family: Route.Family
    var route: Route
    /// Only while this gateway leads.
    var queue: PostQueue?
    /// The one from when it last led, which may yet be told that a request was delivered.
    var formerQueue: PostQueue?
    var fates: [Fate: Int] = [:]
    /// Of requests, where the fates are of events.
    var failures = 0
    var lastFailure: (reason: String, time: Timestamp)?

    init(_ route: Route, of family: Route.Family) {
        self.route = route
        self.family = family
    }

    var name: String { "\(family.noun) \(route.number)" }
    var nameAndAddress: String { "\(name) (\(route.address))" }

    var status: Status {
        let counts = [("waiting", queue?.count ?? 0)] + Fate.allCases.map { ($0.rawValue, fates[$0] ?? 0) }
        return Status(
            name: name, address: route.address, counts: counts, delay: queue?.delay ?? 0,
            isStopped: queue?.isStopped ?? false, lastFailure: lastFailure)
    }

    /// What to send a user's events from, so that they go when the user is erased.
    package static func sender(_ key: RoomUser) -> String { "\(key.room)/\(key.user)" }

    /// For a leader's task. The `webhook-id` is made from `event`, which tells it from every other and is the same for a
    /// repeat. Its row is written before this returns, unless it `mayGather` with others until the end of the turn.
    package func send(_ body: Bytes, event: [String], from sender: String, mayGather: Bool) {
        queue?.add(body, event: event, from: ExactText(sender), mayGather: mayGather)
    }

    func addMetrics(to metrics: Metrics) {
        let prefix = family.metric
        let labels: Metrics.Labels = [family.label: "\(route.number)"]
        for fate in Fate.allCases {
            let labels: Metrics.Labels = [family.label: "\(route.number)", "outcome": fate.rawValue]
            metrics.counter(prefix + "_events", "Events, by what became of them.", labels) { self.fates[fate] ?? 0 }
        }
        metrics.counter(prefix + "_failures", "Requests that were not accepted.", labels) { self.failures }
        metrics.gauge(prefix + "_queue", "Events not yet delivered.", labels) { self.queue?.count ?? 0 }
        metrics.gauge(prefix + "_queue_percent", "How full the queue is. At 100 it drops events.", labels) {
            100 * (self.queue?.weight ?? 0) / self.route.limits.count
        }
        metrics.gauge(prefix + "_oldest_seconds", "How long the oldest event has waited.", labels) {
            Int(self.queue?.delay ?? 0)
        }
        metrics.gauge(prefix + "_retry_seconds", "How long an event is tried.", labels) {
            Int(self.route.limits.retry.rounded(.up))
        }
        metrics.gauge(prefix + "_stopped", "1 from an answer of 410 until a reload.", labels) {
            self.queue?.isStopped == true ? 1 : 0
        }
    }

    func removeMetrics(from metrics: Metrics) { metrics.removeSeries(labelled: family.label, "\(route.number)") }
}

import JSON
import Time

/// An input, another broker or a receiver of posts, as the console shows it.
package struct SourceStatus {
    private let name: String
    private let counts: [(name: String, count: Int)]
    /// The other broker that an input reads.
    package var broker: String?
    /// Of another broker. The state has its address, and why it is not connected.
    package var connection: (isUp: Bool, state: String)?
    /// Of a receiver: where it is, how long its oldest event has waited, and whether it has answered 410.
    package var queue: (address: String, delay: Seconds, isStopped: Bool)?
    package var lastRefusal: (topic: String?, reason: String, time: Timestamp)?

    package init(name: String, counts: [(name: String, count: Int)]) {
        self.name = name
        self.counts = counts
    }

    func fields(for access: Access) -> JSONObject {
        let isFull = access == .full
        let refusal = lastRefusal.map { topic, reason, time -> JSONObject in
            guard isFull else { return ["at": time.milliseconds] }
            return ["at": time.milliseconds, "topic": topic?.shortened, "reason": reason.shortened]
        }
        return [
            "name": name, "broker": broker, "isUp": connection?.isUp,
            "state": isFull ? connection?.state ?? queue?.address : nil,
            "delay": queue.map { Int($0.delay) }, "isStopped": queue?.isStopped,
            "counts": JSONObject(fields: counts.map { .init($0.name, $0.count.json) }), "refusal": refusal,
        ]
    }
}

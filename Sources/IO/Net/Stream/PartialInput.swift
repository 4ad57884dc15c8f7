import Telemetry

/// Whatever keeps part of a client's message while the rest is awaited.
package protocol PartialInputHolder: AnyObject {
    /// Let go of it, and tell the client why.
    func dropPartialInput(because reason: String)
}

/// The account of all half-received messages. Past its limit the largest go, so that small ones always get through.
package final class PartialInput {
    var limit: Int
    private(set) var total = 0
    private var held: [ObjectIdentifier: (holder: any PartialInputHolder, bytes: Int)] = [:]
    private let log: Log
    private let dropped: Counter

    init(limit: Int, log: Log, metrics: Metrics) {
        self.limit = limit
        self.log = log
        dropped = metrics.counter("partial_messages_dropped", "Clients disconnected at limits.total_receive_buffer.")
    }

    /// A holder is kept alive until it is set to zero.
    package func set(_ bytes: Int, for holder: any PartialInputHolder) {
        guard bytes > 0 || !held.isEmpty else { return }
        let key = ObjectIdentifier(holder)
        total += bytes - (held[key]?.bytes ?? 0)
        held[key] = bytes > 0 ? (holder, bytes) : nil
        if bytes > 0 && total > limit { dropLargest() }
    }

    /// Enough of them that this sort is rare.
    private func dropLargest() {
        log.warning("disconnecting the clients with the largest unfinished messages, at limits.total_receive_buffer")
        for entry in held.values.sorted(by: { $0.bytes > $1.bytes }) where total > limit / 8 * 7 {
            set(0, for: entry.holder)
            dropped.add()
            entry.holder.dropPartialInput(because: "the gateway holds too many unfinished messages")
        }
    }
}

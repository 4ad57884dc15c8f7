import Containers
import MQTT
import Text
import Time

/// What leaders have retained for their successors, by topic.
struct Notes {
    private var payloads = ShardedDictionary<ExactText, Bytes>()
    private var expiries = Deadlines<ExactText>()

    var count: Int { payloads.count }

    subscript(topic: String) -> Bytes? { payloads[ExactText(topic)] }

    mutating func heard(_ message: Publication, limit: Int, at now: Seconds) {
        let topic = ExactText(message.topic)
        guard payloads[topic] != nil || payloads.count < limit else { return }
        payloads[topic] = message.payload.isEmpty ? nil : message.payload
        expiries.set(topic, at: message.payload.isEmpty ? nil : message.expiry.map { now + Double($0) })
    }

    /// False if none is due.
    mutating func removeOneExpired(at now: Seconds) -> Bool {
        expiries.popExpired(at: now).map { payloads[$0] = nil } != nil
    }
}

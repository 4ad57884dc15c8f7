import MQTT
import Time

/// How soon a change to a table is sent.
package enum WritePace {
    /// At once, even if it says the same again, because the message is also an event.
    case always
    /// As soon as the broker has room. Until then, a later change to the same record takes its place.
    case promptly
    /// For a record that changes with every message of a device.
    case eachTick
}

/// A change to one record that has not come back from the broker.
final class PendingWrite<Value> {
    /// Nil deletes the record.
    let value: Value?
    let pace: WritePace
    var property: UserProperty?
    var onAnswer: (() -> Void)?
    /// It puts back what the broker has lost, which need not wait for a leader.
    var isRestoring = false
    var anticipation: Anticipation?
    /// For a record whose life began before it is sent.
    var end = Seconds.infinity
    var isQueued = false
    var isSent = false
    /// How many of our messages about this record are on their way.
    var unechoed = 0
    /// When the last of them left.
    var lastSending = -Seconds.infinity

    init(_ value: Value?, pace: WritePace) {
        self.value = value
        self.pace = pace
    }

    /// It takes the place of an earlier change to the same record.
    func follow(_ earlier: PendingWrite?) {
        isQueued = earlier?.isQueued ?? false
        unechoed = earlier?.unechoed ?? 0
        lastSending = earlier?.lastSending ?? -.infinity
    }

    func takeAsLost() {
        isSent = false
        unechoed = 0
    }
}

import Containers
import Time

/// The event ids of the last minute, for dropping repeats.
///
/// Only a 64-bit keyed hash of each is kept. At a million remembered, one new event in 10^13 is taken for a repeat.
package struct RecentEvents {
    private static let memory: Seconds = 60

    package var capacity: Int
    /// Forgotten before their minute was over, to stay within the capacity.
    package private(set) var evicted = 0
    private var hashes = ShardedDictionary<Int, Void>()
    /// For each sender that retains its events, the last one's id.
    private var retained = ShardedDictionary<Int, Int>()
    private var retainedOrder = Queue<Int>()
    private var arrivals = Queue<(hash: Int, time: Seconds)>()

    package init(capacity: Int) { self.capacity = capacity }

    package mutating func isRepeat(_ signal: Signal, in room: RoomName, at now: Seconds) -> Bool {
        signal.eventID != nil && isRepeat(signal, as: signal.kind.rawValue, in: room, at: now)
    }

    package mutating func isRepeat(late fix: Signal, in room: RoomName, at now: Seconds) -> Bool {
        isRepeat(fix, as: "late", in: room, at: now)
    }

    private mutating func isRepeat(_ signal: Signal, as kind: String, in room: RoomName, at now: Seconds) -> Bool {
        guard let id = signal.eventID else { return false }
        forget(at: now)
        let hash = Self.hash(room.text, signal.user.text, kind, id)
        guard hashes.updateValue((), forKey: hash) == nil else { return true }
        arrivals.append((hash, now))
        while arrivals.count > capacity {
            evicted += 1
            forgetOldest()
        }
        return false
    }

    /// Whether it has the id of its sender's last, however long ago that was. A bridge between brokers sends what is
    /// retained again each time that it connects.
    package mutating func isResent(_ signal: Signal, in room: RoomName) -> Bool {
        guard let id = signal.eventID ?? signal.time?.description else { return false }
        let sender = Self.hash(room.text, signal.user.text, signal.kind.rawValue)
        let event = Self.hash(id)
        if let last = retained.updateValue(event, forKey: sender) { return last == event }
        retainedOrder.append(sender)
        while retainedOrder.count > capacity, let oldest = retainedOrder.popFirst() { retained[oldest] = nil }
        return false
    }

    package mutating func forget(at now: Seconds) {
        while let oldest = arrivals.first, now - oldest.time > Self.memory { forgetOldest() }
    }

    private mutating func forgetOldest() {
        if let oldest = arrivals.popFirst() { hashes[oldest.hash] = nil }
        if arrivals.isEmpty { hashes = ShardedDictionary() }
    }

    private static func hash(_ parts: String...) -> Int {
        var hasher = Hasher()
        for var part in parts {
            part.withUTF8 { hasher.combine(bytes: UnsafeRawBufferPointer($0)) }
            hasher.combine(0xFF as UInt8)
        }
        return hasher.finalize()
    }
}

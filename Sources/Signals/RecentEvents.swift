import Time

/// The event ids of the last minute, for dropping repeats.
///
/// Only a 64-bit keyed hash of each is kept. At a million remembered, one new event in 10^13 is taken for a repeat.
package struct RecentEvents {
    private static let memory: Seconds = 60

    package var capacity: Int
    /// Forgotten before their minute was over, to stay within the capacity.
    package private(set) var evicted = 0
    private var hashes: Set<Int> = []
    private var arrivals: ArraySlice<(hash: Int, time: Seconds)> = []

    package init(capacity: Int) { self.capacity = capacity }

    package mutating func isRepeat(_ signal: Signal, in room: RoomName, at now: Seconds) -> Bool {
        guard let id = signal.eventID else { return false }
        forget(at: now)
        var hasher = Hasher()
        for part in [room.text, signal.user.text, signal.kind.rawValue, id] {
            for byte in part.utf8 { hasher.combine(byte) }
            hasher.combine(0xFF as UInt8)
        }
        let hash = hasher.finalize()
        guard hashes.insert(hash).inserted else { return true }
        arrivals.append((hash, now))
        while arrivals.count > capacity {
            evicted += 1
            forgetOldest()
        }
        return false
    }

    package mutating func forget(at now: Seconds) {
        while let oldest = arrivals.first, now - oldest.time > Self.memory { forgetOldest() }
    }

    private mutating func forgetOldest() {
        hashes.remove(arrivals.removeFirst().hash)
        if arrivals.isEmpty { (hashes, arrivals) = ([], []) }
    }
}

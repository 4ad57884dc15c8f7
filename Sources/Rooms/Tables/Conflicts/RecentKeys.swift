import Containers
import Time

/// The keys of the records to which something has happened lately.
struct RecentKeys<Key: Hashable> {
    /// Mosquitto saves this often by default.
    private static var memory: Seconds { 1800 }
    private static var most: Int { 20_000 }

    private var counts = Counts<Key>()
    private var oldestFirst = Queue<(key: Key, time: Seconds)>()

    func contains(_ key: Key) -> Bool { counts[key] > 0 }

    mutating func insert(_ key: Key, at now: Seconds) {
        counts.add(key)
        oldestFirst.append((key, now))
        forgetOld(at: now)
    }

    mutating func forgetOld(at now: Seconds) {
        while let (key, time) = oldestFirst.first, now - time > Self.memory || oldestFirst.count > Self.most {
            counts.remove(key)
            _ = oldestFirst.popFirst()
        }
    }
}

import Text

/// One deadline a key, rounded up to a tick. Setting, cancelling and expiring each cost the same at any size.
struct Deadlines<Key: Hashable> {
    private var slots = ShardedDictionary<Key, Int>()
    private var keys: [Int: Set<Key>] = [:]
    private var nextSlot = 0

    func contains(_ key: Key) -> Bool { slots[key] != nil }

    mutating func set(_ key: Key, at deadline: Seconds?) {
        cancel(key)
        guard let deadline else { return }
        let slot = max(Int((min(max(deadline, 0), 1e12) / Timing.tick).rounded(.up)), nextSlot)
        slots[key] = slot
        keys[slot, default: []].insert(key)
    }

    mutating func cancel(_ key: Key) {
        guard let slot = slots.removeValue(forKey: key) else { return }
        keys[slot]?.remove(key)
        if keys[slot]?.isEmpty == true { keys[slot] = nil }
    }

    mutating func takeExpired(at now: Seconds) -> [Key] {
        var expired: [Key] = []
        while Double(nextSlot) * Timing.tick <= now {
            if let due = keys.removeValue(forKey: nextSlot) { expired += due }
            nextSlot += 1
        }
        for key in expired { slots[key] = nil }
        return expired
    }
}

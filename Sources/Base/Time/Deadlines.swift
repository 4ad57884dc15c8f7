import Containers

/// One deadline a key, rounded up to a quarter of a second. Setting, cancelling and expiring each cost the same at any
/// size and any uptime.
///
/// It is inlinable because every member and position has a deadline, and unspecialised it showed in the profile.
@usableFromInline package struct Deadlines<Key: Hashable> {
    @inlinable package static var resolution: Double { 0.25 }

    @usableFromInline var slots = ShardedDictionary<Key, Int>()
    @usableFromInline var keys: [Int: Set<Key>] = [:]
    /// No earlier slot has a key.
    @usableFromInline var earliest = Int.max

    @inlinable package init() {}

    @inlinable package var count: Int { slots.count }

    @inlinable package func contains(_ key: Key) -> Bool { slots[key] != nil }

    /// Nil cancels it.
    @inlinable package mutating func set(_ key: Key, at deadline: Double?) {
        cancel(key)
        guard let deadline else { return }
        let slot = Int((min(max(deadline, 0), 1e12) / Self.resolution).rounded(.up))
        slots[key] = slot
        keys[slot, default: []].insert(key)
        earliest = min(earliest, slot)
    }

    @inlinable package mutating func cancel(_ key: Key) {
        guard let slot = slots.removeValue(forKey: key) else { return }
        keys[slot]?.remove(key)
        if keys[slot]?.isEmpty == true { keys[slot] = nil }
    }

    /// Earlier slots come first.
    @inlinable package mutating func popExpired(at now: Double) -> Key? {
        let last = Int(min(now, 1e12) / Self.resolution)
        while earliest <= last, keys[earliest] == nil {
            // After a long gap there are fewer slots in use than slots gone by.
            earliest = last - earliest < keys.count ? earliest + 1 : keys.keys.min() ?? .max
        }
        guard earliest <= last, let key = keys[earliest]?.first else { return nil }
        cancel(key)
        return key
    }

    @inlinable package mutating func takeExpired(at now: Double) -> [Key] {
        var expired: [Key] = []
        while let key = popExpired(at: now) { expired.append(key) }
        return expired
    }
}

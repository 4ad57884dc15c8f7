/// How many there are of each key. A key that is down to none takes no memory.
@usableFromInline package struct Counts<Key: Hashable> {
    @usableFromInline var counts = ShardedDictionary<Key, Int>()

    @inlinable package init() {}

    /// How many keys have any.
    @inlinable package var keyCount: Int { counts.count }

    @inlinable package var keys: [Key] { counts.keys }

    @inlinable package subscript(key: Key) -> Int { counts[key] ?? 0 }

    @inlinable package mutating func add(_ key: Key) { counts[key, default: 0] += 1 }

    @inlinable package mutating func removeAll(_ key: Key) { counts[key] = nil }

    @inlinable package mutating func remove(_ key: Key) {
        let count = self[key]
        counts[key] = count > 1 ? count - 1 : nil
    }
}

/// A dictionary for what may number hundreds of thousands.
///
/// A plain one moves every entry at once when it grows, which at 100,000 stops the loop for 40 ms, and tables with an
/// entry for each member all do so in the same turn. This one splits into shards that grow one by one.
@usableFromInline package struct ShardedDictionary<Key: Hashable, Value>: Sequence {
    @inlinable static var shardCount: Int { 64 }
    /// Finding a key's shard hashes it once more, which a small table is spared.
    @inlinable static var mostUnsplit: Int { 2048 }

    /// One of these two is always empty, and so takes no memory.
    @usableFromInline var unsplit: [Key: Value] = [:]
    @usableFromInline var shards: [[Key: Value]] = []

    @inlinable package init() {}

    // No key paths: in generic code each use would build one anew.
    @inlinable package var count: Int { shards.reduce(unsplit.count) { $0 + $1.count } }
    @inlinable package var isEmpty: Bool { unsplit.isEmpty && shards.allSatisfy { $0.isEmpty } }
    @inlinable package var keys: [Key] { shards.isEmpty ? Array(unsplit.keys) : shards.flatMap { $0.keys } }
    @inlinable package var values: [Value] { shards.isEmpty ? Array(unsplit.values) : shards.flatMap { $0.values } }

    /// Walks a table that changes meanwhile, without holding a copy of it. A key that is there throughout comes once.
    /// One that comes may have gone since.
    @inlinable package static func walkKeys(of table: @escaping () -> Self) -> AnyIterator<Key> {
        AnyIterator(KeyWalk(of: table))
    }

    @inlinable package subscript(key: Key) -> Value? {
        get { shards.isEmpty ? unsplit[key] : shards[shard(of: key)][key] }
        _modify {
            splitIfLarge()
            if shards.isEmpty { yield &unsplit[key] } else { yield &shards[shard(of: key)][key] }
        }
    }

    @inlinable package subscript(key: Key, default fallback: @autoclosure () -> Value) -> Value {
        get { self[key] ?? fallback() }
        _modify {
            splitIfLarge()
            if shards.isEmpty {
                yield &unsplit[key, default: fallback()]
            } else {
                yield &shards[shard(of: key)][key, default: fallback()]
            }
        }
    }

    /// With the key as it is stored, for a caller that would rather share that than keep its own equal one.
    @inlinable package func entry(for key: Key) -> (key: Key, value: Value)? {
        let table = shards.isEmpty ? unsplit : shards[shard(of: key)]
        return table.index(forKey: key).map { table[$0] }
    }

    @inlinable package mutating func updateValue(_ value: Value, forKey key: Key) -> Value? {
        splitIfLarge()
        guard !shards.isEmpty else { return unsplit.updateValue(value, forKey: key) }
        return shards[shard(of: key)].updateValue(value, forKey: key)
    }

    @inlinable package mutating func removeValue(forKey key: Key) -> Value? {
        shards.isEmpty ? unsplit.removeValue(forKey: key) : shards[shard(of: key)].removeValue(forKey: key)
    }

    @inlinable package func makeIterator() -> FlattenSequence<[[Key: Value]]>.Iterator {
        (shards.isEmpty ? [unsplit] : shards).joined().makeIterator()
    }

    @inlinable func shard(of key: Key) -> Int { key.hashValue & (Self.shardCount - 1) }

    @inlinable mutating func splitIfLarge() {
        guard unsplit.count > Self.mostUnsplit else { return }
        shards = Array(repeating: [:], count: Self.shardCount)
        for (key, value) in unsplit { shards[shard(of: key)][key] = value }
        unsplit = [:]
    }
}

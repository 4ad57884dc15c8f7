/// Walks the keys of a table that changes meanwhile, a shard at a time. A copy goes on by itself from the same place.
@usableFromInline package struct KeyWalk<Key: Hashable>: IteratorProtocol {
    @usableFromInline var keys: [Key]
    @usableFromInline var unread: Range<Int>
    @usableFromInline let keysOfShard: (Int) -> [Key]

    @inlinable package init<Value>(of table: @escaping () -> ShardedDictionary<Key, Value>) {
        keys = Array(table().unsplit.keys)
        unread = table().shards.indices
        keysOfShard = { Array(table().shards[$0].keys) }
    }

    package init(only key: Key) {
        keys = [key]
        unread = 0..<0
        keysOfShard = { _ in [] }
    }

    @inlinable package mutating func next() -> Key? {
        while keys.isEmpty, let shard = unread.popFirst() { keys = keysOfShard(shard) }
        return keys.popLast()
    }
}

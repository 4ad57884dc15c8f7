/// A set of items for each key. A key whose set is empty takes no memory.
@usableFromInline package struct Groups<Key: Hashable, Item: Hashable> {
    @usableFromInline var sets: [Key: Set<Item>] = [:]

    @inlinable package init() {}

    @inlinable package var keys: [Key] { Array(sets.keys) }

    @inlinable package subscript(key: Key) -> Set<Item> { sets[key] ?? [] }

    @inlinable package mutating func insert(_ item: Item, under key: Key) { sets[key, default: []].insert(item) }

    @inlinable package mutating func remove(_ item: Item, from key: Key) {
        sets[key]?.remove(item)
        if sets[key]?.isEmpty == true { sets[key] = nil }
    }
}

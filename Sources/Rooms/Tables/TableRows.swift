import Containers
import Signals
import Time

/// What one table holds at each key, with the indexes by which rows are found and counted.
final class TableRows<Kind: RecordKind> {
    typealias Key = Kind.Key
    typealias Value = Kind.Value

    struct Row {
        /// What the broker has.
        var stored: Value?
        /// When that expires.
        var end = Seconds.infinity
        var isRetained = true
        /// The number of the last message about it.
        var heard = 0
        var write: PendingWrite<Value>?

        var value: Value? { write == nil ? stored : write?.value }
    }

    /// Every key with a write is here, under the time at which to look at that again.
    var reviews = Deadlines<Key>()
    private(set) var written: Set<Key> = []
    private(set) var byPlace = Groups<Place, Key>()
    private var rows = ShardedDictionary<Key, Row>()
    private var byUser = Counts<UserID>()

    subscript(key: Key) -> Row? { rows[key] }

    var isEmpty: Bool { rows.isEmpty }
    var count: Int { rows.count }

    func walkKeys() -> AnyIterator<Key> { ShardedDictionary.walkKeys { self.rows } }

    func noteHeard(_ key: Key, inMessage number: Int) { rows[key]?.heard = number }

    func checkRoom(for key: Key, under rules: RoomRules) throws(Refusal) {
        guard rows[key] == nil, let limit = Kind.limit(for: key, under: rules) else { return }
        guard rows.count < limit.count else { throw limit.refusal }
        let most = rules.limits.topicsPerUser
        guard let user = Kind.user(of: key), byUser[user] >= most else { return }
        throw .unavailable("this user has \(most) records of this kind already (limits.topics_per_user)")
    }

    /// It keeps the indexes in step, and removes a row that holds nothing.
    func change(_ key: Key, _ body: (inout Row) -> Void) {
        let known = rows[key]
        var row = known ?? Row()
        body(&row)
        let isKept = row.stored != nil || row.write != nil
        rows[key] = isKept ? row : nil
        if row.write == nil {
            reviews.cancel(key)
            written.remove(key)
        } else {
            written.insert(key)
        }
        guard isKept != (known != nil) else { return }
        if let place = Kind.place(of: key) {
            if isKept { byPlace.insert(key, under: place) } else { byPlace.remove(key, from: place) }
        }
        if let user = Kind.user(of: key) {
            if isKept { byUser.add(user) } else { byUser.remove(user) }
        }
    }
}

import Time

/// What one table knows beyond its rows, for judging a broker that has lost its state, and those who restore it.
struct Doubts<Key: Hashable, Value> {
    /// Replayed messages that disagree with us, until it is known whether the broker has gone back in time.
    var disputed: [Key: (value: Value?, message: TableMessage)] = [:]
    /// A broker that returns to an old save has these again.
    var erased = RecentKeys<Key>()
    /// Those of which a message has been heard live since the last load began. That is later than anything which another
    /// gateway can restore, since the broker has kept our connection.
    private(set) var writtenByPeople = RecentKeys<Key>()
    private(set) var writtenByGateways = RecentKeys<Key>()

    mutating func loadStarted() {
        disputed = [:]
        writtenByPeople = RecentKeys()
        writtenByGateways = RecentKeys()
    }

    mutating func note(_ message: TableMessage, at key: Key, now: Seconds) {
        guard !message.isRestoring else { return }
        switch message.writer {
        case .person: writtenByPeople.insert(key, at: now)
        case .thisRun, .anotherRun: writtenByGateways.insert(key, at: now)
        case .unknown: break
        }
    }

    mutating func forgetOld(at now: Seconds) {
        erased.forgetOld(at: now)
        writtenByPeople.forgetOld(at: now)
        writtenByGateways.forgetOld(at: now)
    }
}

import Time

/// What one table knows beyond its rows, for judging a broker that has lost its state, and those who restore it.
struct Doubts<Kind: RecordKind> {
    typealias Key = Kind.Key
    typealias Value = Kind.Value

    /// Why what another gateway has written is out of date.
    enum Objection {
        /// It is another leader's, and behind ours.
        case isBehind
        /// It is restored, and we have heard the record being written since the loss.
        case wasWrittenSince
        /// It is restored by a gateway that had heard less before the loss than we had.
        case isRememberedBetter
    }

    /// Replayed messages that disagree with us, until it is known whether the broker has gone back in time.
    var disputed: [Key: (value: Value?, message: TableMessage)] = [:]
    /// A broker that returns to an old save has these again.
    var erased = RecentKeys<Key>()
    /// Those of which a message has been heard live since the last load began. That is later than anything which another
    /// gateway can restore, since the broker has kept our connection.
    private var writtenByPeople = RecentKeys<Key>()
    private var writtenByGateways = RecentKeys<Key>()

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

    func objection(to value: Value?, over held: Value?, at key: Key, in message: TableMessage, among tables: Tables)
        -> Objection?
    {
        guard message.writer == .anotherRun, value != held else { return nil }
        guard let mark = WriteHistory.Mark(of: message) else {
            guard tables.isLeading, let held, let value else { return nil }
            return Kind.replaces(value, held) ? nil : .isBehind
        }
        if tables.hearsEverything, isLater(held, than: value, at: key) { return .wasWrittenSince }
        return tables.historyBeforeLoss.isPast(mark) ? .isRememberedBetter : nil
    }

    private func isLater(_ held: Value?, than restored: Value?, at key: Key) -> Bool {
        if writtenByPeople.contains(key) { return true }
        guard writtenByGateways.contains(key) else { return false }
        guard let held, let restored else { return true }
        return !Kind.givesWay(held, toRestored: restored)
    }

    mutating func forgetOld(at now: Seconds) {
        erased.forgetOld(at: now)
        writtenByPeople.forgetOld(at: now)
        writtenByGateways.forgetOld(at: now)
    }
}

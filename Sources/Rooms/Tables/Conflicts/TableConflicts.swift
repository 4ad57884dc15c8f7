import Time

/// Decides between what one table remembers and what the broker says.
///
/// The broker is nearly always right. There are four exceptions:
///
/// 1. It has lost its state, or gone back to an old save. A replay cannot show that, since the record may as well have been
///    changed while we were away. So a replayed message that disagrees with us is set aside as disputed until the load
///    ends, and `Tables` compares the broker's `WriteHistory` with ours. If the broker's is whole, the disputed messages are
///    believed. If not, we restore what we remember.
/// 2. Another gateway restores a record that has been written since the loss. We restore ours over it.
/// 3. Another gateway restores a record, and its mark shows that it had heard less than we had. We do the same.
/// 4. A leader that was slow to go writes something that is behind ours, such as lower totals. We republish ours.
///
/// A table with a lease knows only the last of these.
final class TableConflicts<Kind: RecordKind> {
    typealias Key = Kind.Key
    typealias Value = Kind.Value

    private unowned let tables: Tables
    private let rows: TableRows<Kind>
    private let writer: TableWriter<Kind>
    private var disputed: [Key: (value: Value?, message: TableMessage)] = [:]
    /// The records that were deleted lately. A broker that returns to an old save replays them, and must not be
    /// believed.
    private var erased = RecentKeys<Key>()
    /// The keys that have been written live since the last load began. The broker has kept our connection since then,
    /// so such a write is newer than anything that another gateway can restore.
    private var writtenByPeople = RecentKeys<Key>()
    private var writtenByGateways = RecentKeys<Key>()

    init(of rows: TableRows<Kind>, writer: TableWriter<Kind>, in tables: Tables) {
        self.rows = rows
        self.writer = writer
        self.tables = tables
    }

    private var now: Seconds { tables.hub.scheduler.now }

    // MARK: Judging a message

    /// False if the message has been set aside, or is being written over.
    func admit(_ value: Value?, at key: Key, in message: TableMessage) -> Bool {
        disputed[key] = nil
        if isDisputed(value, at: key, in: message) {
            disputed[key] = (value, message)
            return false
        }
        if overrule(value, at: key, in: message) {
            rows.noteHeard(key, inMessage: tables.messageCount)
            return false
        }
        guard Kind.retention == .restored, !message.isRestoring else { return true }
        switch message.writer {
        case .person: writtenByPeople.insert(key, at: now)
        case .thisRun, .anotherRun: writtenByGateways.insert(key, at: now)
        case .unknown: break
        }
        return true
    }

    private func isDisputed(_ value: Value?, at key: Key, in message: TableMessage) -> Bool {
        guard message.writer == .unknown, tables.isInDoubt, Kind.retention == .restored else { return false }
        let row = rows[key]
        guard value != row?.stored, value != row?.value else { return false }
        return row?.stored != nil || erased.contains(key)
    }

    /// Writes ours over what another gateway has written, if that is out of date, and says whether it was.
    private func overrule(_ value: Value?, at key: Key, in message: TableMessage) -> Bool {
        let held = rows[key]?.value
        guard message.writer == .anotherRun, value != held else { return false }
        guard let mark = WriteHistory.Mark(of: message) else {
            guard tables.isLeading, let held, let value, !Kind.replaces(value, held) else { return false }
            writer.republish(key)
            return true
        }
        if tables.hearsEverything, wasWrittenSinceLoss(held, at: key, over: value) {
            writer.restore(held, at: key, marked: nil)
            return true
        }
        guard tables.historyBeforeLoss.isPast(mark) else { return false }
        writer.restore(held, at: key, marked: tables.historyBeforeLoss.mark)
        return true
    }

    private func wasWrittenSinceLoss(_ held: Value?, at key: Key, over restored: Value?) -> Bool {
        if writtenByPeople.contains(key) { return true }
        guard writtenByGateways.contains(key) else { return false }
        guard let held, let restored else { return true }
        return !Kind.givesWay(held, toRestored: restored)
    }

    // MARK: Judging a load

    func loadStarted() {
        disputed = [:]
        writtenByPeople = RecentKeys()
        writtenByGateways = RecentKeys()
    }

    /// For a broker that has lost nothing.
    func takeDisputedMessages() -> [TableMessage] {
        defer { disputed = [:] }
        return disputed.values.map(\.message)
    }

    /// Writes back whatever the last load did not bring as we remember it.
    func restoreAll(then finish: @escaping () -> Void) {
        let disputes = disputed
        disputed = [:]
        let start = tables.loadStart
        let mark = tables.historyBeforeLoss.mark
        let others = rows.walkKeys().lazy.filter { disputes[$0] == nil }
        var keys = [AnySequence(disputes.keys), AnySequence(others)].joined().makeIterator()
        tables.upkeep.drain { [self] in
            guard let key = keys.next() else {
                finish()
                return false
            }
            let row = rows[key]
            guard row?.heard ?? 0 <= start else { return true }
            if let saved = disputes[key]?.value {
                writer.restore(Kind.merging(row?.value, withOutdated: saved, at: key), at: key, marked: mark)
            } else if let row, row.stored != nil, row.isRetained {
                writer.restore(row.value, at: key, marked: mark)
            }
            return true
        }
    }

    // MARK: Remembering

    func noteErasure(at key: Key) { erased.insert(key, at: now) }

    func tick() {
        erased.forgetOld(at: now)
        writtenByPeople.forgetOld(at: now)
        writtenByGateways.forgetOld(at: now)
    }
}

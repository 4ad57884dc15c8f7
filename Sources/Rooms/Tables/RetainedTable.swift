import Containers
import MQTT
import Signals
import Time

/// The records of one kind that the broker retains, and the changes that this gateway wants to make to them.
///
/// Any gateway may `set` a record, and only the leader sends it. Another holds the change until it hears that the record
/// has been written, so that it can make good what a leader dies without writing.
package final class RetainedTable<Kind: RecordKind> {
    package typealias Key = Kind.Key
    package typealias Value = Kind.Value

    /// What the broker has at a key has changed, or has been written again.
    package struct Change {
        package let key: Key
        package let value: Value?
        package let oldValue: Value?
        /// Nil if the record has expired, or the broker turned out not to have it.
        package let message: TableMessage?

        /// It is not the echo of what a task of this gateway has set.
        package var isForeign: Bool { message?.writer != .thisRun || message?.isRestoring == true }
    }

    private struct Row {
        var stored: Value?
        var end = Seconds.infinity
        var isRetained = true
        /// The number of the last message about it.
        var heard = 0
        var write: PendingWrite<Value>?

        var value: Value? { write == nil ? stored : write?.value }
    }

    /// A change that is not back by then has been lost, or its leader has died.
    private static var patience: Seconds { 30 }
    /// The part of a lease after which it is renewed.
    private static var renewal: Double { 0.7 }

    private unowned let tables: Tables
    private var rows = ShardedDictionary<Key, Row>()
    private var byRoom = Groups<RoomName, Key>()
    private var byUser = Counts<UserID>()
    private var ends = Deadlines<Key>()
    private var renewals = Deadlines<Key>()
    /// Every key with a write is here, under the time at which to look at that again.
    private var reviews = Deadlines<Key>()
    private var written: Set<Key> = []
    private var doubts = Doubts<Kind>()
    private var observers: [(Change) -> Void] = []

    init(in tables: Tables) { self.tables = tables }

    // MARK: Reading

    /// Our write that has not come back, or else the broker's.
    package subscript(key: Key) -> Value? { rows[key]?.value }

    package var isEmpty: Bool { rows.isEmpty }

    /// For a walk over many turns. A key that comes may have no value by then.
    package func walkKeys() -> AnyIterator<Key> { ShardedDictionary.walkKeys { self.rows } }

    package func keys(in room: RoomName) -> Set<Key> { byRoom[room] }

    package func observe(_ observer: @escaping (Change) -> Void) { observers.append(observer) }

    // MARK: Writing

    /// Nil deletes it. At a limit nothing is written, and the operator is told.
    package func set(_ value: Value?, for key: Key, pace: WritePace = .promptly) {
        guard value != self[key] || pace == .always && value != nil else { return }
        do { try checkRoom(for: key) } catch { return tables.report(error, on: Kind.topic(of: key)) }
        write(PendingWrite(value, pace: pace), at: key)
    }

    /// The same, at once. `done` is called when the broker has answered, and never if this gateway does not lead.
    package func setAtOnce(_ value: Value, for key: Key, then done: (() -> Void)?) {
        let change = PendingWrite(value, pace: .always)
        change.onAnswer = done
        write(change, at: key)
    }

    /// Sends a change that is waiting for its turn.
    package func hurry(_ key: Key) { send(key) }

    package func hasRoom(for key: Key) -> Bool { (try? checkRoom(for: key)) != nil }

    /// For a deletion that must say more than an empty payload can.
    package func delete(_ key: Key, saying property: UserProperty) {
        guard self[key] != nil else { return }
        let deletion = PendingWrite<Value>(nil, pace: .always)
        deletion.property = property
        write(deletion, at: key)
    }

    /// For a record with a lease that lasts only while it is used.
    package func renewIfOld(_ key: Key) {
        guard let lease = Kind.lease, let row = rows[key], row.write == nil, row.end < now + lease * Self.renewal else {
            return
        }
        restate(key)
    }

    private func write(_ write: PendingWrite<Value>, at key: Key) {
        write.follow(rows[key]?.write)
        change(key) { $0.write = write }
        reviews.set(key, at: now + Self.patience)
        guard maySend(write) else { return }
        switch write.pace {
        case .always: send(key)
        case .promptly: sendInTurn(key)
        case .eachTick: reviews.set(key, at: now)
        }
    }

    private func maySend(_ write: PendingWrite<Value>) -> Bool { tables.isLeading || write.isRestoring }

    private func sendInTurn(_ key: Key) {
        guard let write = rows[key]?.write, !write.isQueued else { return }
        write.isQueued = true
        tables.sending.later { [self] in
            rows[key]?.write?.isQueued = false
            send(key)
        }
    }

    private func send(_ key: Key) {
        guard let write = rows[key]?.write, !write.isSent, maySend(write) else { return }
        write.isSent = true
        write.unechoed += 1
        reviews.set(key, at: now + Self.patience)
        var message = Publication.deletion(of: Kind.topic(of: key))
        if let value = write.value {
            message.payload = Kind.payload(of: value, at: key)
            if let property = Kind.property(of: value) { message.properties.append(property) }
            let rest = Kind.lease ?? min(lifetime(of: value, at: key) ?? .infinity, write.end - now)
            if rest.isFinite { message.expiry = Int(max(rest, 1).rounded(.up)) }
        }
        if let property = write.property { message.properties.append(property) }
        tables.send(message, in: Kind.keepsOrderWithCursor ? nil : Kind.room(of: key), then: write.onAnswer.take())
    }

    /// Makes the broker agree with us.
    private func restate(_ key: Key) { write(rewriting(self[key], at: key), at: key) }

    /// With a mark, a gateway that remembers more can tell that it is out of date.
    private func restore(_ value: Value?, at key: Key, marked mark: WriteHistory.Mark?) {
        let again = rewriting(value, at: key)
        again.isRestoring = true
        again.property = mark.map { UserProperty(name: WriteHistory.Mark.property, value: $0.text) }
        write(again, at: key)
    }

    private func rewriting(_ value: Value?, at key: Key) -> PendingWrite<Value> {
        let again = PendingWrite(value, pace: .promptly)
        if let row = rows[key], value != nil, row.stored == value { again.end = row.end }
        return again
    }

    private func reviewWrite(at key: Key) {
        guard let write = rows[key]?.write else { return }
        if maySend(write) {
            write.takeAsLost()
            send(key)
        } else if tables.isFollowing {
            change(key) { $0.write = nil }
        } else {
            reviews.set(key, at: now + Self.patience)
        }
    }

    // MARK: Hearing

    private func hear(_ value: Value?, at key: Key, in message: TableMessage) throws(Refusal) {
        let row = rows[key]
        if value != nil { try checkRoom(for: key) }
        doubts.disputed[key] = nil
        if isDisputed(value, at: key, in: message) {
            doubts.disputed[key] = (value, message)
            return
        }
        if let objection = doubts.objection(to: value, over: row?.value, at: key, in: message, among: tables) {
            rows[key]?.heard = tables.messageCount
            switch objection {
            case .isBehind: restate(key)
            case .wasWrittenSince: restore(row?.value, at: key, marked: nil)
            case .isRememberedBetter: restore(row?.value, at: key, marked: tables.historyBeforeLoss.mark)
            }
            return
        }
        if Kind.lease == nil { doubts.note(message, at: key, now: now) }
        guard let write = row?.write else { return store(value, at: key, by: message) }
        settle(write, at: key, against: value, in: message)
        // Our own value may hold more than its payload says.
        let isEcho = message.writer == .thisRun && rows[key]?.write == nil && (value == nil) == (write.value == nil)
        store(isEcho ? write.value : value, at: key, by: message)
    }

    private func isDisputed(_ value: Value?, at key: Key, in message: TableMessage) -> Bool {
        guard message.writer == .unknown, tables.isInDoubt, Kind.lease == nil else { return false }
        let row = rows[key]
        guard value != row?.stored, value != row?.value else { return false }
        return row?.stored != nil || doubts.erased.contains(key)
    }

    /// Decides what becomes of our write, now that a message about its key has come.
    private func settle(_ write: PendingWrite<Value>, at key: Key, against value: Value?, in message: TableMessage) {
        switch message.writer {
        case .thisRun:
            write.unechoed = max(write.unechoed - 1, 0)
            guard write.isSent, write.unechoed == 0 else { return }
        case .unknown:
            guard value != rows[key]?.stored || value == write.value && write.isSent else { return }
        case .person, .anotherRun:
            // Ours is on its way and will land on top of this, which is the later decision.
            guard write.unechoed == 0 || !tables.isLeading else {
                return self.write(PendingWrite(value, pace: .promptly), at: key)
            }
        }
        rows[key]?.write = nil
    }

    private func store(_ heard: Value?, at key: Key, by message: TableMessage?) {
        let oldValue = rows[key]?.stored
        let expiry = message?.content.expiry.map(Seconds.init)
        let rest = heard.map { min(lifetime(of: $0, at: key) ?? .infinity, expiry ?? .infinity) } ?? 0
        let value = rest > 0 ? heard : nil
        change(key) { row in
            row.stored = value
            row.end = now + rest
            row.isRetained = message?.content.isRetained ?? true
            row.heard = tables.messageCount
        }
        ends.set(key, at: value != nil && rest.isFinite ? now + rest : nil)
        if let lease = Kind.lease {
            let isRenewed = value.map(Kind.isRenewed) ?? false
            renewals.set(key, at: isRenewed ? now + (expiry ?? lease) - lease * (1 - Self.renewal) : nil)
        } else if value != oldValue {
            if value == nil { doubts.erased.insert(key, at: now) }
            tables.noteChange()
        }
        if value == nil, heard != nil { deleteFromBroker(key) }
        let change = Change(key: key, value: value, oldValue: oldValue, message: message)
        if value != oldValue || message?.writer == .person { for observer in observers { observer(change) } }
    }

    // MARK: Upkeep

    private var now: Seconds { tables.hub.scheduler.now }

    private func lifetime(of value: Value, at key: Key) -> Seconds? {
        Kind.lifetime(of: value, at: key, under: tables.hub.rules, now: tables.hub.scheduler.wall)
    }

    private func expire(_ key: Key) {
        store(nil, at: key, by: nil)
        guard tables.isLeading, Kind.lease == nil else { return deleteFromBroker(key) }
        // Somebody may have written it afresh while messages were being dropped.
        tables.hub.backend.confirm(.record(Kind.topic(of: key))) { [self] in deleteFromBroker(key) }
    }

    /// Mosquitto keeps an expired message in memory until somebody subscribes to it.
    private func deleteFromBroker(_ key: Key) { if rows[key] == nil { restate(key) } }

    private func checkRoom(for key: Key) throws(Refusal) {
        guard rows[key] == nil, let limit = Kind.limit(for: key, under: tables.hub.rules) else { return }
        guard rows.count < limit.count else { throw limit.refusal }
        let most = tables.hub.rules.limits.topicsPerUser
        guard let user = Kind.user(of: key), byUser[user] >= most else { return }
        throw .unavailable("this user has \(most) records of this kind already (limits.topics_per_user)")
    }

    /// Every change to a row goes through here, which keeps the indexes in step, and removes a row that holds nothing.
    private func change(_ key: Key, _ body: (inout Row) -> Void) {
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
        if let room = Kind.room(of: key) {
            if isKept { byRoom.insert(key, under: room) } else { byRoom.remove(key, from: room) }
        }
        if let user = Kind.user(of: key) {
            if isKept { byUser.add(user) } else { byUser.remove(user) }
        }
    }
}

extension RetainedTable: AnyTable {
    var filter: String { Kind.filter }

    func hear(_ message: TableMessage) throws(Refusal) {
        let key = try Kind.key(of: message.content.topic)
        var value: Value?
        do { value = try Kind.value(in: message.content.payload, at: key, limits: tables.hub.rules.appLimits) } catch {
            // It has taken the place of the truth, and would mislead whoever loads the room next.
            if message.content.isRetained, rows[key]?.stored != nil {
                rows[key]?.heard = tables.messageCount
                restate(key)
            }
            throw error
        }
        if var read = value {
            Kind.readProperty(of: message.content, into: &read)
            value = read
        }
        try hear(value, at: key, in: message)
        if message.writer == .person { try Kind.review(value, in: message.content, now: tables.hub.scheduler.wall) }
    }

    func tick() {
        doubts.forgetOld(at: now)
        tables.upkeep.drain(next: { [self] in ends.popExpired(at: now) }, expire)
        tables.upkeep.drain { [self] in
            guard let key = reviews.popExpired(at: now) else { return false }
            tables.sending.forEach([key], reviewWrite)
            return true
        }
        guard tables.isLeading else { return }
        tables.upkeep.drain(next: { [self] in renewals.popExpired(at: now) }, { [self] in restate($0) })
    }

    func followRules() {
        tables.upkeep.forEach(walkKeys()) { [self] key in
            guard let row = rows[key], let value = row.stored, let rest = lifetime(of: value, at: key) else { return }
            // The broker keeps it no longer than it was told to.
            ends.set(key, at: min(now + rest, row.end))
        }
    }

    func leadTaken() {
        tables.upkeep.forEach(written) { [self] key in
            guard let row = rows[key], let lost = row.write else { return }
            lost.takeAsLost()
            // Whatever was published along with this change may have been lost too.
            if let stored = row.stored, case let value = Kind.restoring(lost.value, over: stored, at: key),
                value != lost.value
            {
                write(PendingWrite(value, pace: .promptly), at: key)
            }
            sendInTurn(key)
        }
    }

    func sendAll() { written.forEach(send) }

    func leadGivenUp() {
        for key in written {
            guard let write = rows[key]?.write, !write.isRestoring, Kind.recordsProgress || write.pace == .always else {
                continue
            }
            change(key) { $0.write = nil }
        }
    }

    func loadStarted() { doubts.loadStarted() }

    func endDoubt(hasLostState: Bool, then finish: @escaping () -> Void) {
        let disputes = doubts.disputed
        doubts.disputed = [:]
        guard hasLostState, Kind.lease == nil else {
            for dispute in disputes.values { tables.hear(dispute.message) }
            finish()
            return
        }
        let start = tables.loadStart
        let mark = tables.historyBeforeLoss.mark
        let others = walkKeys().lazy.filter { disputes[$0] == nil }
        var keys = [AnySequence(disputes.keys), AnySequence(others)].joined().makeIterator()
        tables.upkeep.drain { [self] in
            guard let key = keys.next() else {
                finish()
                return false
            }
            let row = rows[key]
            guard row?.heard ?? 0 <= start else { return true }
            if let saved = disputes[key]?.value {
                restore(Kind.restoring(row?.value, over: saved, at: key), at: key, marked: mark)
            } else if let row, row.stored != nil, row.isRetained {
                restore(row.value, at: key, marked: mark)
            }
            return true
        }
    }

    func loadProvedWhole() { if Kind.recordsProgress { removeAbsent(hadGap: false) } }

    func removeAbsent(hadGap: Bool) {
        let start = tables.loadStart
        tables.upkeep.forEach(walkKeys()) { [self] key in
            guard let row = rows[key], row.stored != nil, row.heard <= start, row.isRetained || hadGap,
                row.write?.isRestoring != true
            else { return }
            store(nil, at: key, by: nil)
        }
    }

    func forget(_ scope: Scope) {
        let hub = tables.hub
        let isUnheard = { (room: RoomName?) in !hub.backend.hears(room.map { .place(.room($0)) } ?? .everything) }
        switch scope {
        case .place(.room(let room)): if isUnheard(room) { forget(byRoom[room]) { _ in true } }
        case .place(.door), .subscriberCounts: break
        case .everything:
            let heardRooms = Set(byRoom.keys.filter { !isUnheard($0) })
            forget(walkKeys()) { Kind.room(of: $0).map(heardRooms.contains) != true }
        }
    }

    /// A copy that is not kept in step is worse than none. One that has been heard again meanwhile is in step.
    private func forget(_ keys: some Sequence<Key>, where isUnheard: @escaping (Key) -> Bool) {
        let lastMessage = tables.messageCount
        tables.upkeep.forEach(keys) { [self] key in
            guard let row = rows[key], row.heard <= lastMessage, isUnheard(key) else { return }
            change(key) { $0 = Row() }
            ends.cancel(key)
            renewals.cancel(key)
            let change = Change(key: key, value: nil, oldValue: row.stored, message: nil)
            if row.stored != nil { for observer in observers { observer(change) } }
        }
    }
}

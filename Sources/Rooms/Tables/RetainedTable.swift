import Containers
import MQTT
import Signals
import Time

/// The records of one kind that the broker retains, and the changes that this gateway wants to make to them.
///
/// Any gateway may `set` a record, and only the leader sends that. Another holds the change until it hears that the record
/// has been written, so that it can make good what a leader dies without writing. What the broker has lost is restored by
/// any gateway that remembers it.
///
/// This type hears and expires the records. `TableWriter` sends the changes, and `TableConflicts` doubts the broker.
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

        /// By how many the table's records have grown.
        var growth: Int { (value == nil ? 0 : 1) - (oldValue == nil ? 0 : 1) }

        /// It is not the echo of what a task of this gateway has set.
        package var isForeign: Bool { message?.writer != .thisRun || message?.isRestoring == true }
    }

    /// The part of a lease after which it is renewed.
    private static var renewal: Double { 0.7 }
    /// How long an eviction is remembered when the record's copy has yet to come from the broker, so that the copy does
    /// not bring it back.
    private static var evictionMemory: Seconds { 60 }
    private static var mostRowsAtOnce: Int { 4096 }

    /// Is told when the broker has something at a key that had to be refused.
    var onUnreadable: (Key) -> Void = { _ in }

    private unowned let tables: Tables
    private let rows: TableRows<Kind>
    private let writer: TableWriter<Kind>
    private let conflicts: TableConflicts<Kind>
    private var ends = Deadlines<Key>()
    private var renewals = Deadlines<Key>()
    private var observers: [(Change) -> Void] = []
    private let awaitingChange: Waiters<Key, Void>

    init(in tables: Tables) {
        self.tables = tables
        rows = TableRows()
        awaitingChange = Waiters(on: tables.hub.scheduler)
        writer = TableWriter(of: rows, in: tables)
        conflicts = TableConflicts(of: rows, writer: writer, in: tables)
        writer.onLapse = { [unowned self] key in
            announce(Change(key: key, value: self[key], oldValue: self[key], message: nil))
        }
    }

    private var now: Seconds { tables.hub.scheduler.now }

    // MARK: Reading

    /// Our write that has not come back, or else the broker's.
    package subscript(key: Key) -> Value? { rows[key]?.value }

    package var isEmpty: Bool { rows.isEmpty }

    /// For a walk over many turns. A key that comes may have no value by then.
    package func walkKeys() -> AnyIterator<Key> { rows.walkKeys() }

    package func keys(in room: RoomName) -> Set<Key> { rows.byPlace[.room(room)] }

    package func observe(_ observer: @escaping (Change) -> Void) { observers.append(observer) }

    /// When the value at a key expires.
    func end(of key: Key) -> Seconds? { rows[key].map { $0.write?.end ?? $0.end } }

    // MARK: Writing

    /// Nil deletes it. At a limit nothing is written, and the operator is told.
    package func set(_ value: Value?, for key: Key, pace: WritePace = .promptly) {
        guard value != self[key] || pace == .always && value != nil else { return }
        do { try checkRoom(for: key) } catch {
            return tables.warn(Refusal("not kept, because \(error)", cause: error.cause), about: Kind.topic(of: key))
        }
        writer.start(PendingWrite(value, pace: pace), at: key)
    }

    /// The same, at once. `done` is called when the broker has answered, and never if this gateway does not lead.
    package func setAtOnce(_ value: Value, for key: Key, then done: (() -> Void)?) {
        let write = PendingWrite(value, pace: .always)
        write.onAnswer = done
        writer.start(write, at: key)
    }

    /// Sends a change that is waiting for its turn.
    package func hurry(_ key: Key) { writer.send(key) }

    package func checkRoom(for key: Key) throws(Refusal) { try rows.checkRoom(for: key, under: tables.hub.rules) }

    package func hasRoom(for key: Key) -> Bool { (try? checkRoom(for: key)) != nil }

    package func deleteAll(in room: RoomName) { tables.upkeep.forEach(keys(in: room)) { [self] in set(nil, for: $0) } }

    /// For a person or a backend, whose change any gateway sends, and which counts only once it has come back.
    package func publish(_ value: Value?, for key: Key, _ delivery: Delivery) throws(Refusal) {
        let payload = value.map { Kind.payload(of: $0, at: key) } ?? []
        let message = Publication(Kind.topic(of: key), payload, retained: true)
        try tables.hub.backend.publish(.plain(message), in: Kind.place(of: key), delivery)
    }

    /// The same, in a room that has loaded. It answers once this gateway has heard the change back, so that the backend's
    /// next request finds it.
    package func publish(_ value: Value?, for key: Key, thenHeard answer: @escaping (Result<Void, Refusal>) -> Void)
        throws(Refusal)
    {
        try publish(
            value, for: key,
            .confirmed { [self] result in
                guard case .success = result, self[key] != value else { return answer(result) }
                awaitingChange.add(for: key, atMost: 1) { _ in answer(result) }
            })
    }

    /// For a deletion that must say more than an empty payload can.
    package func delete(_ key: Key, saying property: UserProperty) {
        guard self[key] != nil else { return }
        let deletion = PendingWrite<Value>(nil, pace: .always)
        deletion.property = property
        writer.start(deletion, at: key)
    }

    /// For a record with a lease that lasts only while it is used. It is renewed early, since its next use may be far off.
    package func renewIfOld(_ key: Key) {
        guard let lease = Kind.retention.lease, let row = rows[key], row.write == nil else { return }
        if row.end < now + lease * Self.renewal { writer.republish(key) }
    }

    /// For a record that an event leaves behind on every gateway. Its life starts again, even if it says the same.
    func anticipate(_ value: Value, for key: Key, writtenBy author: Anticipation.Author) {
        let hasCome = author == .sender && self[key] == value
        guard !hasCome else { return }
        let write = PendingWrite(value, pace: .promptly)
        // A sender writes each key once, so there is no earlier change to be mistaken for this one.
        let prevailsUntil = author == .leader ? now + Anticipation.copyDelay : now
        write.anticipation = Anticipation(author: author, prevailsUntil: prevailsUntil)
        write.end = now + tables.lifetime(of: value, at: key, as: Kind.self)
        writer.start(write, at: key)
    }

    /// For a record that every gateway drops to make room. The leader deletes it from the broker.
    func evict(_ key: Key) {
        let isCopyDue = rows[key]?.write?.value != nil
        guard isCopyDue || tables.isLeading else { return drop(key) }
        let deletion = PendingWrite<Value>(nil, pace: .promptly)
        deletion.end = now + Self.evictionMemory
        deletion.anticipation = Anticipation(author: .leader, prevailsUntil: isCopyDue ? deletion.end : now)
        writer.start(deletion, at: key)
        rows.change(key) { $0.stored = nil }
        ends.cancel(key)
    }

    /// Leaves the record to the broker, and tells no observer.
    func drop(_ key: Key) {
        rows.change(key) { $0 = .init() }
        ends.cancel(key)
        renewals.cancel(key)
    }

    // MARK: Hearing

    private func hear(_ value: Value?, at key: Key, in message: TableMessage) throws(Refusal) {
        if value != nil { try checkRoom(for: key) }
        guard conflicts.admit(value, at: key, in: message) else { return }
        guard let write = rows[key]?.write else { return store(value, at: key, by: message) }
        writer.settle(write, at: key, against: value, in: message)
        // Our own value may hold more than its payload says.
        let isEcho = message.writer == .thisRun && rows[key]?.write == nil && (value == nil) == (write.value == nil)
        store(isEcho && write.isSent ? write.value : value, at: key, by: message)
    }

    private func store(_ heard: Value?, at key: Key, by message: TableMessage?) {
        let oldValue = rows[key]?.stored
        let expiry = message?.content.expiry.map(Seconds.init)
        let rest = heard.map { min(tables.lifetime(of: $0, at: key, as: Kind.self), expiry ?? .infinity) } ?? 0
        let value = rest > 0 ? heard : nil
        rows.change(key) { row in
            row.stored = value
            row.end = now + rest
            row.isRetained = message?.content.isRetained ?? true
            row.heard = tables.messageCount
        }
        ends.set(key, at: value != nil && rest.isFinite ? now + rest : nil)
        switch Kind.retention {
        case .leased(let lease):
            let isRenewed = value.map(Kind.isRenewed) ?? false
            renewals.set(key, at: isRenewed ? now + (expiry ?? lease) - lease * (1 - Self.renewal) : nil)
        case .restored:
            guard value != oldValue else { break }
            if value == nil { conflicts.noteErasure(at: key) }
            tables.noteChange()
        }
        if value == nil, heard != nil { deleteFromBroker(key) }
        if value != oldValue || message?.writer == .person {
            announce(Change(key: key, value: value, oldValue: oldValue, message: message))
        }
    }

    /// A refused message has replaced our record on the broker, and would mislead whoever loads the room next. So the
    /// leader writes ours again, or deletes the message.
    private func heardRefused(at key: Key, by author: TableMessage.Writer) {
        onUnreadable(key)
        guard rows[key]?.stored != nil || Kind.deletesRefused && author == .person else { return }
        rows.noteHeard(key, inMessage: tables.messageCount)
        writer.republish(key)
    }

    private func announce(_ change: Change) {
        for observer in observers { observer(change) }
        if awaitingChange.count > 0 { awaitingChange.finish(change.key, with: ()) }
    }

    // MARK: Expiring and forgetting

    func followRules(in room: RoomName) { tables.upkeep.forEach(keys(in: room), shortenLife) }

    private func shortenLife(of key: Key) {
        guard let row = rows[key], let value = row.stored else { return }
        let rest = tables.lifetime(of: value, at: key, as: Kind.self)
        // The broker keeps it no longer than it was told to.
        if rest.isFinite { ends.set(key, at: min(now + rest, row.end)) }
    }

    private func expire(_ key: Key) {
        store(nil, at: key, by: nil)
        guard tables.isLeading, Kind.retention == .restored else { return deleteFromBroker(key) }
        // Somebody may have written it afresh while messages were being dropped.
        tables.hub.backend.confirm(.record(Kind.topic(of: key))) { [self] in deleteFromBroker(key) }
    }

    /// Mosquitto keeps an expired message in memory until somebody subscribes to it.
    private func deleteFromBroker(_ key: Key) { if rows[key] == nil { writer.republish(key) } }

    /// Drops rows that are no longer heard, because they would go stale. A row that is heard again during the walk is
    /// current, and stays.
    private func forget(_ keys: some Sequence<Key>, where isUnheard: @escaping (Key) -> Bool) {
        let lastMessage = tables.messageCount
        tables.upkeep.forEach(keys) { [self] key in
            guard let row = rows[key], row.heard <= lastMessage, isUnheard(key) else { return }
            drop(key)
            guard row.stored != nil || row.write?.anticipation != nil else { return }
            announce(Change(key: key, value: nil, oldValue: row.stored, message: nil))
        }
    }
}

extension RetainedTable: AnyTable {
    var filter: String { Kind.filter }

    func hear(_ message: TableMessage) throws(Refusal) {
        let content = message.content
        let key = try Kind.key(of: content.topic)
        var value: Value?
        do {
            value = try Kind.value(in: content.payload, at: key, under: tables.hub.rules)
            if message.writer == .person {
                try Kind.check(value, at: key, in: content, under: tables.hub.rules, now: tables.hub.scheduler.wall)
            }
        } catch {
            if content.isRetained { heardRefused(at: key, by: message.writer) }
            throw error
        }
        if var read = value {
            Kind.readProperty(of: content, into: &read)
            value = read
        }
        guard message.writer == .person else { return try hear(value, at: key, in: message) }

        try hear(value, at: key, in: message)
        if let warning = Kind.warning(
            about: value, at: key, in: content, under: tables.hub.rules, now: tables.hub.scheduler.wall)
        {
            tables.warn(Refusal(warning), about: content.topic)
        }
    }

    func tick() {
        awaitingChange.tick()
        conflicts.tick()
        tables.upkeep.drain(next: { [self] in ends.popExpired(at: now) }, expire)
        writer.tick()
        guard tables.isLeading else { return }
        tables.upkeep.drain(next: { [self] in renewals.popExpired(at: now) }, writer.republish)
    }

    func followRules() { tables.upkeep.forEach(walkKeys(), shortenLife) }

    func leadTaken() { writer.leadTaken() }

    func sendAll() { writer.sendAll() }

    func leadGivenUp() { writer.leadGivenUp() }

    func loadStarted() { conflicts.loadStarted() }

    func endDoubt(hasLostState: Bool, then finish: @escaping () -> Void) {
        if hasLostState, Kind.retention == .restored { return conflicts.restoreAll(then: finish) }
        for message in conflicts.takeDisputedMessages() { tables.hear(message) }
        finish()
    }

    func loadProvedWhole(othersHaveLed: Bool) {
        guard othersHaveLed || Kind.recordsProgress else { return }
        // The lead may be taken in this very turn.
        guard rows.count > Self.mostRowsAtOnce else {
            for key in walkKeys() { removeIfAbsent(key, since: tables.loadStart, hadGap: false) }
            return
        }
        removeAbsent(hadGap: false)
    }

    func removeAbsent(hadGap: Bool) {
        tables.upkeep.forEach(walkKeys()) { [self, start = tables.loadStart] in
            removeIfAbsent($0, since: start, hadGap: hadGap)
        }
    }

    private func removeIfAbsent(_ key: Key, since start: Int, hadGap: Bool) {
        guard let row = rows[key], row.stored != nil, row.heard <= start, row.isRetained || hadGap,
            row.write?.isRestoring != true
        else { return }
        store(nil, at: key, by: nil)
    }

    func forget(_ scope: Scope) {
        let backend = tables.hub.backend
        switch scope {
        case .place(let place):
            let keys = rows.byPlace[place]
            if !keys.isEmpty, !backend.hears(scope) { forget(keys) { _ in true } }
        case .subscriberCounts: break
        case .everything:
            guard !Kind.isHeardByAll else { return }
            let heardPlaces = Set(rows.byPlace.keys.filter { backend.hears(.place($0)) })
            forget(walkKeys()) { Kind.place(of: $0).map(heardPlaces.contains) != true }
        }
    }
}

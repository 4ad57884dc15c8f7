import MQTT
import Signals
import Time

/// Sees one table's changes through to the broker: it holds, merges, paces and sends them again until they come back.
final class TableWriter<Kind: RecordKind> {
    typealias Key = Kind.Key
    typealias Value = Kind.Value
    typealias Write = PendingWrite<Value>

    /// A change that is not back by then has been lost, or its leader has died.
    private static var patience: Seconds { 30 }

    /// Told of an anticipated change that has ended without its copy.
    var onLapse: (Key) -> Void = { _ in }
    private unowned let tables: Tables
    private let rows: TableRows<Kind>

    init(of rows: TableRows<Kind>, in tables: Tables) {
        self.rows = rows
        self.tables = tables
    }

    private var now: Seconds { tables.hub.scheduler.now }

    // MARK: Starting a write

    func start(_ write: Write, at key: Key) {
        write.follow(rows[key]?.write)
        rows.change(key) { $0.write = write }
        review(write, at: key, by: now + Self.patience)
        dispatch(write, at: key)
    }

    /// Has the leader write what we hold, or the lack of it, over whatever the broker has.
    func republish(_ key: Key) { start(write(of: rows[key]?.value, keepingEndAt: key), at: key) }

    /// Puts back what the broker has lost, whether or not this gateway leads. With a mark, a gateway that remembers more
    /// can tell that it is out of date.
    func restore(_ value: Value?, at key: Key, marked mark: WriteHistory.Mark?) {
        let write = write(of: value, keepingEndAt: key)
        write.isRestoring = true
        write.property = mark.map { UserProperty(name: WriteHistory.Mark.property, value: $0.text) }
        start(write, at: key)
    }

    /// A record that is only written again expires when it would have.
    private func write(of value: Value?, keepingEndAt key: Key) -> Write {
        let write = Write(value, pace: .promptly)
        guard let row = rows[key], value != nil else { return write }
        if row.stored == value {
            write.end = row.end
        } else if let earlier = row.write, earlier.value == value {
            write.end = earlier.end
        }
        return write
    }

    // MARK: Sending

    /// It does nothing if the write has been sent, or is not this gateway's to send.
    func send(_ key: Key) {
        guard let write = rows[key]?.write, !write.isSent, maySend(write) else { return }
        write.isSent = true
        write.unechoed += 1
        write.lastSending = now
        review(write, at: key, by: now + Self.patience)
        var message = Publication.deletion(of: Kind.topic(of: key))
        if let value = write.value {
            message.payload = Kind.payload(of: value, at: key)
            if let property = Kind.property(of: value) { message.properties.append(property) }
            let rest = Kind.retention.lease ?? min(tables.lifetime(of: value, at: key, as: Kind.self), write.end - now)
            if rest.isFinite { message.expiry = Int(max(rest, 1).rounded(.up)) }
        }
        if let property = write.property { message.properties.append(property) }
        tables.send(message, in: Kind.keepsOrderWithCursor ? nil : Kind.place(of: key), then: write.onAnswer.take())
    }

    func sendAll() { rows.written.forEach(send) }

    private func maySend(_ write: Write) -> Bool { tables.isLeading || write.isRestoring }

    private func dispatch(_ write: Write, at key: Key) {
        guard maySend(write), write.anticipation?.author != .sender else { return }
        guard write.anticipation == nil else { return sendAfterEcho(write, at: key) }
        switch write.pace {
        case .always: send(key)
        case .promptly: sendInTurn(key)
        case .eachTick: review(write, at: key, by: now)
        }
    }

    private func sendAfterEcho(_ write: Write, at key: Key) {
        if write.unechoed > 0 {
            review(write, at: key, by: write.lastSending + Anticipation.copyDelay)
        } else if tables.hub.backpressure.hasRoom {
            send(key)
        } else {
            sendInTurn(key)
        }
    }

    private func sendInTurn(_ key: Key) {
        guard let write = rows[key]?.write, !write.isQueued else { return }
        write.isQueued = true
        tables.sending.later { [self] in
            rows[key]?.write?.isQueued = false
            send(key)
        }
    }

    // MARK: Hearing it back

    /// Decides what becomes of our write, now that a message about its key has come.
    func settle(_ write: Write, at key: Key, against value: Value?, in message: TableMessage) {
        if message.writer == .thisRun { write.unechoed = max(write.unechoed - 1, 0) }
        if let anticipation = write.anticipation {
            return settle(write, anticipation, at: key, against: value, in: message)
        }
        switch message.writer {
        case .thisRun: if write.isSent, write.unechoed == 0 { end(at: key) }
        case .unknown: if value != rows[key]?.stored || value == write.value && write.isSent { end(at: key) }
        case .person, .anotherRun: giveUp(write, at: key, for: value)
        }
    }

    private func settle(
        _ write: Write, _ anticipation: Anticipation, at key: Key, against value: Value?, in message: TableMessage
    ) {
        if value == write.value {
            if write.unechoed == 0 { end(at: key) }
            return
        }
        let isOfEarlierChange =
            switch message.writer {
            case .thisRun: anticipation.author == .leader
            case .anotherRun: now < anticipation.prevailsUntil
            case .unknown: now < anticipation.prevailsUntil || value == rows[key]?.stored
            case .person: now < anticipation.prevailsUntil && value != nil
            }
        guard isOfEarlierChange else { return giveUp(write, at: key, for: value) }
        guard write.unechoed == 0 else { return }
        write.takeAsLost()
        dispatch(write, at: key)
    }

    private func giveUp(_ write: Write, at key: Key, for value: Value?) {
        guard write.unechoed > 0, tables.isLeading else { return end(at: key) }
        // Ours is on its way and will land on top of theirs, which is the later decision.
        start(Write(value, pace: .promptly), at: key)
    }

    private func end(at key: Key) { rows.change(key) { $0.write = nil } }

    // MARK: Writes that have not come back

    func tick() {
        tables.upkeep.drain { [self] in
            guard let key = rows.reviews.popExpired(at: now) else { return false }
            tables.sending.forEach([key], reviewWrite)
            return true
        }
    }

    private func review(_ write: Write, at key: Key, by time: Seconds) {
        rows.reviews.set(key, at: write.anticipation == nil ? time : min(time, write.end))
    }

    private func reviewWrite(at key: Key) {
        guard let write = rows[key]?.write else { return }
        if write.anticipation != nil, now >= write.end {
            end(at: key)
            onLapse(key)
        } else if maySend(write) {
            write.takeAsLost()
            send(key)
        } else if tables.isFollowing, write.anticipation == nil {
            end(at: key)
        } else {
            review(write, at: key, by: now + Self.patience)
        }
    }

    func leadTaken() {
        tables.upkeep.forEach(rows.written) { [self] key in
            guard let row = rows[key], let lost = row.write else { return }
            lost.takeAsLost()
            // Whatever was published along with this change may have been lost too.
            if let stored = row.stored, case let value = Kind.merging(lost.value, withOutdated: stored, at: key),
                value != lost.value
            {
                start(Write(value, pace: .promptly), at: key)
            }
            sendInTurn(key)
        }
    }

    func leadGivenUp() {
        for key in rows.written {
            guard let write = rows[key]?.write, !write.isRestoring else { continue }
            if Kind.recordsProgress || write.pace == .always { end(at: key) }
        }
    }
}

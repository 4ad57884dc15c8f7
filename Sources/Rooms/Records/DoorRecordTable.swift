import Signals
import Text
import Time

/// Keeps the rooms' copies of one kind of retained record in step with the broker, and within their limits.
package final class DoorRecordTable {
    /// How long the broker's copy of a record may take to come.
    static let copyDelay: Seconds = 2
    /// How long an evicted record's copy is still looked out for.
    private static let evictionMemory: Seconds = 60

    package var onEviction: () -> Void = {}
    package private(set) var bytes = 0

    let door: DoorID
    unowned let hub: Hub
    private(set) var kind: DoorRecordKind
    /// Set while this gateway leads.
    weak var writer: RecordWriter?
    private(set) var oldestFirst: [StoredRecord] = []
    private var limits: RecordLimits
    private var expiries = Deadlines<StoredRecord>()
    /// Evicted before the broker's copy came, which must not then be taken for a new record.
    private var evictedEarly = Deadlines<RecordKey>()
    private let slicedWork: SlicedWork
    private var arrivals = 0
    /// The broker has records that other settings could make use of.
    private var hasLeftAnyOut = false

    init?(_ kind: DoorRecordKind, of door: DoorID, hub: Hub) {
        guard let limits = kind.limits else { return nil }
        self.kind = kind
        self.limits = limits
        self.door = door
        self.hub = hub
        slicedWork = SlicedWork(.control, on: hub.scheduler)
    }

    package var count: Int { oldestFirst.count }

    func stored(at key: RecordKey) -> StoredRecord? { place(of: key).flatMap { hub.rooms[$0]?.records[key] } }

    func keepRecord(leftBy event: RoomEvent, in place: Place, namedFor named: Signal.Kind?) {
        guard event.door == nil || event.door == door, let record = kind.leftBy?(event, place),
            hub.backend.hears(.address(record.address)),
            event.passing(hub.rules.policy(of: door, in: place).receive, namedFor: named) != nil,
            let (home, time) = try? hub.rules.route(record)
        else { return }
        let stored = newRecord(record, in: home, madeAt: time)
        stored.awaitedSince = hub.scheduler.now
        evictedEarly.cancel(stored.key)
        replace(hub.rooms[home]?.records[stored.key], with: stored)
        writer?.write(stored.key)
    }

    func heard(_ record: DoorRecord, in place: Place, madeAt time: Timestamp?) {
        let fresh = newRecord(record, in: place, madeAt: time)
        let held = hub.rooms[place]?.records[fresh.key]
        writer?.copyArrived(of: fresh.key)
        guard !record.payload.isEmpty else {
            evictedEarly.cancel(fresh.key)
            held.map(remove)
            return
        }
        if evictedEarly.contains(fresh.key) {
            writer?.delete(fresh)
        } else if let held, held.payload == fresh.payload {
            held.awaitedSince = nil
            held.expiry = fresh.expiry
            scheduleExpiry(of: held)
        } else if let since = held?.awaitedSince, hub.scheduler.now < since + Self.copyDelay {
            // It is the copy of an earlier event than the one that is held.
            writer?.write(fresh.key)
        } else {
            replace(held, with: fresh)
        }
    }

    func leftOneOut() { hasLeftAnyOut = true }

    /// A copy that is not kept in step is worse than none.
    func forgetUnlessHeard(_ record: StoredRecord) {
        guard hub.rooms[record.place]?.records[record.key] === record else { return }
        if !hub.backend.hears(.address(record.key.address)) { remove(record) }
    }

    func forgetAllUnheard() { slicedWork.forEach(oldestFirst.reversed(), forgetUnlessHeard) }

    func removeExpired(at now: Seconds) {
        slicedWork.drain(next: { [self] in expiries.popExpired(at: now) }, remove)
        _ = evictedEarly.takeExpired(at: now)
    }

    /// After a reload, a record may belong to another room, be over a limit, or be wanted after all.
    func followRules() {
        guard let fresh = hub.rules[door]?.recordKinds.first(where: { $0.folder == kind.folder }) else { return }
        kind = fresh
        limits = fresh.limits ?? limits
        if hasLeftAnyOut { hub.backend.replayRecords(of: door, in: kind.folder) }
        hasLeftAnyOut = false
        // From the end, where removing is cheap, and where a limit that ignores the newest bites.
        slicedWork.forEach(oldestFirst.reversed(), review)
    }

    private func review(_ record: StoredRecord) {
        guard let room = hub.rooms[record.place], room.records[record.key] === record else { return }
        let now = hub.scheduler.now
        if record.expiry > now + limits.lifetime {
            record.expiry = now + limits.lifetime
            scheduleExpiry(of: record)
        }
        let home = place(of: record.key)
        let isSurplus = limits.overflow == .ignoreNewest && count > limits.count
        guard home == record.place, !isSurplus, record.current(at: now).map(kind.isWanted) == true else {
            remove(record)
            guard let home, hub.rooms[home]?.records[record.key] == nil else { return leftOneOut() }
            record.place = home
            return replace(nil, with: record)
        }
        evictExcess(around: record, in: room)
    }

    private func place(of key: RecordKey) -> Place? { try? hub.rules[door]?.rules.place(of: key.address) }

    private func newRecord(_ record: DoorRecord, in place: Place, madeAt time: Timestamp?) -> StoredRecord {
        let moment = hub.scheduler.moment
        let timeLeft = min(record.lifetime.map(Seconds.init) ?? .infinity, limits.lifetime)
        // A replay comes in any order, and what is left of an undated record's life tells its age.
        let timeGone = timeLeft.isFinite && limits.lifetime.isFinite ? limits.lifetime - timeLeft : 0
        let made = time ?? Timestamp(seconds: moment.wall.seconds - timeGone) ?? moment.wall
        let name = ExactText(time == nil ? "" : record.path.last ?? "")
        arrivals += 1
        return StoredRecord(record, in: place, age: (made, name, arrivals), expiry: moment.now + timeLeft)
    }

    private func replace(_ held: StoredRecord?, with record: StoredRecord) {
        if let held { remove(held) }
        let hasRoom = limits.overflow == .evictOldest || count < limits.count
        guard hasRoom, record.current(at: hub.scheduler.now).map(kind.isWanted) == true else { return leftOneOut() }
        let room = hub.room(at: record.place)
        room.records.add(record)
        oldestFirst.insert(record, at: rank(of: record))
        bytes += cost(of: record)
        scheduleExpiry(of: record)
        evictExcess(around: record, in: room)
    }

    private func evictExcess(around record: StoredRecord, in room: Room) {
        while let oldest = room.records.excess(in: record.key.folder, over: limits) { evict(oldest) }
        while count > limits.count || bytes > limits.bytes, let oldest = oldestFirst.first { evict(oldest) }
    }

    private func evict(_ record: StoredRecord) {
        remove(record)
        if record.awaitedSince != nil { evictedEarly.set(record.key, at: hub.scheduler.now + Self.evictionMemory) }
        writer?.delete(record)
        onEviction()
    }

    private func remove(_ record: StoredRecord) {
        oldestFirst.remove(at: rank(of: record))
        bytes -= cost(of: record)
        expiries.cancel(record)
        guard let room = hub.rooms[record.place] else { return }
        room.records.remove(record)
        hub.forgetIfUnused(room)
    }

    private func scheduleExpiry(of record: StoredRecord) {
        expiries.set(record, at: record.expiry.isFinite ? record.expiry : nil)
    }

    private func cost(of record: StoredRecord) -> Int { max(record.size, limits.leastBytes) }

    /// How many records are older.
    private func rank(of record: StoredRecord) -> Int {
        var range = oldestFirst.indices
        while !range.isEmpty {
            let middle = (range.lowerBound + range.upperBound) / 2
            range = oldestFirst[middle].age < record.age ? middle + 1..<range.upperBound : range.lowerBound..<middle
        }
        return range.lowerBound
    }
}

import Containers
import Signals
import Text
import Time

/// Files one kind of a door's records under their rooms and by their age, and evicts what is over the kind's limits.
///
/// It follows the hub's table of `DoorRecordRow`, which writes, expires and restores them.
package final class DoorRecordIndex {
    package var onEviction: () -> Void = {}
    package private(set) var bytes = 0

    let door: DoorID
    private(set) var kind: DoorRecordKind
    private unowned let hub: Hub
    private var limits: RecordLimits
    private var byKey = ShardedDictionary<RecordKey, StoredRecord>()
    private var oldestFirst: [StoredRecord] = []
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

    private var table: RetainedTable<DoorRecordRow> { hub.doorRecords }

    func keepRecord(leftBy event: RoomEvent, in place: Place, namedFor named: Signal.Kind?) {
        guard event.door == nil || event.door == door, let record = kind.leftBy?(event, place),
            hub.backend.hears(.address(record.address)),
            event.passing(hub.rules.policy(of: door, in: place).receive, namedFor: named) != nil,
            let (home, time) = try? hub.rules.route(record)
        else { return }
        let key = RecordKey(address: record.address, path: record.path)
        table.anticipate(record.payload, for: key, writtenBy: kind.isWrittenByLeader ? .leader : .sender)
        add(newRecord(record, in: home, madeAt: time, until: table.end(of: key) ?? .infinity))
    }

    /// Makes the rooms agree with the table at one key.
    func follow(_ key: RecordKey) {
        let held = byKey[key]
        guard let payload = table[key], let end = table.end(of: key) else {
            if let held { remove(held) }
            return
        }
        if let held, held.payload == payload {
            held.expiry = end
            return
        }
        let record = DoorRecord(address: key.address, path: key.path.map(\.text), payload: payload)
        guard let (place, time) = try? hub.rules.route(record) else { return leaveOut(key) }
        add(newRecord(record, in: place, madeAt: time, until: end))
    }

    func deleteAll(in room: Room, where isUnwanted: @escaping (StoredRecord) -> Bool) {
        slicedWork.forEach(room.records.all) { [self] record in
            guard byKey[record.key] === record, isUnwanted(record) else { return }
            remove(record)
            table.evict(record.key)
        }
    }

    func noteRefusal() { hasLeftAnyOut = true }

    /// After a reload, a record may belong to another room, be over a limit, or be wanted after all.
    func followRules() {
        guard let fresh = hub.rules[door]?.recordKinds.first(where: { $0.folder == kind.folder }) else { return }
        kind = fresh
        limits = fresh.limits ?? limits
        if hasLeftAnyOut { hub.backend.replayRecords(of: door, in: kind.folder) }
        hasLeftAnyOut = false
        // It starts with the newest, because removing from the end of the array is cheap, and an `ignoreNewest` limit
        // must drop those first.
        slicedWork.forEach(oldestFirst.reversed(), review)
    }

    private func review(_ record: StoredRecord) {
        guard byKey[record.key] === record, let room = hub.rooms[record.place] else { return }
        record.expiry = min(record.expiry, hub.scheduler.now + limits.lifetime)
        let isSurplus = limits.overflow == .ignoreNewest && count > limits.count
        guard let home = try? hub.rules[door]?.rules.place(of: record.key.address), !isSurplus, isWanted(record) else {
            return leaveOut(record.key)
        }
        guard home != record.place else { return evictExcess(around: record, in: room) }
        remove(record)
        record.place = home
        add(record)
    }

    private func newRecord(_ record: DoorRecord, in place: Place, madeAt time: Timestamp?, until end: Seconds)
        -> StoredRecord
    {
        let moment = hub.scheduler.moment
        // A replay comes in any order, and what is left of an undated record's life tells its age.
        let timeGone = end.isFinite && limits.lifetime.isFinite ? (moment.now + limits.lifetime - end).rounded() : 0
        let made = time ?? Timestamp(seconds: moment.wall.seconds - timeGone) ?? moment.wall
        let name = ExactText(time == nil ? "" : record.path.last ?? "")
        arrivals += 1
        return StoredRecord(record, in: place, age: (made, name, arrivals), expiry: end)
    }

    private func isWanted(_ record: StoredRecord) -> Bool { kind.isWanted(record.content) }

    /// It takes the place of any other with its key.
    private func add(_ record: StoredRecord) {
        if let held = byKey[record.key] { remove(held) }
        let hasRoom = limits.overflow == .evictOldest || count < limits.count
        guard hasRoom, isWanted(record) else { return leaveOut(record.key) }
        let room = hub.room(at: record.place)
        room.records.add(record)
        byKey[record.key] = record
        oldestFirst.insert(record, at: rank(of: record))
        bytes += cost(of: record)
        evictExcess(around: record, in: room)
    }

    private func leaveOut(_ key: RecordKey) {
        if let held = byKey[key] { remove(held) }
        table.drop(key)
        hasLeftAnyOut = true
    }

    private func evictExcess(around record: StoredRecord, in room: Room) {
        while let oldest = room.records.excess(in: record.key.folder, over: limits) { evict(oldest) }
        while count > limits.count || bytes > limits.bytes, let oldest = oldestFirst.first { evict(oldest) }
    }

    private func evict(_ record: StoredRecord) {
        remove(record)
        table.evict(record.key)
        onEviction()
    }

    private func remove(_ record: StoredRecord) {
        byKey[record.key] = nil
        oldestFirst.remove(at: rank(of: record))
        bytes -= cost(of: record)
        guard let room = hub.rooms[record.place] else { return }
        room.records.remove(record)
        hub.forgetIfUnused(room)
    }

    private func cost(of record: StoredRecord) -> Int { max(record.size, limits.leastBytes) }

    /// How many records are older.
    private func rank(of record: StoredRecord) -> Int { oldestFirst.partitionPoint { $0.age < record.age } }
}

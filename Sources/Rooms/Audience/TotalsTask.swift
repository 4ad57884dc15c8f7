import Signals
import Time

/// Counts every like and reaction, and adds them to the retained totals once a second.
final class TotalsTask: LeaderTask, RoomObserver {
    private struct Count {
        var tally = Tally()
        var last: MessageNumber?
    }

    private unowned let hub: Hub
    private let slicedWork: SlicedWork
    /// What is not in the table yet.
    private var unwritten: [RoomName: Count] = [:]
    /// Rooms for which the table has no totals, and whether the broker has been found to have none either.
    private var newRooms: [RoomName: Bool] = [:]
    /// These rooms' counts are written before each checkpoint, because a backlog may hold far more than the one second
    /// of likes that a crash is allowed to cost.
    private var roomsWithBacklog: Set<RoomName> = []
    private var nextWriting: Seconds

    private init(_ hub: Hub) {
        self.hub = hub
        slicedWork = SlicedWork(.fleets, on: hub.scheduler)
        nextWriting = hub.scheduler.now + 1
    }

    static func install(in hub: Hub) {
        weak var current: TotalsTask?
        hub.totals.observe { current?.heard($0) }
        hub.feed.beforeEachCheckpoint { current?.writeBacklog() }
        hub.whileLeading { [unowned hub] in
            let task = TotalsTask(hub)
            current = task
            return task
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        if case .task(.roomEnded) = event, let room = place.room { return writeForLastTime(room) }
        guard let room = place.room, let cheer = event.cheer, case let rules = hub.rules.audience(of: room),
            rules.keepsTotals, hasSpace(for: room)
        else { return }
        let origin = hub.feed.origin
        if let number = origin?.number, hub.totals[room]?.counted?.includes(number) == true { return }
        unwritten[room, default: Count()].tally.count(cheer, listed: rules.allowed)
        if let number = origin?.number { unwritten[room]?.last = number }
        if origin?.since != nil { roomsWithBacklog.insert(room) }
        _ = knowsTotals(of: room)
    }

    func tick() {
        guard hub.scheduler.now >= nextWriting, slicedWork.isEmpty else { return }
        nextWriting = hub.scheduler.now + 0.9
        slicedWork.forEach(Array(unwritten.keys), write)
    }

    func stop(because reason: LeaderTaskEnd) {
        slicedWork.cancelAll()
        // There is no time to ask the broker whether it has totals for these rooms, so we assume that it has none.
        // Waiting would lose the counts for certain.
        if reason == .shutdown, hub.backend.isRosterComplete { newRooms = newRooms.mapValues { _ in true } }
        Array(unwritten.keys).forEach(write)
        unwritten = [:]
    }

    /// There is space for one more than the table can take, so that the table says that it is full.
    private func hasSpace(for room: RoomName) -> Bool {
        unwritten.count <= hub.rules.limits.rooms || unwritten[room] != nil || hub.totals[room] != nil
            || hub.rules.isNamed(room)
    }

    /// Drops the unwritten count when someone else writes a room's totals. Either a person has reset them, or a leader
    /// that was slow to go has added likes that we may have counted too.
    private func heard(_ change: RetainedTable<TotalsRecord>.Change) {
        let writer = change.message?.writer
        if writer == .person || writer == .anotherRun { unwritten[change.key] = nil }
    }

    /// Whether it is safe to write the room's totals. If the table has none, the broker is asked first, because totals
    /// that a load left out would be overwritten by a count that starts from zero.
    private func knowsTotals(of room: RoomName) -> Bool {
        guard hub.totals[room] == nil else { return true }
        if newRooms[room] == nil {
            newRooms[room] = false
            hub.backend.confirm(.record(TotalsRecord.topic(of: room))) { [self] in
                if newRooms[room] != nil { newRooms[room] = true }
            }
        }
        return newRooms[room] == true
    }

    private func writeForLastTime(_ room: RoomName) {
        if newRooms[room] != nil { newRooms[room] = true }
        write(room)
        newRooms[room] = nil
    }

    private func writeBacklog() {
        for room in roomsWithBacklog {
            write(room)
            hub.totals.hurry(room)
        }
        if !roomsWithBacklog.isEmpty { roomsWithBacklog = [] }
    }

    private func write(_ room: RoomName) {
        guard let count = unwritten[room], knowsTotals(of: room) else { return }
        newRooms[room] = nil
        unwritten[room] = nil
        var totals = hub.totals[room] ?? Totals()
        totals.since = totals.since ?? hub.scheduler.wall
        totals.tally.add(count.tally)
        totals.counted = count.last ?? totals.counted
        hub.totals.set(totals, for: room)
    }
}

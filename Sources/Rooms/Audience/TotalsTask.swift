import Signals
import Time

/// Counts every like and reaction while this gateway leads, and adds them to the retained totals once a second.
final class TotalsTask: RoomObserver {
    private unowned let hub: Hub
    private let slicedWork: SlicedWork
    /// What is not in the table yet.
    private var unwritten: [RoomName: Tally] = [:]
    /// What was heard while nobody was known to lead, such as what waited for the broker to return. It is ours to add
    /// unless another gateway turns out to be counting.
    private var unclaimed: [RoomName: Tally] = [:]
    /// Rooms for which the table has no totals, and whether the broker has been found to have none either.
    private var newRooms: [RoomName: Bool] = [:]
    /// From a handover until we first write. What the last leader writes meanwhile has none of our count in it.
    private var isHeir = false
    private var nextWriting: Seconds = 0

    private init(_ hub: Hub) {
        self.hub = hub
        slicedWork = SlicedWork(.fleets, on: hub.scheduler)
    }

    /// One serves all of a gateway's spells as the leader, since it also counts between them.
    static func install(in hub: Hub) {
        let task = TotalsTask(hub)
        hub.observeAll(task)
        hub.totals.observe(task.heard)
        hub.whileLeading { Spell(of: task) }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room, let cheer = event.cheer, case let rules = hub.rules.audience(of: room),
            rules.keepsTotals
        else { return }
        switch hub.standing {
        case .leading:
            count(cheer, in: room, listed: rules.allowed, into: &unwritten)
            if unwritten[room] != nil { _ = knowsTotals(of: room) }
        case .unready, .undecided: count(cheer, in: room, listed: rules.allowed, into: &unclaimed)
        case .following, .stopping: break
        }
    }

    func standingChanged(to standing: Standing) { if standing == .following { unclaimed = [:] } }

    fileprivate func start() {
        isHeir = hub.isHandingOver
        newRooms = [:]
        nextWriting = hub.scheduler.now + 1
    }

    func tick() {
        guard hub.scheduler.now >= nextWriting, slicedWork.isEmpty else { return }
        nextWriting = hub.scheduler.now + 0.9
        isHeir = false
        slicedWork.forEach(Array(unwritten.keys) + unclaimed.keys, write)
    }

    func stop(because reason: LeaderTaskEnd) {
        slicedWork.cancelAll()
        (Array(unwritten.keys) + unclaimed.keys).forEach(write)
        unwritten = [:]
    }

    /// There is room for one more than the table can take, so that the table says that it is full.
    private func count(_ cheer: Signal, in room: RoomName, listed: EmojiList?, into tallies: inout [RoomName: Tally]) {
        guard
            tallies.count <= hub.rules.limits.rooms || tallies[room] != nil || hub.totals[room] != nil
                || hub.rules.isNamed(room)
        else { return }
        tallies[room, default: Tally()].count(cheer, listed: listed)
    }

    private func heard(_ change: RetainedTable<TotalsRecord>.Change) {
        let writer = change.message?.writer
        // Another leader has written them while we were away.
        if writer == .unknown, change.oldValue != nil { unclaimed[change.key] = nil }
        guard writer == .person || writer == .anotherRun else { return }
        unclaimed[change.key] = nil
        // Of two leaders' counts, which may overlap, only one must be added.
        if writer == .person || !isHeir { unwritten[change.key] = nil }
    }

    /// Totals that a load has left out would be overwritten by a count from nothing.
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

    private func write(_ room: RoomName) {
        guard unwritten[room] != nil || unclaimed[room] != nil, knowsTotals(of: room) else { return }
        newRooms[room] = nil
        let counts = [unwritten.removeValue(forKey: room), unclaimed.removeValue(forKey: room)].compactMap(\.self)
        var totals = hub.totals[room] ?? Totals()
        totals.since = totals.since ?? hub.scheduler.wall
        for tally in counts { totals.tally.add(tally) }
        hub.totals.set(totals, for: room)
    }
}

/// One spell as the leader. It hears nothing, since the task is an observer already.
private final class Spell: LeaderTask {
    private let task: TotalsTask

    init(of task: TotalsTask) {
        self.task = task
        task.start()
    }

    func tick() { task.tick() }
    func stop(because reason: LeaderTaskEnd) { task.stop(because: reason) }
}

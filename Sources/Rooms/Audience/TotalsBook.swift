import Containers
import Signals
import Time

/// Who wrote a room's totals.
package enum TotalsWriter: Sendable {
    case thisRun
    /// Also whatever is replayed.
    case anotherRun
    /// Someone has set them, or started them again.
    case operatorNow
}

/// The totals of the rooms that this gateway hears. They outlast its connection, so that it can restore what a broker
/// has lost.
final class TotalsBook {
    /// Set while this gateway leads.
    weak var keeper: TotalsKeeper?
    private(set) var known = ShardedDictionary<RoomName, Totals>()

    func heard(_ totals: Totals, in room: RoomName, from writer: TotalsWriter) {
        let isNews = writer == .operatorNow || known[room].map(totals.isAhead) != false
        if writer != .thisRun { keeper?.heard(totals, in: room, from: writer, isNews: isNews) }
        if isNews { known[room] = totals }
    }

    func set(_ totals: Totals, in room: RoomName) { known[room] = totals }

    func forget(_ room: RoomName) { known[room] = nil }
}

/// The leader's count of every like and reaction, which it adds to the retained totals once a second.
final class TotalsKeeper: LeaderTask, RoomObserver {
    private unowned let hub: Hub
    private let chores: Chores
    /// What is not in the book yet.
    private var unwritten: [RoomName: Tally] = [:]
    /// Until then, what the last leader writes has none of our count in it.
    private var hasWritten = false
    private var nextWriting: Seconds

    init(_ hub: Hub) {
        self.hub = hub
        chores = Chores(.fleets, on: hub.scheduler)
        nextWriting = hub.scheduler.now + 1
        hub.totals.keeper = self
        // The broker may have lost them, or gone back to an old save.
        for room in hub.totals.known.keys where hub.rules.audience(of: room).keepsTotals { unwritten[room] = Tally() }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room, let signal = event.cheer, case let rules = hub.rules.audience(of: room),
            rules.keepsTotals
        else { return }
        let hasRoom = hub.totals.known.count + unwritten.count < hub.rules.mostTotals || hub.rules.isNamed(room)
        guard hasRoom || hub.totals.known[room] != nil || unwritten[room] != nil else { return }
        unwritten[room, default: Tally()].count(signal, listed: rules.allowed)
    }

    func heard(_ totals: Totals, in room: RoomName, from writer: TotalsWriter, isNews: Bool) {
        guard hub.rules.audience(of: room).keepsTotals, writer == .operatorNow || totals != hub.totals.known[room]
        else { return }
        // Of two leaders' counts, which may overlap, only one must be added.
        if writer == .operatorNow || isNews && hasWritten || unwritten[room] == nil { unwritten[room] = Tally() }
    }

    func tick() {
        guard hub.scheduler.now >= nextWriting, chores.isEmpty else { return }
        nextWriting = hub.scheduler.now + 0.9
        hasWritten = true
        chores.forEach(Array(unwritten.keys), write)
    }

    func stop(because reason: LeaderTaskEnd) {
        chores.cancelAll()
        Array(unwritten.keys).forEach(write)
        hub.totals.keeper = nil
    }

    private func write(_ room: RoomName) {
        guard let more = unwritten.removeValue(forKey: room) else { return }

        var totals = hub.totals.known[room] ?? Totals(since: hub.scheduler.wall)
        totals.tally.add(more)
        hub.totals.set(totals, in: room)
        try? hub.backend.publish(.totals(totals, room), in: .room(room), .queued)
    }
}

import Signals
import Time

/// The leader's count of every like and reaction, which it adds to the retained totals once a second.
final class TotalsKeeper: LeaderTask, RoomObserver {
    private unowned let hub: Hub
    private let book: TotalsBook
    private let chores: Chores
    /// What is not in the book yet.
    private var unwritten: [RoomName: Tally] = [:]
    private var newRoomCount = 0
    /// Until then, what the last leader writes has none of our count in it.
    private var hasWritten = false
    private var nextWriting: Seconds

    init(_ hub: Hub) {
        self.hub = hub
        book = hub.totals
        chores = Chores(.fleets, on: hub.scheduler)
        nextWriting = hub.scheduler.now + 1
        book.keeper = self
        // The broker may have lost them, or gone back to an old save.
        for room in book.known.keys + book.unclaimed.keys where hub.rules.audience(of: room).keepsTotals {
            unwritten[room] = Tally()
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let (signal, room, listed) = book.cheer(in: event, at: place) else { return }
        if unwritten[room] == nil, book.known[room] == nil {
            guard book.hasRoom(for: room, beside: newRoomCount) else { return }
            newRoomCount += 1
        }
        unwritten[room, default: Tally()].count(signal, listed: listed)
    }

    func heard(_ totals: Totals, in room: RoomName, from writer: TotalsWriter, isNews: Bool) {
        guard hub.rules.audience(of: room).keepsTotals, writer == .person || totals != book.known[room] else { return }
        // Of two leaders' counts, which may overlap, only one must be added.
        if writer == .person || isNews && hasWritten || unwritten[room] == nil { unwritten[room] = Tally() }
    }

    func tick() {
        guard hub.scheduler.now >= nextWriting, chores.isEmpty else { return }
        nextWriting = hub.scheduler.now + 0.9
        hasWritten = true
        newRoomCount = 0
        chores.forEach(Array(unwritten.keys), write)
    }

    func stop(because reason: LeaderTaskEnd) {
        chores.cancelAll()
        Array(unwritten.keys).forEach(write)
        book.keeper = nil
    }

    private func write(_ room: RoomName) {
        guard let more = unwritten.removeValue(forKey: room) else { return }
        var totals = book.known[room] ?? Totals()
        totals.since = totals.since ?? hub.scheduler.wall
        totals.tally.add(more)
        book.unclaimed.removeValue(forKey: room).map { totals.tally.add($0) }
        book.known[room] = totals
        try? hub.backend.publish(.totals(totals, room), in: .room(room), .queued)
    }
}

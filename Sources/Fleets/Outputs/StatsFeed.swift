import Rooms
import Signals

/// Gives the outputs those of a room's seconds that are news. What is retained under the root is also written again
/// to keep it from expiring, and by each new leader.
final class StatsFeed {
    private let outputs: Outputs
    private let context: FleetContext
    /// The last word on each room, while that is not empty or a rule names it.
    private var told: [RoomName: Score] = [:]
    /// Their last word, from another leader, may have been a busy second.
    private var owedZeros: Set<RoomName>

    init(outputs: Outputs, busyRooms: Set<RoomName>, context: FleetContext) {
        self.outputs = outputs
        self.context = context
        owedZeros = busyRooms
    }

    /// Viewers and totals change with no event, so these are looked at every second.
    var roomsToWatch: Set<RoomName> {
        guard outputs.wantsStats else { return [] }
        return owedZeros.union((Array(told.keys) + namedRooms).filter(keepsTotals))
    }

    var namedRooms: [RoomName] { context.settings.outputs.filter { $0.kinds.contains(.stats) }.compactMap(\.room) }

    /// How a new leader finds a room is no news, except to a retained output.
    func found(_ room: RoomName) {
        guard outputs.wantsStats(of: room), told[room] == nil else { return }
        let score = score(of: room)
        guard remember(score, of: room) else { return }
        outputs.send(.stats(score, hasTotals: keepsTotals(room)), in: room) { $0.topic?.retain == true }
    }

    func secondEnded(in room: RoomName, with tally: Tally) {
        let isOwed = owedZeros.remove(room) != nil
        guard outputs.wantsStats(of: room) else {
            told[room] = nil
            return
        }
        var score = score(of: room)
        let last = told[room] ?? Score(totals: score.totals)
        // Two empty tallies may differ, in their limits.
        if !tally.isEmpty { score.recent = tally }
        remember(score, of: room)
        guard isOwed || !tally.isEmpty || score != last else { return }
        outputs.send(.stats(score, hasTotals: keepsTotals(room)), in: room)
    }

    /// There may be no next leader to say that a busy second is over.
    func stop() {
        for (room, score) in told where !score.recent.isEmpty { secondEnded(in: room, with: Tally()) }
    }

    @discardableResult private func remember(_ score: Score, of room: RoomName) -> Bool {
        let isKept = score.members > 0 || score.viewers > 0 || !score.recent.isEmpty || namedRooms.contains(room)
        told[room] = isKept ? score : nil
        return isKept
    }

    private func score(of room: RoomName) -> Score {
        let score = context.hub.score(of: room)
        return keepsTotals(room) ? score : Score(members: score.members)
    }

    private func keepsTotals(_ room: RoomName) -> Bool { context.hub.rules.audience(of: room).keepsTotals }
}

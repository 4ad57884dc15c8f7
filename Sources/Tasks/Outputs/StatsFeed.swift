import Rooms
import Signals

/// Gives the outputs those of a room's seconds that differ from their last word.
final class StatsFeed {
    private let outputs: Outputs
    private let context: FleetContext
    private let said: RetainedTable<SaidStatsRecord>
    /// Those of the last leader.
    private let formerOutlines: OutputOutlines

    init(outputs: Outputs, context: FleetContext) {
        self.outputs = outputs
        self.context = context
        said = outputs.saidStats
        formerOutlines = outputs.storedOutlines
    }

    /// Those whose last word may be out of date, and those that a rule names.
    func walkRooms() -> some Sequence<RoomName> {
        let named = context.settings.outputs.filter { $0.kinds.contains(.stats) }.compactMap(\.room)
        return [AnySequence(said.walkKeys()), AnySequence(named)].joined()
    }

    /// To an output that is new, how a leader finds a room is no news, unless it retains that.
    func found(_ room: RoomName) {
        guard outputs.wantsStats(of: room) else { return }
        let score = score(of: room)
        if !SaidStatsRecord.Value(score).isAtRest || outputs.rules(for: room).contains(where: { $0.room == room }) {
            outputs.send(.stats(score, hasTotals: keepsTotals(room)), in: room) { $0.topic?.retain == true }
        }
        if !formerOutlines.follow(.stats, in: room) { remember(score, of: room) }
    }

    func secondEnded(in room: RoomName, with tally: Tally) {
        guard outputs.wantsStats(of: room) else { return said.set(nil, for: room) }
        var score = score(of: room)
        score.recent = tally
        let last = said[room] ?? SaidStatsRecord.Value(totals: score.totals.sum)
        guard !tally.isEmpty || SaidStatsRecord.Value(score) != last else { return }
        outputs.send(.stats(score, hasTotals: keepsTotals(room)), in: room)
        remember(score, of: room)
    }

    private func remember(_ score: Score, of room: RoomName) {
        let word = SaidStatsRecord.Value(score)
        // Somebody may set the totals of a room that a rule names while nobody is in it.
        let isNamed = keepsTotals(room) && outputs.rules(for: room).contains { $0.room == room }
        said.set(word.isAtRest && !isNamed ? nil : word, for: room)
    }

    private func score(of room: RoomName) -> Score {
        let score = context.hub.score(of: room)
        return keepsTotals(room) ? score : Score(members: score.members)
    }

    private func keepsTotals(_ room: RoomName) -> Bool { context.hub.rules.audience(of: room).keepsTotals }
}

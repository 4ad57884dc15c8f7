import MQTT
import Rooms
import Signals

/// Gives the outputs those of a room's seconds that differ from their last word.
final class StatsFeed {
    private typealias Word = SaidStatsRecord.Value

    private let outputs: Outputs
    private let context: FleetContext
    private let said: RetainedTable<SaidStatsRecord>
    /// Those of the last leader, or from before a reload.
    private var formerOutlines = OutputOutlines([])
    /// The other brokers that retain stats, with how often each had been connected when it was last sent them all.
    private var brokers: [(client: any RemoteClient, connections: Int, undelivered: UndeliveredEndings<RoomName>)] = []

    /// Another leader has said something of these, which may not have reached every broker.
    private var doubted: Set<RoomName> = []

    init(outputs: Outputs, context: FleetContext) {
        self.outputs = outputs
        self.context = context
        said = outputs.saidStats
    }

    /// One that has been connected again may have lost what it retained.
    var hasBrokerReturned: Bool { brokers.contains { $0.client.connectionCount > $0.connections } }

    /// Before every room is `found`.
    func startOver() {
        stop()
        formerOutlines = outputs.storedOutlines
        let retaining = context.settings.outputs.filter(\.retainsStats)
        brokers = Set(retaining.compactMap { $0.topic?.broker }).compactMap(context.otherBroker).map { client in
            // What waits for a first connection is sent by that.
            (
                client, max(client.connectionCount, 1),
                UndeliveredEndings(at: client, slicedWork: context.hub.pacedWork())
            )
        }
    }

    func tick() { for broker in brokers { broker.undelivered.tick { [weak self] in self?.strikeIfDelivered($0) } } }

    func stop() { for broker in brokers { broker.undelivered.stop() } }

    /// Those whose last word may be out of date, and those that a rule names.
    func walkRooms() -> some Sequence<RoomName> {
        let named = context.settings.outputs.filter { $0.kinds.contains(.stats) }.compactMap(\.room)
        return [AnySequence(said.walkKeys()), AnySequence(named)].joined()
    }

    /// Takes in a room as a new leader or a reload finds it. Outputs that retain are sent its stats at once. A new
    /// output that does not retain is told nothing, since nothing has changed for it.
    func found(_ room: RoomName, isChanging: Bool) {
        guard outputs.wantsStats(of: room) else { return }
        let score = score(of: room)
        if !Word(score).isAtRest || said[room] != nil || isNamed(room) {
            outputs.send(.stats(score, hasTotals: keepsTotals(room)), in: room) { $0.topic?.retain == true }
        }
        let isNew = !isChanging && !formerOutlines.follow(.stats, in: room)
        if isNew || Word(score) == lastWord(on: room) {
            remember(score, of: room)
        } else {
            // The outputs now differ, so all are told how this second ends, even if that is as it was before.
            var word = lastWord(on: room)
            word.isBusy = true
            said.set(word, for: room)
        }
    }

    func doubt(_ room: RoomName) { doubted.insert(room) }

    func secondEnded(in room: RoomName, with tally: Tally) {
        let isDoubted = doubted.remove(room) != nil
        guard outputs.wantsStats(of: room) else {
            said.set(nil, for: room)
            return
        }
        var score = score(of: room)
        score.recent = tally
        let isNews = !tally.isEmpty || Word(score) != lastWord(on: room)
        guard isNews || isDoubted else { return }
        outputs.send(.stats(score, hasTotals: keepsTotals(room)), in: room) { isNews || $0.topic?.retain == true }
        remember(score, of: room)
    }

    func roomEnded(_ room: RoomName) {
        outputs.clear(room)
        let last = Score(totals: score(of: room).totals)
        outputs.send(
            .stats(last, hasTotals: keepsTotals(room), isLast: true, id: context.hub.managed.idOfEnding(of: room)),
            in: room)
        forget(room)
    }

    func forget(_ room: RoomName) { said.set(nil, for: room) }

    private func lastWord(on room: RoomName) -> Word { said[room] ?? Word(totals: score(of: room).totals.sum) }

    private func remember(_ score: Score, of room: RoomName) {
        let word = Word(score)
        guard needsNoRecord(word, of: room) else {
            said.set(word, for: room)
            return
        }
        guard said[room] != nil else { return }
        said.set(brokers.isEmpty ? nil : word, for: room)
        for broker in brokers { broker.undelivered.add(room) }
    }

    private func strikeIfDelivered(_ room: RoomName) {
        guard let word = said[room], needsNoRecord(word, of: room) else { return }
        if !brokers.contains(where: { $0.undelivered.contains(room) }) { said.set(nil, for: room) }
    }

    /// Somebody may set the totals of a room that a rule names while nobody is in it.
    private func needsNoRecord(_ word: Word, of room: RoomName) -> Bool {
        word.isAtRest && !(keepsTotals(room) && isNamed(room))
    }

    private func isNamed(_ room: RoomName) -> Bool { outputs.rules(for: room).contains { $0.room == room } }

    private func score(of room: RoomName) -> Score {
        let score = context.hub.score(of: room)
        return keepsTotals(room) ? score : Score(members: score.members)
    }

    private func keepsTotals(_ room: RoomName) -> Bool { context.hub.rules.audience(of: room).keepsTotals }
}

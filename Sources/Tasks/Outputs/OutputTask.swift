import MQTT
import Rooms
import Signals
import Text
import Time

/// Gives the outputs what happens while this gateway leads, and the difference that it finds between the truth and what
/// they last said. That makes good whatever changed while nobody led.
final class OutputTask: LeaderTask, RoomObserver {
    private typealias Said = SaidRecord.Value

    private enum Stage {
        case waiting(until: Seconds)
        case sayingWhatIsSo
        /// Until the rooms are settled, whoever is missing from them may only be late.
        case awaitingAbsences
        case done
    }

    /// For the rest of what another gateway is writing.
    private static let settling: Seconds = 1

    private let outputs: Outputs
    private let context: FleetContext
    private let said: RetainedTable<SaidRecord>
    private let slicedWork: SlicedWork
    private let outlines: OutputOutlines
    /// Those of the last leader, or from before a reload.
    private let inheritedOutlines: OutputOutlines
    /// The brokers under which the outputs' last words are filed. Nil covers every output but those that retain on
    /// another broker.
    private let brokers: Set<String?>
    /// How often each of the other brokers had been connected when it was last sent all that it should retain.
    private var connections: [String: Int] = [:]
    private var undelivered: [String: UndeliveredEndings<RoomUser>] = [:]
    /// What their rows will say once those endings have arrived.
    private var awaitedRows: [SaidRecord.Key: Said] = [:]
    /// Those of rules that have gone, until their broker has the deletion of all that they retained.
    private var goneOutlines = OutputOutlines([])
    private var stage: Stage
    /// Tells an answer that comes late whether it is still wanted.
    private var comparison = 0

    init(_ rules: [OutputRule], outputs: Outputs, context: FleetContext) {
        self.outputs = outputs
        self.context = context
        said = outputs.said
        slicedWork = context.hub.pacedWork()
        outlines = OutputOutlines(rules.map(OutputOutline.init))
        inheritedOutlines = outputs.storedOutlines
        brokers = Set(outlines.all.map(\.broker))
        stage = .waiting(until: context.now)
        for case let broker? in brokers { connections[broker] = context.otherBroker(broker)?.connectionCount }
        // An outline is stored before its rule retains anything, so that a later leader can always clear up after it.
        for outline in outlines.all where outline.retainsAnything {
            outputs.outlines.set(outline, for: outline.id)
        }
        findGoneRules()
        advance()
    }

    /// Another gateway has changed what the outputs are thought to have said, as a leader that was slow to go does.
    func compareAgain() {
        if case .waiting = stage { return }
        cancelComparison()
        awaitedRows = [:]
        stage = .waiting(until: context.now + Self.settling)
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room, !outputs.isEmpty else { return }
        if case .zone(let crossing) = event {
            say(.zone(crossing), in: room)
        } else if case .task(.late(let fix)) = event {
            say(.late(fix), in: room)
        } else if case .task(.erasing(let user)) = event {
            // They may have gone while nobody led, and the comparison would come too late.
            for broker in brokers { takeBackWhatHasEnded(of: RoomUser(user, in: room), on: broker) }
        } else if case .task(.erased(let user)) = event {
            outputs.clear(RoomUser(user, in: room))
        } else if let signal = event.signal {
            say(.signal(signal), in: room)
        }
    }

    func tick() {
        for (broker, known) in connections {
            guard let count = context.otherBroker(broker)?.connectionCount, count != known else { continue }
            connections[broker] = count
            // A broker that has reconnected may have lost what it retained, and cannot be asked, so it is sent
            // everything again. The first connection needs none of that, since all that was sent has waited for it.
            if known > 0 { retainAll(on: broker) }
        }
        for (broker, endings) in undelivered {
            endings.tick { [weak self] in self?.strikeEndings(of: $0, on: broker) }
        }
        advance()
    }

    func stop(because reason: LeaderTaskEnd) {
        cancelComparison()
        for endings in undelivered.values { endings.stop() }
    }

    private func cancelComparison() {
        comparison += 1
        slicedWork.cancelAll()
    }

    // MARK: Saying

    private func say(_ event: OutputEvent, in room: RoomName) {
        guard let user = event.user, event.kind != .like, event.kind != .reaction, !event.isLate else {
            return outputs.send(event, in: room)
        }
        let key = RoomUser(user, in: room)
        let formerName = event.zone == nil ? nil : brokers.lazy.compactMap { self[key, on: $0].name }.first
        let isRepeat = repeatsLastWord(event, about: key)
        outputs.send(event, in: room, formerName: formerName) { !isRepeat || $0.topic?.retain == true }
        for broker in brokers {
            note(event, of: key, on: broker)
            // Or the next leader might say it again under another id.
            if event.kind != .location { said.hurry(SaidRecord.Key(broker: broker, user: key)) }
        }
    }

    /// Whether the outputs have already said this `online` or `offline`, as happens when the opposite change was missed
    /// while nobody led.
    private func repeatsLastWord(_ event: OutputEvent, about user: RoomUser) -> Bool {
        guard event.kind == .online || event.kind == .offline,
            inheritedOutlines.follow(.online, in: user.room, on: nil),
            said.hasRoom(for: SaidRecord.Key(broker: nil, user: user))
        else { return false }
        return self[user, on: nil].isOnline == (event.kind == .online)
    }

    private subscript(user: RoomUser, on broker: String?) -> Said {
        get { said[SaidRecord.Key(broker: broker, user: user)] ?? Said() }
        set { said.set(newValue.isEmpty ? nil : newValue, for: SaidRecord.Key(broker: broker, user: user)) }
    }

    private func note(_ event: OutputEvent, of user: RoomUser, on broker: String?) {
        guard event.isEnding || outlines.follow(event.kind, in: user.room, on: broker) else { return }
        let key = SaidRecord.Key(broker: broker, user: user)
        let before = lastWord(on: key)
        let keepsPosition = event.kind == .offline && context.keepsPosition(of: user)
        var after = before
        after.note(event, keepsPosition: keepsPosition)
        guard after != before else { return }
        if event.isEnding { deleteGoneTopics(about: user, on: broker) }
        if event.isEnding, let endings = endingsToAwait(in: user.room, on: broker) {
            awaitedRows[key] = after
            endings.add(user)
            return
        }
        awaitedRows[key]?.note(event, keepsPosition: keepsPosition)
        var row = self[user, on: broker]
        row.note(event, keepsPosition: keepsPosition)
        row.name = (event.name ?? outputs.name(of: user.user, in: user.room))?.excerpt ?? row.name
        self[user, on: broker] = row
    }

    /// With the endings that are on their way.
    private func lastWord(on key: SaidRecord.Key) -> Said { awaitedRows[key] ?? said[key] ?? Said() }

    /// Nil unless it is another broker, and retains something for each user there.
    private func endingsToAwait(in room: RoomName, on broker: String?) -> UndeliveredEndings<RoomUser>? {
        guard let broker, let client = context.otherBroker(broker) else { return nil }
        let isRetained = outputs.rules(for: room).contains { $0.retainsUsers(on: broker) }
        guard isRetained || goneOutlines.all.contains(where: { $0.broker == broker }) else { return nil }
        let endings = undelivered[broker] ?? UndeliveredEndings(at: client, slicedWork: context.hub.pacedWork())
        undelivered[broker] = endings
        return endings
    }

    private func strikeEndings(of user: RoomUser, on broker: String) {
        guard let row = awaitedRows.removeValue(forKey: SaidRecord.Key(broker: broker, user: user)) else { return }
        self[user, on: broker] = self[user, on: broker].intersection(row)
        dropWhatNoRuleFollows(of: user, on: broker)
    }

    // MARK: Comparing

    private func truth(about key: RoomUser) -> Said {
        guard let state = context.state(of: key.room) else { return Said() }
        // The room hears of a crossing only after the outputs have.
        let zones = brokers.reduce(Set(state.zones(of: key.user).map(ExactText.init))) {
            $0.union(self[key, on: $1].zones)
        }
        return Said(
            isOnline: state.isMember(key.user), hasPosition: state.position(of: key.user) != nil,
            zones: zones.filter { context.hub.visits[ZoneVisit(of: key.user, to: $0.text, in: key.room)] != nil })
    }

    private func walkTruth() -> some Sequence<(event: OutputEvent, room: RoomName)> {
        let signals = context.hub.walkPresent().lazy.map { (event: OutputEvent.signal($0.signal), room: $0.room) }
        let visits = context.hub.walkZoneVisits().lazy.map { (event: OutputEvent.zone($0.crossing), room: $0.room) }
        return [AnySequence(signals), AnySequence(visits)].joined()
    }

    private func advance() {
        switch stage {
        case .waiting(let time): if context.now >= time, !context.hub.feed.isBehind { sayWhatIsSo() }
        case .awaitingAbsences:
            guard context.hub.isSettled else { return }
            stage = .done
            slicedWork.forEach(said.walkKeys()) { [self] in lookForEndings(of: $0.user, on: $0.broker) }
        case .sayingWhatIsSo, .done: break
        }
    }

    private func sayWhatIsSo() {
        stage = .sayingWhatIsSo
        findGoneRules()
        let former = OutputOutlines(outputs.storedOutlines.all.filter { $0.retainedTopic == nil })
        let keys = said.walkKeys()
        var truths = walkTruth().makeIterator()
        let goneStats = GoneStats(
            outputs.storedOutlines.all.subtracting(outlines.all), outputs: outputs, context: context)
        slicedWork.drain { [self] in
            if goneStats.deleteNext() { return true }
            if !goneOutlines.all.isEmpty, let key = keys.next() {
                deleteGoneTopics(about: key.user, on: key.broker)
            } else if !brokers.isEmpty, let (event, room) = truths.next() {
                whenCurrent(event, in: room) { [self] event in
                    for broker in brokers { restate(event, in: room, on: broker, formerly: former) }
                }
            } else {
                stage = .awaitingAbsences
                storeOutlines()
                return false
            }
            return true
        }
    }

    /// Gives what has become of something that is so, once the outputs have had all that the rooms have about its user.
    private func whenCurrent(_ event: OutputEvent, in room: RoomName, _ work: @escaping (OutputEvent) -> Void) {
        guard let user = event.user else { return }
        whenCurrent(about: RoomUser(user, in: room)) { [self] in
            let state = context.state(of: room)
            let present: OutputEvent? =
                switch event {
                case .zone(let crossing): context.hub.visits[crossing.visit(in: room)].map(OutputEvent.zone)
                case .signal, .late, .stats:
                    (event.kind == .location ? state?.position(of: user) : state?.member(user)).map(OutputEvent.signal)
                }
            if let present { work(present) }
        }
    }

    private func whenCurrent(about user: RoomUser, _ work: @escaping () -> Void) {
        context.hub.feed.whenCurrent(about: user, in: slicedWork) { [weak self, comparison] in
            if self?.comparison == comparison { work() }
        }
    }

    /// The table does not say where each user was, so a retained output is sent all that is so. Another is sent what it
    /// has missed, and one that is new has missed nothing.
    private func restate(_ event: OutputEvent, in room: RoomName, on broker: String?, formerly: OutputOutlines) {
        guard let user = event.user.map({ RoomUser($0, in: room) }), outlines.follow(event.kind, in: room, on: broker)
        else { return }
        let before = lastWord(on: SaidRecord.Key(broker: broker, user: user))
        var after = before
        after.note(event, keepsPosition: true)
        let isMissed = after != before && formerly.follow(event.kind, in: room, on: broker)
        outputs.send(event, in: room) { $0.brokerOfLastWord == broker && (isMissed || $0.mirrorsUsers) }
        note(event, of: user, on: broker)
    }

    private func retainAll(on broker: String) {
        guard outlines.all.contains(where: { $0.broker == broker && $0.retainedTopic != nil }) else { return }
        slicedWork.forEach(walkTruth()) { [self] event, room in
            whenCurrent(event, in: room) { [self] in outputs.send($0, in: room) { $0.retainsUsers(on: broker) } }
        }
    }

    private func lookForEndings(of user: RoomUser, on broker: String?) {
        guard !self[user, on: broker].retained.subtracting(truth(about: user)).isEmpty else {
            whenCurrent(about: user) { [self] in takeBackWhatHasEnded(of: user, on: broker) }
            return
        }
        context.hub.confirm(user) { [weak self, comparison] in
            guard let self, self.comparison == comparison else { return }
            whenCurrent(about: user) { [self] in takeBackWhatHasEnded(of: user, on: broker) }
        }
    }

    private func takeBackWhatHasEnded(of user: RoomUser, on broker: String?) {
        let before = lastWord(on: SaidRecord.Key(broker: broker, user: user))
        let truth = truth(about: user)
        var ended = before.subtracting(truth)
        var revived = before.retained.subtracting(truth).subtracting(ended)
        // An `offline` already implies that the position has ended, so that is not said separately.
        if ended.isOnline {
            ended.hasPosition = false
            revived.hasPosition = false
        }
        for event in revived.endings(of: user.user, at: context.wall) {
            outputs.send(event, in: user.room, formerName: before.name) { $0.retainsUsers(on: broker) }
        }
        for event in ended.endings(of: user.user, at: context.wall) {
            outputs.send(event, in: user.room, formerName: before.name) { $0.brokerOfLastWord == broker }
            note(event, of: user, on: broker)
        }
        if ended.isOnline || revived.isOnline, let location = context.state(of: user.room)?.position(of: user.user) {
            outputs.send(.signal(location), in: user.room) { $0.retainsUsers(on: broker) }
            note(.signal(location), of: user, on: broker)
        }
        dropWhatNoRuleFollows(of: user, on: broker)
    }

    private func dropWhatNoRuleFollows(of user: RoomUser, on broker: String?) {
        func isFollowed(_ kind: OutputEvent.Kind) -> Bool {
            outlines.follow(kind, in: user.room, on: broker) || goneOutlines.follow(kind, in: user.room, on: broker)
        }
        var followed = self[user, on: broker]
        followed.revivedZones = nil
        if !isFollowed(.online) { followed.isOnline = false }
        if !isFollowed(.location) { followed.hasPosition = false }
        if !isFollowed(.enter) { followed.zones = [] }
        self[user, on: broker] = followed
    }

    // MARK: Rules that have gone

    private func findGoneRules() {
        let gone = outputs.storedOutlines.all.subtracting(outlines.all)
        goneOutlines = OutputOutlines(gone.filter { $0.retainedTopic != nil && context.client(of: $0.broker) != nil })
    }

    private func storeOutlines() {
        for outline in outlines.all { outputs.outlines.set(outline, for: outline.id) }
        for outline in outputs.storedOutlines.all.subtracting(outlines.all) {
            guard outline.retainsAnything, let broker = outline.broker.flatMap(context.otherBroker) else {
                forget(outline)
                continue
            }
            broker.whenStateIsDelivered { [weak self, comparison] in
                if self?.comparison == comparison { self?.forget(outline) }
            }
        }
    }

    private func forget(_ outline: OutputOutline) {
        outputs.outlines.set(nil, for: outline.id)
        goneOutlines = OutputOutlines(goneOutlines.all.subtracting([outline]))
        // The rows that were kept for it can go now.
        stage = .awaitingAbsences
    }

    /// A topic is left alone if a rule of today retains the same there, or an input reads it.
    private func deleteGoneTopics(about user: RoomUser, on broker: String?) {
        let gone = goneOutlines.all.filter { $0.broker == broker }.compactMap(\.retainingRule)
        guard !gone.isEmpty else { return }
        let current = outputs.rules(for: user.room).filter { $0.retainsUsers(on: broker) }
        for ending in self[user, on: broker].retained.endings(of: user.user, at: context.wall) {
            let kept = current.compactMap { $0.retainedTopic(endedBy: ending, in: user.room) }
            for topic in gone.compactMap({ $0.retainedTopic(endedBy: ending, in: user.room) }) {
                let isRead = context.settings.inputs.contains { $0.broker == broker && $0.match(topic) != nil }
                if !isRead, !kept.contains(topic) { context.client(of: broker)?.publishState(.deletion(of: topic)) }
            }
        }
    }
}

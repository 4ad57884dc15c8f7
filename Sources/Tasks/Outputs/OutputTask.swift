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

    /// A leader that hands over writes its last records after the next has begun.
    private static let handover: Seconds = 1

    private let outputs: Outputs
    private let context: FleetContext
    private let said: RetainedTable<SaidRecord>
    private let slicedWork: SlicedWork
    private let outlines: OutputOutlines
    /// Nil stands for URLs and our own broker.
    private let brokers: Set<String?>
    /// How often each of the other brokers had been connected when it was last sent all that it should retain.
    private var connections: [String: Int] = [:]
    /// Users of whom another broker may still retain what has ended.
    private var undelivered: [String: Set<RoomUser>] = [:]
    private var awaitedBrokers: Set<String> = []
    private var stage: Stage

    init(_ rules: [OutputRule], outputs: Outputs, context: FleetContext) {
        self.outputs = outputs
        self.context = context
        said = outputs.said
        slicedWork = context.hub.pacedWork()
        outlines = OutputOutlines(rules.map(OutputOutline.init))
        brokers = Set(outlines.all.map(\.broker))
        stage = .waiting(until: context.now + (context.hub.isHandingOver ? Self.handover : 0))
        for case let broker? in brokers { connections[broker] = context.otherBroker(broker)?.connectionCount }
        advance()
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room, !outputs.isEmpty else { return }
        if case .zone(let crossing) = event {
            say(.zone(crossing), in: room)
        } else if let signal = event.signal {
            say(.signal(signal), in: room)
        }
    }

    func tick() {
        for (broker, known) in connections {
            guard let count = context.otherBroker(broker)?.connectionCount, count != known else { continue }
            connections[broker] = count
            // It cannot be asked what it still has. What was sent before the first connection has waited for that.
            if known > 0 { retainAll(on: broker) }
        }
        undelivered.keys.forEach(awaitDelivery)
        advance()
    }

    func stop(because reason: LeaderTaskEnd) { slicedWork.cancelAll() }

    // MARK: Saying

    private func say(_ event: OutputEvent, in room: RoomName) {
        guard let user = event.user, event.kind != .like, event.kind != .reaction else {
            return outputs.send(event, in: room)
        }
        let key = RoomUser(user, in: room)
        let formerName = event.zone == nil ? nil : brokers.lazy.compactMap { self[key, on: $0].name }.first
        outputs.send(event, in: room, formerName: formerName)
        for broker in brokers { note(event, of: key, on: broker) }
    }

    private subscript(user: RoomUser, on broker: String?) -> Said {
        get { said[SaidRecord.Key(broker: broker, user: user)] ?? Said() }
        set { said.set(newValue.isEmpty ? nil : newValue, for: SaidRecord.Key(broker: broker, user: user)) }
    }

    private func note(_ event: OutputEvent, of user: RoomUser, on broker: String?) {
        guard event.isEnding || outlines.follow(event.kind, in: user.room, on: broker) else { return }
        let before = self[user, on: broker]
        var after = before
        after.note(event)
        guard after != before else { return }
        if event.isEnding, let broker, outputs.rules(for: user.room).contains(where: { $0.retainsUsers(on: broker) }) {
            undelivered[broker, default: []].insert(user)
            return
        }
        after.name = (event.name ?? outputs.name(of: user.user, in: user.room))?.excerpt ?? before.name
        self[user, on: broker] = after
    }

    /// An ending is struck from the table only once that broker has it, or the next leader would leave a ghost there.
    private func awaitDelivery(to broker: String) {
        guard awaitedBrokers.insert(broker).inserted else { return }
        let users = undelivered.removeValue(forKey: broker) ?? []
        context.otherBroker(broker)?.whenStateIsDelivered { [weak self] in
            guard let self else { return }
            awaitedBrokers.remove(broker)
            slicedWork.forEach(users) { [self] user in
                guard undelivered[broker]?.contains(user) != true else { return }
                self[user, on: broker] = self[user, on: broker].intersection(truth(about: user))
            }
        }
    }

    // MARK: Comparing

    private func truth(about key: RoomUser) -> Said {
        guard let state = context.state(of: key.room) else { return Said() }
        return Said(
            isOnline: state.isMember(key.user), hasPosition: state.position(of: key.user) != nil,
            zones: Set(state.zones(of: key.user).map(ExactText.init)))
    }

    private func walkTruth() -> some Sequence<(event: OutputEvent, room: RoomName)> {
        let signals = context.hub.walkPresent().lazy.map { (event: OutputEvent.signal($0.signal), room: $0.room) }
        let visits = context.hub.walkZoneVisits().lazy.map { (event: OutputEvent.zone($0.crossing), room: $0.room) }
        return [AnySequence(signals), AnySequence(visits)].joined()
    }

    private func advance() {
        switch stage {
        case .waiting(let time): if context.now >= time { sayWhatIsSo() }
        case .awaitingAbsences:
            guard context.hub.isSettled else { return }
            stage = .done
            slicedWork.forEach(said.walkKeys()) { [self] in takeBackWhatHasEnded(of: $0.user, on: $0.broker) }
        case .sayingWhatIsSo, .done: break
        }
    }

    private func sayWhatIsSo() {
        stage = .sayingWhatIsSo
        let former = outputs.storedOutlines
        let goneRules = former.all.subtracting(outlines.all).compactMap(\.retainingRule)
        let keys = said.walkKeys()
        var truths = walkTruth().makeIterator()
        slicedWork.drain { [self] in
            if !goneRules.isEmpty, let key = keys.next() {
                for rule in goneRules where rule.topic?.broker == key.broker { deleteTopics(of: rule, about: key.user) }
            } else if !brokers.isEmpty, let (event, room) = truths.next() {
                for broker in brokers { restate(event, in: room, on: broker, formerly: former) }
            } else {
                outputs.store(outlines)
                stage = .awaitingAbsences
                return false
            }
            return true
        }
    }

    /// The table does not say where each user was, so a retained output is sent all that is so. Another is sent what it
    /// has missed, and one that is new has missed nothing.
    private func restate(_ event: OutputEvent, in room: RoomName, on broker: String?, formerly: OutputOutlines) {
        guard let user = event.user.map({ RoomUser($0, in: room) }), outlines.follow(event.kind, in: room, on: broker)
        else { return }
        var after = self[user, on: broker]
        after.note(event)
        let isMissed = after != self[user, on: broker] && formerly.follow(event.kind, in: room, on: broker)
        outputs.send(event, in: room) { $0.topic?.broker == broker && (isMissed || $0.mirrorsUsers) }
        note(event, of: user, on: broker)
    }

    private func retainAll(on broker: String) {
        guard outlines.all.contains(where: { $0.broker == broker && $0.retainedTopic != nil }) else { return }
        slicedWork.forEach(walkTruth()) { [self] in outputs.send($0.event, in: $0.room) { $0.retainsUsers(on: broker) }
        }
    }

    private func takeBackWhatHasEnded(of user: RoomUser, on broker: String?) {
        let (before, truth) = (self[user, on: broker], truth(about: user))
        guard undelivered[broker ?? ""]?.contains(user) != true else { return }
        var ended = before.subtracting(truth)
        // Going offline says that too.
        if ended.isOnline { ended.hasPosition = false }
        for event in ended.endings(of: user.user, at: context.wall) {
            outputs.send(event, in: user.room, formerName: before.name) { $0.topic?.broker == broker }
            note(event, of: user, on: broker)
        }
        if ended.isOnline, let location = context.state(of: user.room)?.position(of: user.user) {
            outputs.send(.signal(location), in: user.room) { $0.retainsUsers(on: broker) }
        }
        var followed = self[user, on: broker]
        followed.isOnline = followed.isOnline && outlines.follow(.online, in: user.room, on: broker)
        followed.hasPosition = followed.hasPosition && outlines.follow(.location, in: user.room, on: broker)
        if !outlines.follow(.enter, in: user.room, on: broker) { followed.zones = [] }
        self[user, on: broker] = followed
    }

    /// Of a rule that has gone. A topic is left alone if a rule of today retains the same there, or an input reads it.
    private func deleteTopics(of rule: OutputRule, about user: RoomUser) {
        let broker = rule.topic?.broker
        let current = outputs.rules(for: user.room).filter { $0.retainsUsers(on: broker) }
        for ending in self[user, on: broker].endings(of: user.user, at: context.wall) {
            guard let topic = rule.retainedTopic(endedBy: ending, in: user.room),
                !current.contains(where: { $0.retainedTopic(endedBy: ending, in: user.room) == topic }),
                !context.settings.inputs.contains(where: { $0.broker == broker && $0.match(topic) != nil })
            else { continue }
            context.client(of: broker)?.publishState(.deletion(of: topic))
        }
    }
}

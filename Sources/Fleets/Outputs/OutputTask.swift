import Containers
import MQTT
import Rooms
import Signals
import Time

/// Gives the outputs what happens while this gateway leads, and keeps true what they retain.
final class OutputTask: LeaderTask, RoomObserver {
    private let rules: [OutputRule]
    private let outputs: Outputs
    private let context: FleetContext
    private let chores: Chores
    /// Other people's brokers that have a retained output, and whether each is away.
    private var mirrors: [String: Bool] = [:]
    /// Of those who are in a zone. One who goes offline leaves it only after the room has forgotten them.
    private var visitorNames = ShardedDictionary<RoomUser, String>()

    /// `missedLeavings` are those that a leader may have died before telling.
    init(_ rules: [OutputRule], outputs: Outputs, missedLeavings: [ZoneVisit], context: FleetContext) {
        self.rules = rules
        self.outputs = outputs
        self.context = context
        chores = context.pacedChores()
        for rule in rules where rule.mirrorsUsers { if let broker = rule.topic?.broker { mirrors[broker] = false } }
        if rules.contains(where: \.mirrorsUsers) { catchUp { _ in true } }
        chores.forEach(missedLeavings) { [self] in deleteStale($0, retainedBy: outputs.rules(for: $0.room)) }
    }

    func tick() {
        for (broker, wasAway) in mirrors {
            mirrors[broker] = context.otherBroker(broker)?.isAway ?? false
            if wasAway, mirrors[broker] == false { catchUp { $0.topic?.broker == broker } }
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard let room = place.room else { return }
        if case .zone(let crossing) = event {
            let key = RoomUser(crossing.user, in: room)
            outputs.send(.zone(crossing), in: room, formerName: visitorNames[key])
            keep(outputs.name(of: key.user, in: room), whileInZone: key)
        } else if let signal = event.signal {
            outputs.send(.signal(signal), in: room)
            if case .left = event { keep(signal.name, whileInZone: RoomUser(signal.user, in: room)) }
        }
    }

    func stop(because reason: LeaderTaskEnd) {
        chores.cancelAll()
        let gone = rules.filter { $0.mirrorsZones && !context.settings.outputs.contains($0) }
        guard reason == .ruleGone, !gone.isEmpty else { return }
        // No rule will say that these visits have ended.
        chores.forEach(context.hub.walkZoneVisits()) { [self] crossing, room in
            deleteStale(crossing.visit(in: room), retainedBy: gone)
        }
    }

    private func keep(_ name: String?, whileInZone key: RoomUser) {
        let isInZone = context.state(of: key.room)?.zones(of: key.user).isEmpty == false
        visitorNames[key] = isInZone ? name ?? visitorNames[key] : nil
    }

    /// A retained output says how things are, so it is brought up to date with what happened while it was not written.
    private func catchUp(where isBehind: @escaping (OutputRule) -> Bool) {
        chores.forEach(context.hub.walkPresent()) { [self] signal, room in
            outputs.send(.signal(signal), in: room) { $0.mirrorsUsers && isBehind($0) }
        }
        guard outputs.mirrorsZones else { return }
        chores.forEach(context.hub.walkZoneVisits()) { [self] crossing, room in
            outputs.send(.zone(crossing), in: room) { $0.mirrorsZones && isBehind($0) }
        }
    }

    /// Leaves a topic alone if the visit goes on and a rule of today retains it there.
    private func deleteStale(_ visit: ZoneVisit, retainedBy rules: [OutputRule]) {
        func deletions(by rules: [OutputRule]) -> [(broker: String?, message: Publication)] {
            rules.filter(\.mirrorsZones).flatMap { rule in
                rule.publications(of: .zone(visit.leaving(at: nil)), in: visit.room, payload: nil)
                    .map { (rule.topic?.broker, $0) }
            }
        }
        let goesOn = context.state(of: visit.room)?.zones(of: visit.user).contains(visit.zone) == true
        let kept = goesOn ? deletions(by: outputs.rules(for: visit.room)) : []
        for (broker, message) in deletions(by: rules)
        where !kept.contains(where: { $0.broker == broker && $0.message.topic == message.topic }) {
            context.client(of: broker)?.publish(message)
        }
    }
}

import Rooms
import Signals
import Time

/// Republishes signals by the output rules.
final class Outputs: LeaderTask, RoomObserver {
    private let context: FleetContext
    private let chores: Chores
    /// A rule for every room is under nil. Each has its place in the file, which is the order in which they publish.
    private let rulesByRoom: [RoomName?: [(offset: Int, element: OutputRule)]]

    /// A retained output says how things are, so it is brought up to date with what happened under no leader.
    init(_ rules: [OutputRule], context: FleetContext) {
        self.context = context
        chores = context.pacedChores()
        rulesByRoom = Dictionary(grouping: rules.enumerated()) { $0.element.room }
        guard rules.contains(where: \.mirrorsUsers) else { return }
        chores.forEach(context.hub.walkPresent()) { [self] signal, room in
            publish(signal, in: room, by: self.rules(for: room).filter(\.mirrorsUsers))
        }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        if let room = place.room, let signal = event.signal { publish(signal, in: room, by: rules(for: room)) }
    }

    func stop(because reason: LeaderTaskEnd) { chores.cancelAll() }

    private func rules(for room: RoomName) -> [OutputRule] {
        ((rulesByRoom[room] ?? []) + (rulesByRoom[nil] ?? [])).sorted { $0.offset < $1.offset }.map(\.element)
    }

    private func publish(_ signal: Signal, in room: RoomName, by rules: [OutputRule]) {
        for rule in rules {
            rule.publications(of: signal, in: room, settings: context.settings, now: context.wall)
                .forEach(context.client.publish)
        }
    }
}

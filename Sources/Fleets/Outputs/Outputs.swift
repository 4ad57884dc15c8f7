import Rooms
import Signals
import Time

/// Republishes signals by the output rules.
final class Outputs: LeaderTask, RoomObserver {
    private let context: FleetContext
    private let chores: Chores
    /// A rule for every room is under nil. Each has its place in the file, which is the order in which they publish.
    private let rulesByRoom: [RoomName?: [(offset: Int, element: OutputRule)]]

    /// Other people's brokers that have a retained output, and whether each is away.
    private var mirrors: [String: Bool] = [:]

    init(_ rules: [OutputRule], context: FleetContext) {
        self.context = context
        chores = context.pacedChores()
        rulesByRoom = Dictionary(grouping: rules.enumerated()) { $0.element.room }
        for rule in rules where rule.mirrorsUsers { if let broker = rule.broker { mirrors[broker] = false } }
        if rules.contains(where: \.mirrorsUsers) { catchUp { _ in true } }
    }

    func tick() {
        for (broker, wasAway) in mirrors {
            mirrors[broker] = context.otherBroker(broker)?.isAway ?? false
            if wasAway, mirrors[broker] == false { catchUp { $0.broker == broker } }
        }
    }

    /// A retained output says how things are, so it is brought up to date with what happened while it was not written.
    private func catchUp(where isBehind: @escaping (OutputRule) -> Bool) {
        chores.forEach(context.hub.walkPresent()) { [self] signal, room in
            publish(signal, in: room, by: rules(for: room).filter { $0.mirrorsUsers && isBehind($0) })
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
            for message in rule.publications(of: signal, in: room, settings: context.settings, now: context.wall) {
                context.client(of: rule.broker)?.publish(message)
            }
        }
    }
}

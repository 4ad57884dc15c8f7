import Containers
import Rooms
import Signals
import Time

/// What a gateway that does not lead has heard lately, and a leader that dies would leave wrong for good: a retained
/// visit that has ended, or a light that a busy second has left bright.
final class LooseEnds: RoomObserver {
    /// Longer than it takes to find that a leader has frozen.
    private static let memory: Seconds = 60
    private static let mostLeavings = 10_000

    private let outputs: Outputs
    private let context: FleetContext
    private var leavings = Queue<(visit: ZoneVisit, time: Seconds)>()
    private var cheeredAt: [RoomName: Seconds] = [:]
    private var nextForgetting: Seconds = 0

    init(outputs: Outputs, context: FleetContext) {
        self.outputs = outputs
        self.context = context
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard outputs.wantsStats || outputs.mirrorsZones, context.hub.standing != .leading, let room = place.room
        else { return }
        if context.now >= nextForgetting { forgetOld() }
        if case .zone(let crossing) = event, !crossing.isInside, outputs.mirrorsZones {
            leavings.append((crossing.visit(in: room), context.now))
            if leavings.count > Self.mostLeavings { _ = leavings.popFirst() }
        } else if event.cheer != nil, outputs.wantsStats,
            cheeredAt[room] != nil || cheeredAt.count < context.settings.limits.rooms
        {
            cheeredAt[room] = context.now
        }
    }

    /// A leader that hands over has tied its own.
    func takeLeavings() -> [ZoneVisit] {
        forgetOld()
        defer { leavings = Queue() }
        return context.hub.isHandingOver ? [] : leavings.map(\.visit)
    }

    func takeBusyRooms() -> Set<RoomName> {
        forgetOld()
        defer { cheeredAt = [:] }
        return context.hub.isHandingOver ? [] : Set(cheeredAt.keys)
    }

    private func forgetOld() {
        let oldest = context.now - Self.memory
        while let first = leavings.first, first.time < oldest { _ = leavings.popFirst() }
        cheeredAt = cheeredAt.filter { $0.value >= oldest }
        nextForgetting = context.now + Self.memory
    }
}

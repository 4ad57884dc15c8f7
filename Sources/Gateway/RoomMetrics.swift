import Rooms
import Signals
import Telemetry

/// Counts the signals of all rooms, and shows what the rooms hold.
final class RoomMetrics: RoomObserver {
    private let likes, reactions, locations, presences: Counter

    init(hub: Hub, metrics: Metrics) {
        func counter(_ kind: Signal.Kind) -> Counter {
            metrics.counter("signals", "Signals heard from the broker.", ["signal": kind.rawValue])
        }
        (likes, reactions) = (counter(.like), counter(.reaction))
        (locations, presences) = (counter(.location), counter(.presence))
        metrics.gauge("rooms", "Rooms and presence channels with a member or a position.") { hub.census.occupiedRooms }
        metrics.gauge("members", "Members of all rooms and presence channels.") { hub.census.members }
        metrics.gauge("positions", "Current positions in all rooms.") { hub.census.positions }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        switch event {
        case .like: likes.add()
        case .reaction: reactions.add()
        case .moved, .positionEnded(_, isLeaving: false): locations.add()
        case .joined, .left: if place.room != nil { presences.add() }
        case .positionEnded, .doorEvent, .record, .subscribers: break
        }
    }
}

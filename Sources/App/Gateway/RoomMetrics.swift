import Rooms
import Signals
import Telemetry

/// Counts the signals of the rooms that this gateway hears, and shows what they hold.
final class RoomMetrics: RoomObserver {
    private let likes, reactions, locations, presences: Counter

    private unowned let hub: Hub

    init(hub: Hub, metrics: Metrics) {
        self.hub = hub
        func counter(_ kind: Signal.Kind) -> Counter {
            metrics.counter("signals", "Signals heard from the broker.", ["signal": kind.rawValue])
        }
        likes = counter(.like)
        reactions = counter(.reaction)
        locations = counter(.location)
        presences = counter(.presence)
        for reason in DropReason.allCases {
            metrics.counter("signals_dropped", "What a room's rules turned down here.", ["reason": reason.rawValue]) {
                hub.drops[reason] ?? 0
            }
        }
        metrics.gauge("rooms", "Rooms and presence channels heard here that are occupied.") { hub.census.occupiedRooms }
        metrics.gauge("members", "Members of the rooms and presence channels heard here.") { hub.census.members }
        metrics.gauge("positions", "Current positions in the rooms heard here.") { hub.census.positions }
    }

    func hear(_ event: RoomEvent, in place: Place) {
        switch event {
        // The room is being let go.
        case .left where !hub.isLoaded(.place(place)), .positionEnded where !hub.isLoaded(.place(place)): break
        case .like: likes.add()
        case .reaction: reactions.add()
        case .moved, .positionEnded(_, isLeaving: false): locations.add()
        case .joined, .left: if place.room != nil { presences.add() }
        case .positionEnded, .doorEvent, .record, .subscribers, .stats, .zone, .seen, .announcement, .task: break
        }
    }
}

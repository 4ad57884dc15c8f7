import Containers
import JSON
import Rooms
import Signals
import Time

/// The latest zone crossings of the rooms that this gateway hears, so that a console has some as soon as it opens.
/// It keeps no positions.
final class RecentAlerts: RoomObserver {
    private struct Alert {
        let id: Int
        let user: UserID
        let zone: String
        let isInside: Bool
        let reason: ZoneCrossing.Reason?
        let time: Timestamp
        /// It orders the list, so that a device's wrong clock cannot bury what has just been heard.
        let heardAt: Timestamp

        var fields: JSONObject {
            [
                "id": id, "user": user, "zone": zone, "inside": isInside, "reason": reason?.rawValue,
                "at": time.milliseconds,
            ]
        }

        func repeats(_ other: Alert) -> Bool {
            time == other.time && isInside == other.isInside && user == other.user && zone == other.zone
        }
    }

    private struct History {
        /// Oldest first.
        var alerts: [Alert] = []
        var version = 0
    }

    private static let alertLimit = 100
    private static let roomLimit = 50

    private unowned let hub: Hub
    private var rooms: [RoomName: History] = [:]
    private var changes = 0

    init(hub: Hub) { self.hub = hub }

    /// It differs whenever the room's message would.
    func version(of room: RoomName) -> Int { rooms[room]?.version ?? 0 }

    func message(of room: RoomName) -> JSONObject {
        ["type": "alerts", "alerts": (rooms[room]?.alerts ?? []).reversed().map(\.fields)]
    }

    func hear(_ event: RoomEvent, in place: Place) {
        guard case .zone(let crossing) = event, let room = place.room else { return }
        // A load tells of the visits that are going on, and letting a room go ends them with nobody leaving.
        let isLive = hub.isLoaded(.place(place))
        guard isLive || crossing.isInside else { return }
        let now = hub.scheduler.wall
        let time = crossing.time ?? now
        changes += 1
        let alert = Alert(
            id: changes, user: crossing.user, zone: crossing.zone, isInside: crossing.isInside,
            reason: crossing.reason, time: time, heardAt: isLive ? now : min(time, now))
        if !isLive, rooms[room]?.alerts.contains(where: alert.repeats) == true { return }
        makePlace(for: room)
        Self.add(alert, to: &rooms[room, default: History()])
    }

    func forget(_ key: RoomUser) {
        guard rooms[key.room]?.alerts.contains(where: { $0.user == key.user }) == true else { return }
        changes += 1
        rooms[key.room]?.alerts.removeAll { $0.user == key.user }
        rooms[key.room]?.version = changes
    }

    private func makePlace(for room: RoomName) {
        guard rooms.count >= Self.roomLimit, rooms[room] == nil,
            let quietest = rooms.min(by: { $0.value.version < $1.value.version })
        else { return }
        rooms[quietest.key] = nil
    }

    private static func add(_ alert: Alert, to history: inout History) {
        history.alerts.insert(alert, at: history.alerts.partitionPoint { $0.heardAt <= alert.heardAt })
        if history.alerts.count > alertLimit { history.alerts.removeFirst() }
        history.version = alert.id
    }
}

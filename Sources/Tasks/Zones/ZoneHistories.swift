import Containers
import Rooms
import Signals
import Text
import Time
import Zones

/// The leader's changes to the `ZoneHistoryRecord`s, which are gathered and written at each tick.
final class ZoneHistories {
    typealias History = ZoneHistoryRecord.Value

    private static let mostVisits = 128

    private unowned let hub: Hub
    private var changed: [RoomUser: History] = [:]
    /// It may still have some whose rows have expired.
    private var usersInManagedRooms = Groups<RoomName, UserID>()

    init(_ hub: Hub) {
        self.hub = hub
        if hub.rules.hasManagedRooms { hub.zoneHistories.walkKeys().forEach(file) }
    }

    subscript(key: RoomUser) -> History? { changed[key] ?? hub.zoneHistories[key] }

    func heard(_ key: RoomUser, from time: Timestamp?, at place: Position? = nil) {
        let now = hub.scheduler.wall
        change(key) { history in
            history.heardAt = now
            history.isSilent = false
            // A fast clock must not make every later fix late.
            if let time, time.seconds <= now.seconds + Verdict.clockTolerance {
                (history.judgedUpTo, history.place) = (time, place)
            }
        }
    }

    func note(_ passage: Visitor.Passage, of key: RoomUser) {
        let crossing = passage.crossing
        let zone = ExactText(crossing.zone)
        let time = crossing.time ?? hub.scheduler.wall
        change(key) { history in
            for index in history.visits.indices
            where history.visits[index].zone == zone && history.visits[index].after == nil {
                history.visits[index].after = crossing.isInside ? history.visits[index].first : time
            }
            if crossing.isInside {
                history.visits.append(VisitSpan(zone: zone, before: passage.lastBefore, first: time))
            }
        }
    }

    func change(_ key: RoomUser, _ body: (inout History) -> Void) {
        var history = self[key] ?? History(heardAt: hub.scheduler.wall)
        body(&history)
        if history.visits.count > Self.mostVisits, let oldest = history.visits.firstIndex(where: { $0.after != nil }) {
            history.visits.remove(at: oldest)
        }
        changed[key] = history
        file(key)
    }

    /// A row says which fixes are late, so all that the others have caused must be on record before it.
    func write() {
        guard !changed.isEmpty else { return }
        hub.feed.writeWhatIsGathered()
        hub.feed.checkpoint()
        for (key, history) in changed { hub.zoneHistories.set(history, for: key) }
        changed = [:]
    }

    func delete(_ key: RoomUser) {
        changed[key] = nil
        usersInManagedRooms.remove(key.user, from: key.room)
        hub.zoneHistories.set(nil, for: key)
    }

    func deleteAll(in room: RoomName) { for user in usersInManagedRooms[room] { delete(RoomUser(user, in: room)) } }

    private func file(_ key: RoomUser) {
        if hub.rules.isManaged(key.room) { usersInManagedRooms.insert(key.user, under: key.room) }
    }
}

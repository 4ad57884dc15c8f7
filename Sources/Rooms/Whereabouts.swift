import Containers
import Signals
import Text

/// Which zones a room's users are in.
final class Whereabouts {
    /// Each user's enterings, by the zones' names.
    private(set) var visits = ShardedDictionary<UserID, [ZoneCrossing]>()

    var isEmpty: Bool { visits.isEmpty }

    /// False if the user was on that side already.
    func record(_ crossing: ZoneCrossing) -> Bool {
        var enterings = visits[crossing.user] ?? []
        let wasInside = enterings.contains { $0.zone.isExactly(crossing.zone) }
        enterings.removeAll { $0.zone.isExactly(crossing.zone) }
        if crossing.isInside { enterings.append(crossing) }
        visits[crossing.user] = enterings.isEmpty ? nil : enterings.sorted { ExactText($0.zone) < ExactText($1.zone) }
        return wasInside != crossing.isInside
    }
}

extension Hub {
    /// The entering of everyone who is in a zone, for a walk over many turns.
    package func walkZoneVisits() -> some Sequence<(crossing: ZoneCrossing, room: RoomName)> {
        walkRoomNames().lazy.flatMap { [self] room in
            let visits = { self.rooms[.room(room)]?.whereabouts?.visits ?? ShardedDictionary() }
            return ShardedDictionary.walkKeys(of: visits).lazy.flatMap { visits()[$0] ?? [] }
                .map { (crossing: $0, room: room) }
        }
    }
}

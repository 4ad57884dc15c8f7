import Containers
import Signals

extension Hub {
    /// Everyone whom a room knows, for a walk over many turns: those with a position, its members, and those it
    /// remembers. Someone who is several of these comes as often.
    package func walkUsers(in name: RoomName) -> AnyIterator<UserID> {
        let room = { self.rooms[.room(name)] }
        let walks = [
            ShardedDictionary.walkKeys { room()?.positions ?? ShardedDictionary() },
            ShardedDictionary.walkKeys { room()?.members ?? ShardedDictionary() },
            AnyIterator(seen.table.keys(in: name).lazy.map(\.user).makeIterator()),
        ]
        return AnyIterator(walks.joined().makeIterator())
    }

    /// Whether a position stays when its user leaves. Anyone can make up guests, so theirs never do.
    package func keeps(_ location: Signal?, in room: RoomName) -> Bool {
        guard let location, !location.isGuest, locationRules(in: room).keeps else { return false }
        return sanction(on: location.user, in: .room(room)) == nil
    }

    package func memberCount(in name: RoomName) -> Int { rooms[.room(name)]?.members.count ?? 0 }

    package func positionCount(in name: RoomName) -> Int { rooms[.room(name)]?.positions.count ?? 0 }
}

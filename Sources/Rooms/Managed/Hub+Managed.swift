import Signals
import Time

/// Whether a room is there, and what becomes of it on this gateway when its settings change.
extension Hub {
    /// A room that is not managed always exists. For a managed room that has not loaded, false means "not known".
    package func exists(_ room: RoomName) -> Bool { !rules.isManaged(room) || managed.settings[room] != nil }

    /// Whether a managed room has ended as the tasks see it. This is true later than `exists` turns false, because they
    /// still have to hear what was sent before the end.
    package func isOver(_ room: RoomName) -> Bool { rules.isManaged(room) && rules.settings(of: room) == nil }

    /// Throws if a managed room is known not to exist. A room that has not loaded passes, since the gateways that hear
    /// it judge what is sent there.
    package func checkExists(_ place: Place) throws(Refusal) {
        if let room = place.room, !exists(room), isLoaded(.place(place)) { throw .noRoom(room) }
    }

    /// Whether it must load before anyone can be told if they may enter.
    package func awaitsSettings(of room: RoomName) -> Bool { rules.isManaged(room) && !isLoaded(.place(.room(room))) }

    /// A client does not ask again after a refusal, so a socket waits for as long as the broker is away.
    package func whenSettingsAreKnown(
        of rooms: [RoomName], while isWanted: @escaping () -> Bool, do work: @escaping () -> Void
    ) {
        let scopes = rooms.filter(awaitsSettings).map { Scope.place(.room($0)) }
        guard !scopes.isEmpty else { return work() }
        scopes.forEach(watch)
        loaded.wait(for: scopes, atMost: 2) { [self] _ in
            if isWanted() { whenSettingsAreKnown(of: rooms, while: isWanted, do: work) }
            scopes.forEach(unwatch)
        }
    }

    /// `forget` is given each user of whom this gateway is to hold nothing more.
    package func whenForgetting(_ forget: @escaping (RoomUser) -> Void) { forgetters.append(forget) }

    func followSettings(of name: RoomName) {
        seen.table.followRules(in: name)
        rooms[.room(name)]?.refresh()
    }

    /// Puts its apps out, and drops all of it but what the tasks still need.
    func empty(_ name: RoomName) {
        bans.deleteAll(in: name)
        seen.table.deleteAll(in: name)
        zones.deleteAll(in: name)
        let members = rooms[.room(name)]?.everyMember ?? []
        if let room = rooms[.room(name)] {
            tables.upkeep.forEach(members + room.positions.keys) { [self] user in
                for forget in forgetters { forget(RoomUser(user, in: name)) }
            }
            for index in recordIndexes { index.deleteAll(in: room) { _ in true } }
            room.refresh()
        }
        backend.empty(name, members: members)
        roomList.review(name)
    }
}

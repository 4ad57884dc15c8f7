import Containers
import Signals
import Time

/// Works out when each user of a room with `remember` was last seen, and has the leader retain it.
///
/// Every gateway works it out, so that a reader finds it at once, and a leader that dies takes none with it.
final class SeenBook {
    /// By then a leader has written it, even if the last one fell silent just before.
    private static let longestWait: Seconds = 30

    private unowned let hub: Hub
    private let chores: Chores
    /// What the broker may not have yet.
    private var drafts = ShardedDictionary<RoomUser, LastSeen>()
    private var ends = Deadlines<RoomUser>()
    private var unwritten: Set<RoomUser> = []

    init(_ hub: Hub) {
        self.hub = hub
        chores = Chores(.fleets, on: hub.scheduler)
    }

    subscript(key: RoomUser) -> LastSeen? {
        let seen = drafts[key] ?? hub.rooms[.room(key.room)]?.whereabouts?.seen[key.user]
        guard let seen, isRemembered(seen.time, in: key.room) else { return nil }
        let isPositionOld = seen.location?.time.map { !isRemembered($0, in: key.room) } ?? false
        return isPositionOld ? LastSeen(seen.user, name: seen.name, time: seen.time, location: nil) : seen
    }

    func left(_ member: Signal, from place: Place) {
        guard let key = key(of: member, in: place) else { return }
        let known = self[key]
        let name = member.name ?? known?.name
        let time = member.lastHeard(at: hub.scheduler.wall)
        draft(LastSeen(key.user, name: name, time: max(time, known?.time ?? time), location: known?.location), of: key)
    }

    /// Someone with a position and no presence was last seen at their last fix.
    func ended(_ location: Signal, of member: Signal?, in place: Place) {
        guard let key = key(of: member ?? location, in: place) else { return }
        let (now, known) = (hub.scheduler.wall, self[key])
        let heard = member?.lastHeard(at: now)
        let taken = location.time ?? heard ?? now
        var dated = location
        dated.time = taken
        let name = member?.name ?? location.name ?? known?.name
        let time = max(taken, heard ?? taken, known?.time ?? taken)
        draft(LastSeen(key.user, name: name, time: time, location: dated), of: key)
    }

    /// A position that was taken back is not remembered either.
    func positionWithdrawn(of key: RoomUser) {
        guard let known = self[key], known.location != nil else { return }
        draft(LastSeen(key.user, name: known.name, time: known.time, location: nil), of: key)
    }

    /// The leader's own draft may be newer than the one that has come back.
    func heard(_ seen: LastSeen?, of key: RoomUser) { if seen == nil || hub.standing != .leading { discard(key) } }

    func tick() { chores.drain { [self] in ends.popExpired(at: hub.scheduler.now).map(discard) != nil } }

    func standingChanged(from before: Standing) {
        if hub.standing == .leading { drafts.keys.forEach(writeSoon) }
        if before == .leading { Array(unwritten).forEach(write) }
    }

    /// Anyone can make up guests, and nobody could ask for one by their id.
    private func key(of signal: Signal, in place: Place) -> RoomUser? {
        guard let room = place.room, hub.rules.audience(of: room).remember > 0, !signal.isGuest,
            hub.isLoaded(.place(place)), hub.sanction(of: signal.user, in: place) == nil
        else { return nil }
        return RoomUser(signal.user, in: room)
    }

    private func lifetime(of time: Timestamp, in room: RoomName) -> Seconds {
        let remember = hub.rules.audience(of: room).remember
        return remember - max(hub.scheduler.wall.seconds - time.seconds, 0)
    }

    private func isRemembered(_ time: Timestamp, in room: RoomName) -> Bool { lifetime(of: time, in: room) > 0 }

    private func draft(_ seen: LastSeen, of key: RoomUser) {
        drafts[key] = seen
        ends.set(key, at: hub.scheduler.now + Self.longestWait)
        if hub.standing == .leading { writeSoon(key) }
    }

    private func discard(_ key: RoomUser) {
        drafts[key] = nil
        ends.cancel(key)
        unwritten.remove(key)
    }

    private func writeSoon(_ key: RoomUser) {
        if unwritten.insert(key).inserted { chores.later { [self] in write(key) } }
    }

    private func write(_ key: RoomUser) {
        guard unwritten.remove(key) != nil, let seen = self[key] else { return }
        let seconds = Int(lifetime(of: seen.time, in: key.room).rounded(.up))
        do { try hub.backend.publish(.seen(seen, key.room, lifetime: seconds), in: .room(key.room), .queued) } catch {
            discard(key)
        }
    }
}

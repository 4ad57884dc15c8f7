import Containers
import Signals
import Time

/// Works out when each user of a room with `remember` was last seen.
///
/// Every gateway does, so that a reader finds it at once, and a leader that dies takes none with it.
final class Sightings {
    let table: RetainedTable<SeenRecord>
    private unowned let hub: Hub
    /// When each position that is shown and has no date of its own arrived.
    private var arrivals = ShardedDictionary<RoomUser, Timestamp>()

    init(_ hub: Hub) {
        self.hub = hub
        table = hub.tables.table(of: SeenRecord.self)
    }

    /// A position is forgotten by its own age, which may be greater than that of its user's leaving.
    subscript(key: RoomUser) -> LastSeen? {
        guard let seen = table[key], isRemembered(seen.time, in: key.room) else { return nil }
        let isPositionOld = seen.location?.time.map { !isRemembered($0, in: key.room) } ?? false
        return isPositionOld ? LastSeen(seen.user, name: seen.name, time: seen.time, location: nil) : seen
    }

    func left(_ member: Signal, from place: Place, at departure: Timestamp) {
        guard let key = key(of: member, in: place) else { return }
        let known = self[key]
        let heard = member.lastHeard(at: departure)
        let time = max(heard, known?.time ?? heard)
        remember(LastSeen(key.user, name: member.name ?? known?.name, time: time, location: known?.location), of: key)
    }

    /// The backend may have forgotten a position by the time that it ends, so it is asked now.
    func shown(_ location: Signal, in place: Place) {
        guard let room = place.room, location.time == nil || !arrivals.isEmpty else { return }
        let key = RoomUser(location.user, in: room)
        arrivals[key] = location.time == nil && hub.rules.audience(of: room).remember > 0 ? arrival(of: key) : nil
    }

    func ended(_ location: Signal, of member: Signal?, in place: Place, at end: Timestamp) {
        guard let room = place.room else { return }
        let key = RoomUser(location.user, in: room)
        let arrival = arrivals.removeValue(forKey: key) ?? arrival(of: key)
        remember(location, arrivedAt: arrival, of: member, in: place, at: end)
    }

    private func arrival(of key: RoomUser) -> Timestamp? {
        let moment = hub.scheduler.moment
        return hub.backend.instant(ofPosition: key).flatMap {
            Timestamp(seconds: moment.wall.seconds - (moment.now - $0))
        }
    }

    /// Someone with a position and no presence was last seen at their last fix.
    private func remember(
        _ location: Signal, arrivedAt arrival: Timestamp?, of member: Signal?, in place: Place, at end: Timestamp
    ) {
        guard let key = key(of: member ?? location, in: place) else { return }
        let known = self[key]
        let heard = member?.lastHeard(at: end)
        let taken = location.time ?? min(arrival ?? heard ?? end, end)
        var dated = location
        dated.time = taken
        let name = member?.name ?? location.name ?? known?.name
        let time = max(taken, heard ?? taken, known?.time ?? taken)
        remember(LastSeen(key.user, name: name, time: time, location: dated), of: key)
    }

    /// For a device that said `offline` while no gateway was listening. The time is the earliest at which it can have.
    func leftUnheard(_ key: RoomUser, from location: Signal?, at time: Timestamp) {
        guard hub.state(of: .room(key.room))?.isMember(key.user) == false, self[key].map({ $0.time < time }) != false
        else { return }
        let member = Signal(.presence(online: true), user: key.user, name: location?.name)
        // A position that we have only loaded had arrived before they went.
        if let arrival = arrivals[key] { arrivals[key] = min(arrival, time) }
        if let location { remember(location, arrivedAt: arrivals[key], of: member, in: .room(key.room), at: time) }
        left(member, from: .room(key.room), at: time)
    }

    /// A position that was taken back is not remembered either.
    func positionWithdrawn(of key: RoomUser) {
        guard let known = self[key], known.location != nil else { return }
        remember(LastSeen(key.user, name: known.name, time: known.time, location: nil), of: key)
    }

    private func remember(_ seen: LastSeen, of key: RoomUser) {
        if isRemembered(seen.time, in: key.room) { table.set(seen, for: key) }
    }

    /// Anyone can make up guests, and nobody could ask for one by their id.
    private func key(of signal: Signal, in place: Place) -> RoomUser? {
        guard let room = place.room, hub.rules.audience(of: room).remember > 0, !signal.isGuest,
            hub.isLoaded(.place(place)), hub.exists(room), hub.sanction(on: signal.user, in: place) == nil,
            !hub.erasures.isUnderWay(RoomUser(signal.user, in: room))
        else { return nil }
        return RoomUser(signal.user, in: room)
    }

    private func isRemembered(_ time: Timestamp, in room: RoomName) -> Bool {
        hub.rules.audience(of: room).timeLeft(toRemember: time, at: hub.scheduler.wall) > 0
    }
}

extension Hub {
    package func noteUnheardLeaving(of key: RoomUser, from location: Signal?, at time: Timestamp) {
        seen.leftUnheard(key, from: location, at: time)
    }
}

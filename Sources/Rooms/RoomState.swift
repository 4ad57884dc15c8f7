import Containers
import Signals
import Text
import Time

/// A loaded room as one listener may know it. Read it at once: it is a view, not a copy.
package struct RoomState {
    /// Nil for a room that holds nothing.
    private let room: Room?
    private let name: RoomName?
    private unowned let hub: Hub
    private let showsMembers: Bool
    private let showsPositions: Bool
    private let follower: FollowerView?
    private let now: Seconds

    init(_ room: Room?, at place: Place, in hub: Hub, showing shown: Set<Signal.Kind>, to follower: FollowerView? = nil)
    {
        self.room = room
        self.hub = hub
        name = place.room
        showsMembers = shown.contains(.presence)
        showsPositions = shown.contains(.location)
        self.follower = follower
        now = hub.scheduler.now
    }

    /// Each member's `online` presence.
    package var members: [Signal] {
        if let followed { return member(followed).map { [$0] } ?? [] }
        return showsMembers ? room?.members.values.map(\.signal) ?? [] : []
    }

    package var memberCount: Int { showsMembers && followed == nil ? room?.members.count ?? 0 : members.count }
    package var positionCount: Int { showsPositions && followed == nil ? room?.positions.count ?? 0 : positions.count }

    package func isMember(_ user: UserID) -> Bool { lists(user) && room?.members[user] != nil }

    package func member(_ user: UserID) -> Signal? { lists(user) ? shown(room?.members[user]?.signal) : nil }

    /// The location of each user who has a position.
    package var positions: [Signal] {
        if let followed { return position(of: followed).map { [$0] } ?? [] }
        return showsPositions ? room?.positions.values.map(\.signal) ?? [] : []
    }

    package func position(of user: UserID) -> Signal? { locates(user) ? shown(room?.positions[user]?.signal) : nil }

    package func zones(of user: UserID) -> [String] {
        guard locates(user), let visits = room?.whereabouts?.visits[user] else { return [] }
        return visits.map(\.zone).filter { follower?.shows(zone: $0) ?? true }
    }

    /// A last-seen record reveals both presence and position, so each part is shown only to a listener that may see it
    /// live.
    package func lastSeen(of user: UserID) -> LastSeen? {
        guard let name, let seen = hub.seen[RoomUser(user, in: name)] else { return nil }
        let location = locates(user) && hub.sanction(on: user, in: .room(name)) == nil ? shown(seen.location) : nil
        guard lists(user) || location != nil else { return nil }
        return LastSeen(user, name: seen.name, time: seen.time, location: location)
    }

    /// Those who are remembered, and are not members now.
    package var departed: [LastSeen] {
        guard let name else { return [] }
        return hub.seen.table.keys(in: name).compactMap { room?.members[$0.user] == nil ? lastSeen(of: $0.user) : nil }
    }

    package var isOccupied: Bool { room?.isOccupied ?? false }

    /// Its `lifetime` is what is left of it.
    package func record(at address: DoorAddress, path: [String]) -> DoorRecord? {
        room?.records[RecordKey(address: address, path: path)]?.current(at: now)
    }

    package func recordCount(at address: DoorAddress, in folder: [String]) -> Int {
        room?.records.count(in: RecordKey(address: address, path: folder)) ?? 0
    }

    /// The last level of each one's path, with its payload, in no order.
    package func recordPayloads(at address: DoorAddress, in folder: [String]) -> [(name: ExactText, payload: Bytes)] {
        let stored = room?.records.all(in: RecordKey(address: address, path: folder)) ?? []
        return stored.compactMap { record in
            record.key.path.last.flatMap { record.expiry > now ? ($0, record.payload) : nil }
        }
    }

    /// Those whose path is `folder` and one more level, oldest first.
    package func records(at address: DoorAddress, in folder: [String]) -> [DoorRecord] {
        let stored = room?.records.all(in: RecordKey(address: address, path: folder)) ?? []
        return stored.sorted { $0.age < $1.age }.compactMap { $0.current(at: now) }
    }

    private var followed: UserID? { follower?.user }

    private func shown(_ signal: Signal?) -> Signal? {
        guard let signal, let follower else { return signal }
        return follower.showing(signal)
    }

    private func lists(_ user: UserID) -> Bool { showsMembers && (followed == nil || followed == user) }

    private func locates(_ user: UserID) -> Bool { showsPositions && (followed == nil || followed == user) }
}

import Signals
import Text
import Time

/// A loaded room as one listener may know it. Read it at once: it is a view, not a copy.
package struct RoomState {
    /// Nil for a room that holds nothing.
    private let room: Room?
    private let showsMembers: Bool
    private let showsPositions: Bool
    private let followed: UserID?
    private let now: Seconds

    init(_ room: Room?, showing shown: Set<Signal.Kind>, of followed: UserID? = nil, at now: Seconds) {
        self.room = room
        showsMembers = shown.contains(.presence)
        showsPositions = shown.contains(.location)
        self.followed = followed
        self.now = now
    }

    /// Each member's `online` presence.
    package var members: [Signal] { showsMembers ? room?.members.values.map(\.signal) ?? [] : [] }
    package var memberCount: Int { showsMembers ? room?.members.count ?? 0 : 0 }

    package func isMember(_ user: UserID) -> Bool { showsMembers && room?.members[user] != nil }

    package func member(_ user: UserID) -> Signal? { showsMembers ? room?.members[user]?.signal : nil }

    /// The location of each user who has a position.
    package var positions: [Signal] {
        if let followed { return position(of: followed).map { [$0] } ?? [] }
        return showsPositions ? room?.positions.values.map(\.signal) ?? [] : []
    }

    package func position(of user: UserID) -> Signal? {
        showsPositions && (followed == nil || followed == user) ? room?.positions[user]?.signal : nil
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
}

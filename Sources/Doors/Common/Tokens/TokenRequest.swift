import Signals

/// For `gangway token`.
package struct TokenRequest {
    package let user: UserID?
    /// The one user whom its holder is to see.
    package let followed: UserID?
    package let room: RoomName
    package let name: String?
    /// Seconds since 1970.
    package let expiry: Int
    /// Its holder is only to report their own position and presence.
    package var isTracker = false
    /// For a follower: the keys of `data` and `info`, and the zones.
    package var shownKeys: [String] = []
    package var shownZones: [String] = []

    package init(user: UserID?, followed: UserID? = nil, room: RoomName, name: String?, expiry: Int) {
        self.user = user
        self.followed = followed
        self.room = room
        self.name = name
        self.expiry = expiry
    }

    /// For a door that shows a token's holder the whole room.
    package func requireUser() throws(Refusal) -> UserID {
        guard let user, followed == nil else { throw Refusal("--follow is only for --door http") }
        return user
    }

    package func unserved(by door: DoorID) -> Refusal {
        Refusal("the file needs \(door).secret, and a \(door) entry for the room \(room)")
    }
}

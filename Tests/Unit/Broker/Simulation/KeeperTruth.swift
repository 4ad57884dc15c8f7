import Signals
import Time

/// What is so in the world of a `KeeperSchedule`, and what no gateway can be expected to know.
struct KeeperTruth {
    struct Ban {
        let isMute: Bool
        let until: Seconds?
    }

    /// Those who are online, with the latitude of any position.
    var devices: [RoomUser: Int?] = [:]
    /// Devices on topics of their own, which an input reads.
    var vans: Set<RoomUser> = []
    var bans: [RoomUser: Ban] = [:]
    var likesEver: [RoomName: Int] = [:]
    var likesSinceReset: [RoomName: Int] = [:]
    /// By topic, what the broker had when it last lost its state, if that must come back.
    var leastLikes: [String: Int] = [:]
    /// When each user last went, if a leader surely saw that and the broker has not lost it since.
    var departures: [RoomUser: Seconds] = [:]

    /// The broker has gone back on their last change, and no gateway that surely heard it has survived.
    var unsureBans: Set<RoomUser> = []
    var unsureResets: Set<RoomName> = []
    /// A leader said something of them and lost the broker before it could record that, or the record itself was lost.
    var unsureWords: Set<RoomUser> = []
    /// The same for what it retained. What is so is always retained again, but a ghost is known only by its record.
    var unsureGhosts: Set<RoomUser> = []
    /// The broker has lost its state, and no gateway that surely had all of it has survived.
    var hasLostRecords = false

    var members: Set<RoomUser> { vans.union(devices.keys) }
    var positions: [RoomUser: Int] { devices.compactMapValues { $0 } }

    func mostLikes(in room: RoomName) -> Int { (unsureResets.contains(room) ? likesEver : likesSinceReset)[room] ?? 0 }
}

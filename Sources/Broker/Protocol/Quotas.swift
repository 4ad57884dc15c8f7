import Containers
import Signals

/// Counts what the limits bound, so that no device or app can use up what all must share.
final class Quotas {
    var limits: PresenceLimits
    var claimCount = 0
    var positionCount = 0
    /// The weights of all claims, and of all positions.
    var claimBytes = 0
    var positionBytes = 0
    /// The members and current positions of each place.
    var occupants = Counts<Place>()
    private var topicsByUser = Counts<UserID>()

    init(_ limits: PresenceLimits) { self.limits = limits }

    func checkRoomForClaim(in place: Place) throws(Refusal) {
        try checkRoom(for: place)
        guard claimCount < limits.members else { throw .limit(limits.members, of: "members", key: "members") }
    }

    func checkRoomForPosition(in room: RoomName) throws(Refusal) {
        try checkRoom(for: .room(room))
        guard positionCount < limits.positions else {
            throw .limit(limits.positions, of: "positions", key: "positions")
        }
    }

    /// `floor` is for claims that are on their way, and not counted yet.
    func checkClaimBytes(growingBy growth: Int, fromAtLeast floor: Int = 0) throws(Refusal) {
        guard growth > 0, max(claimBytes, floor) + growth > limits.memberData else { return }
        throw .limit(limits.memberData, of: "bytes of members' data", key: "member_data")
    }

    func checkPositionBytes(growingBy growth: Int) throws(Refusal) {
        guard growth > 0, positionBytes + growth > limits.positionData else { return }
        throw .limit(limits.positionData, of: "bytes of positions' data", key: "position_data")
    }

    func addTopic(of user: UserID) throws(Refusal) {
        let limit = limits.topicsPerUser
        guard topicsByUser[user] < limit else {
            throw .unavailable("this user has \(limit) claims and positions already (limits.topics_per_user)")
        }
        topicsByUser.add(user)
    }

    func removeTopic(of user: UserID) { topicsByUser.remove(user) }

    private func checkRoom(for place: Place) throws(Refusal) {
        guard occupants[place] == 0, occupants.keyCount >= limits.rooms else { return }
        throw .limit(limits.rooms, of: "rooms", key: "rooms")
    }
}

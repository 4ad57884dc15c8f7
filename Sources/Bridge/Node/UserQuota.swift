import Containers
import Signals

/// Counts each user's positions and device claims, so that one device cannot use up what all must share.
struct UserQuota {
    private var counts = ShardedDictionary<UserID, Int>()

    mutating func add(for user: UserID, limit: Int) throws(Refusal) {
        guard counts[user, default: 0] < limit else {
            throw Refusal("this user has \(limit) claims and positions already (limits.topics_per_user)")
        }
        counts[user, default: 0] += 1
    }

    mutating func remove(for user: UserID) { counts[user] = counts[user].flatMap { $0 > 1 ? $0 - 1 : nil } }
}

import Containers
import Signals
import Text

/// The members of one place. A user is a member while at least one claim counts.
struct Roster {
    private struct Claim {
        let holder: ExactText
        var presence: SharedSignal
    }

    /// Oldest first. The oldest claim's name and info stand for the member.
    private var claims = ShardedDictionary<UserID, [Claim]>()

    var count: Int { claims.count }
    var members: [Signal] { claims.values.compactMap { $0.first?.presence.signal } }

    subscript(user: UserID) -> Signal? { claims[user]?.first?.presence.signal }

    func claimCount(of user: UserID) -> Int { claims[user]?.count ?? 0 }

    /// True if the user has just become a member.
    mutating func add(_ presence: SharedSignal, holder: ExactText) -> Bool {
        let user = presence.signal.user
        if let index = claims[user]?.firstIndex(where: { $0.holder == holder }) {
            claims[user]?[index].presence = presence
            return false
        }
        claims[user, default: []].append(Claim(holder: holder, presence: presence))
        return claimCount(of: user) == 1
    }

    /// The member, if this was their last claim.
    mutating func remove(_ user: UserID, holder: ExactText) -> Signal? {
        guard let index = claims[user]?.firstIndex(where: { $0.holder == holder }) else { return nil }
        guard claimCount(of: user) > 1 else { return claims.removeValue(forKey: user)?.first?.presence.signal }
        claims[user]?.remove(at: index)
        return nil
    }
}

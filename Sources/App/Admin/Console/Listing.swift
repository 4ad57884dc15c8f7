import JSON
import Signals
import Time

/// Which of a room's users one console has been told of, and which it is due to be told of. It lists a bounded number
/// of those who are here, and the last who left. A user who changes often is told once, as they are by then.
struct Listing {
    static let hereLimit = 5000
    static let leftLimit = 500
    private static let usersInStep = 20
    /// A position that is only renewed is no event, so those who are listed are looked at this often.
    private static let reviewInterval: Seconds = 5
    private static let shortestWalkInterval: Seconds = 30

    /// With the date that each was told with.
    private var here: [UserID: Timestamp?] = [:]
    private var left: [UserID: Timestamp] = [:]
    private var omitsSomeHere = false
    /// Those who left at this time or before have no place.
    private var leftCutoff: Timestamp?
    private var due: Set<UserID> = []
    private var unreviewed: [UserID] = []
    private var unwalked: AnyIterator<UserID>?
    private var wantsWalk = true
    private var hasMissedSome = false
    private var nextReview = Seconds(0)
    private var nextWalk = Seconds(0)
    private var toldBounds: JSONObject?

    var hasWork: Bool { !due.isEmpty || !unreviewed.isEmpty || unwalked != nil }

    mutating func note(_ user: UserID) {
        if due.count < 2 * Self.hereLimit || isListed(user) { due.insert(user) } else { hasMissedSome = true }
    }

    /// For a room that has loaded, perhaps again.
    mutating func walkRoom() { wantsWalk = true }

    mutating func tick(at now: Seconds, walk: () -> AnyIterator<UserID>) {
        if now >= nextReview, unreviewed.isEmpty {
            unreviewed = Array(here.keys) + left.keys
            nextReview = now + Self.reviewInterval
        }
        let hasFreePlaces =
            omitsSomeHere && here.count < Self.hereLimit || leftCutoff != nil && left.count < Self.leftLimit
        guard wantsWalk || (hasFreePlaces || hasMissedSome) && unwalked == nil && now >= nextWalk else { return }
        due.formUnion(Array(here.keys) + left.keys)
        unwalked = walk()
        nextWalk = now + Self.shortestWalkInterval
        wantsWalk = false
        hasMissedSome = false
        omitsSomeHere = false
        leftCutoff = nil
    }

    /// Looks at a few users, and gives what there is to tell of them.
    mutating func step(view: (UserID) -> UserView) -> JSONObject? {
        var news: [JSONObject] = []
        for _ in 0..<Self.usersInStep {
            if let user = due.popFirst() { news += list(view(user)) }
            if let user = unreviewed.popLast(), case let view = view(user), isOutdated(view) { news += list(view) }
            if let user = unwalked?.next() {
                if !isListed(user) { news += list(view(user)) }
            } else {
                unwalked = nil
            }
        }
        let bounds: JSONObject = [
            "omitsSomeHere": omitsSomeHere, "omitsSomeLeft": leftCutoff != nil, "isWalking": unwalked != nil,
        ]
        guard !news.isEmpty || bounds != toldBounds else { return nil }
        toldBounds = bounds
        return ["type": "users", "users": news, "bounds": bounds]
    }

    private func isListed(_ user: UserID) -> Bool { here[user] != nil || left[user] != nil }

    private func isOutdated(_ view: UserView) -> Bool {
        let told = here[view.user] ?? left[view.user]
        return abs((view.date?.seconds ?? 0) - (told?.seconds ?? 0)) > 1
    }

    /// An id alone takes that user off the console's list.
    private mutating func list(_ view: UserView) -> [JSONObject] {
        let user = view.user
        let wasListed = here.removeValue(forKey: user) != nil || left.removeValue(forKey: user) != nil
        if view.isHere, here.count < Self.hereLimit {
            here[user] = .some(view.date)
            return [view.summary]
        }
        if view.isHere { omitsSomeHere = true }
        guard let time = view.lastSeen?.time, leftCutoff.map({ time > $0 }) ?? true else {
            return wasListed ? [["user": user]] : []
        }
        left[user] = time
        guard left.count > Self.leftLimit, let oldest = left.min(by: { $0.value < $1.value }) else {
            return [view.summary]
        }
        left[oldest.key] = nil
        leftCutoff = oldest.value
        return [view.summary, ["user": oldest.key]]
    }
}

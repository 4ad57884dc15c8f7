import Signals
import Text
import Time

/// Decides which changes in channels become webhooks, and when.
///
/// Every gateway keeps one and only the leader's speaks, so a new leader knows what is still to be told and repeats
/// nothing.
struct WebhookSchedule {
    /// Something with a value: 0 or 1, or for `count` the number of sockets.
    enum Subject: Hashable {
        case occupancy(ChannelName)
        case member(ChannelName, UserID)
        case count(ChannelName)
    }

    private enum Role {
        case following, leading
        /// Led until it lost the broker. If it leads again at once, nobody has told what changed meanwhile.
        case cutOff(backSince: Seconds?)
    }

    private struct Change {
        let told: Int
        var value: Int
        let due: Seconds
        let order: Int
    }

    /// An app that reloads its page is back within this.
    private static let departureDelay: Seconds = 3
    private static let countDelay: Seconds = 1
    /// Longer than it takes a gateway that is ready to find that it leads.
    private static let election: Seconds = 2

    private var role = Role.following
    /// At most one for each channel or member that the receivers know of, or that exists.
    private var changes: [Subject: Change] = [:]
    private var changeCount = 0

    var isLeading: Bool { if case .leading = role { true } else { false } }

    mutating func changed(_ subject: Subject, from old: Int, to new: Int, at now: Seconds) -> [WebhookEvent] {
        guard old != new else { return [] }
        if let waiting = changes[subject] {
            if waiting.told == new { changes[subject] = nil } else { changes[subject]?.value = new }
            return []
        }
        let delay = Self.delay(of: subject, becoming: new)
        switch role {
        case .leading where delay == 0: return [Self.event(subject, new)]
        case .following where delay == 0: return []
        case .leading, .following, .cutOff:
            changeCount += 1
            changes[subject] = Change(told: old, value: new, due: now + delay, order: changeCount)
            return []
        }
    }

    mutating func leadershipChanged(to isLeader: Bool, isReady: Bool, at now: Seconds) -> [WebhookEvent] {
        role = isLeader ? .leading : isReady ? .following : .cutOff(backSince: nil)
        return timePassed(to: now, isReady: isReady)
    }

    mutating func timePassed(to now: Seconds, isReady: Bool) -> [WebhookEvent] {
        if case .cutOff(let backSince) = role {
            guard isReady, let backSince, now >= backSince + Self.election else {
                role = .cutOff(backSince: isReady ? backSince ?? now : nil)
                return []
            }
            role = .following
        }
        let due = changes.filter { $0.value.due <= now }.sorted { $0.value.order < $1.value.order }
        for (subject, _) in due { changes[subject] = nil }
        return isLeading ? due.map { Self.event($0.key, $0.value.value) } : []
    }

    private static func delay(of subject: Subject, becoming value: Int) -> Seconds {
        switch subject {
        case .occupancy, .member: value == 0 ? departureDelay : 0
        case .count: countDelay
        }
    }

    private static func event(_ subject: Subject, _ value: Int) -> WebhookEvent {
        switch subject {
        case .occupancy(let channel): WebhookEvent(value > 0 ? .channelOccupied : .channelVacated, channel)
        case .member(let channel, let user):
            WebhookEvent(value > 0 ? .memberAdded : .memberRemoved, channel, ["user_id": user])
        case .count(let channel): WebhookEvent(.subscriptionCount, channel, ["subscription_count": value])
        }
    }
}

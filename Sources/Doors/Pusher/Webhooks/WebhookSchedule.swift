import Signals
import Time

/// Decides which changes in channels become webhooks, and when.
///
/// Every gateway keeps one, so a new leader knows what is still to be told and repeats nothing.
struct WebhookSchedule {
    /// Something with a value: 0 or 1, or for `count` the number of sockets.
    enum Matter: Hashable {
        case occupancy(ChannelName)
        case member(ChannelName, UserID)
        case count(ChannelName)
    }

    private struct Change {
        let told: Int
        var value: Int
        let order: Int
    }

    /// An app that reloads its page is back within this.
    private static let departureDelay: Seconds = 3
    private static let countDelay: Seconds = 1

    /// At most one for each channel or member that the receivers know of, or that exists.
    private var changes: [Matter: Change] = [:]
    private var dueNow: Set<Matter> = []
    private var dueLater = Deadlines<Matter>()
    private var changeCount = 0

    /// A departure waits for a `grace` that is longer than the usual delay.
    mutating func changed(_ matter: Matter, from old: Int, to new: Int, grace: Seconds = 0, at now: Seconds) {
        guard old != new else { return }
        if let waiting = changes[matter] {
            changes[matter]?.value = new
            if waiting.told == new { cancel(matter) }
            return
        }
        changeCount += 1
        changes[matter] = Change(told: old, value: new, order: changeCount)
        if let delay = Self.delay(of: matter, becoming: new) {
            dueLater.set(matter, at: now + max(delay, grace))
        } else {
            dueNow.insert(matter)
        }
    }

    /// What is not taken stays, and may still be cancelled by its opposite.
    mutating func takeDue(at now: Seconds) -> [WebhookEvent] {
        let due = (dueNow + dueLater.takeExpired(at: now)).compactMap { matter in
            changes.removeValue(forKey: matter).map { (matter: matter, change: $0) }
        }
        dueNow = []
        return due.sorted { $0.change.order < $1.change.order }.map { Self.event($0.matter, $0.change.value) }
    }

    private mutating func cancel(_ matter: Matter) {
        changes[matter] = nil
        dueNow.remove(matter)
        dueLater.cancel(matter)
    }

    private static func delay(of matter: Matter, becoming value: Int) -> Seconds? {
        switch matter {
        case .occupancy, .member: value == 0 ? departureDelay : nil
        case .count: countDelay
        }
    }

    private static func event(_ matter: Matter, _ value: Int) -> WebhookEvent {
        switch matter {
        case .occupancy(let channel): WebhookEvent(value > 0 ? .channelOccupied : .channelVacated, channel)
        case .member(let channel, let user):
            WebhookEvent(value > 0 ? .memberAdded : .memberRemoved, channel, ["user_id": user])
        case .count(let channel): WebhookEvent(.subscriptionCount, channel, ["subscription_count": value])
        }
    }
}

import Signals
import Time

/// Why a room turns down what a user sends.
package enum DropReason: String, CaseIterable, Sendable {
    case muted
    case notAllowed = "not_allowed"
    case perUser = "per_user"
}

/// Holds users to a room's `reactions`. A gateway has one for what its apps send, and one for all that it hears.
struct Usher {
    /// What someone sends, as far as a room's rules go.
    struct Utterance {
        let user: UserID?
        let kind: Signal.Kind?
        /// Nil for a reaction that cannot be read.
        let emoji: String?

        init(_ signal: Signal) {
            (user, kind) = (signal.user, signal.kind)
            emoji = if case .reaction(let emoji) = signal.body { emoji } else { nil }
        }

        init(_ event: DoorEvent, namedFor kind: Signal.Kind?, by rules: (any DoorRules)?) {
            user = event.user
            self.kind = kind
            emoji = kind == .reaction ? rules?.emoji(in: event) : nil
        }
    }

    private var rates = RateTable<RoomUser>()

    mutating func objection(to utterance: Utterance, in room: RoomName, under rules: AudienceRules, at time: Timestamp)
        -> (reason: DropReason, refusal: Refusal)?
    {
        guard utterance.kind == .like || utterance.kind == .reaction else { return nil }
        if utterance.kind == .reaction, let allowed = rules.allowed, utterance.emoji.flatMap(allowed.entry) == nil {
            return (.notAllowed, Refusal("that is not among the reactions of the room \(room)", cause: .forbidden))
        }
        guard let perUser = rules.perUser else { return nil }
        let key = RoomUser(utterance.user ?? .anonymous, in: room)
        guard !rates.admits(key, perSecond: perUser, at: time.seconds) else { return nil }
        let advice = key.user == .anonymous ? ", and all that name no user count as one" : ""
        return (
            .perUser, Refusal("a user may send \(perUser) likes and reactions a second" + advice, cause: .forbidden)
        )
    }

    mutating func forgetIdle(at now: Seconds) { rates.forgetIdle(at: now) }
}

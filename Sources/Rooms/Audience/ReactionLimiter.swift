import Signals
import Time

/// Why a room turns down what a user sends.
package enum DropReason: String, CaseIterable, Sendable {
    case muted
    case notAllowed = "not_allowed"
    case perUser = "per_user"
    case perAddress = "per_address"
    case noRoom = "no_room"
    case maxSpeed = "max_speed"
    case maxAccuracy = "max_accuracy"
}

/// What someone sends, as far as a room's rules go.
struct Utterance {
    let user: UserID?
    let kind: Signal.Kind?
    /// Nil for a reaction that cannot be read.
    let emoji: String?
    var isByGuest = false
    /// The sender's door, if they are a guest whose id lasts only as long as their connection or is their own choice.
    var transientDoor: DoorID?
    /// Known only to the gateway whose app sent it.
    var address: ClientAddress?
    /// It was sent at some time after this, and has waited to be read.
    var waitingSince: Timestamp?

    init(_ signal: Signal, from address: ClientAddress? = nil) {
        user = signal.user
        kind = signal.kind
        emoji = signal.emoji
        isByGuest = signal.isGuest
        transientDoor = signal.isTransient ? signal.door : nil
        self.address = address
        waitingSince = signal.mayHaveWaited ? signal.takenAt : nil
    }

    init(_ event: DoorEvent, namedFor kind: Signal.Kind?, by rules: (any DoorRules)?) {
        user = event.user
        self.kind = kind
        emoji = kind == .reaction ? rules?.emoji(in: event) : nil
    }
}

/// Holds users to a room's `reactions`. A gateway has one for what its apps send, and one for all that it hears.
package struct ReactionLimiter {
    typealias Objection = (reason: DropReason, refusal: Refusal)

    private struct Crowd: Hashable {
        let room: RoomName
        let address: ClientAddress
    }

    /// Some guests may give any id, and must not use up the rate of whoever really has it.
    private struct Sender: Hashable {
        let key: RoomUser
        let transientDoor: DoorID?
    }

    private var users = RateTable<Sender>()
    private var crowds = RateTable<Crowd>()
    /// How many signals each sender has been allowed beyond their rate since a stall or a backlog began. They may have
    /// as many as their rate would have allowed during that wait.
    private var arrears: [Sender: (since: Timestamp, count: Int)] = [:]
    private var hasNewArrears = false

    package init() {}

    mutating func objection(to utterance: Utterance, in room: RoomName, under rules: AudienceRules, at time: Timestamp)
        -> Objection?
    {
        guard utterance.kind == .like || utterance.kind == .reaction else { return nil }
        if utterance.kind == .reaction, let allowed = rules.allowed, utterance.emoji.flatMap(allowed.entry) == nil {
            return (.notAllowed, Refusal("that is not among the reactions of the room \(room)", cause: .forbidden))
        }
        // The user comes first, so that one who taps too fast does not use up what their neighbours share.
        let key = RoomUser(utterance.user ?? .anonymous, in: room)
        let sender = Sender(key: key, transientDoor: utterance.transientDoor)
        if let rate = rules.perUser, !users.admits(sender, perSecond: rate, at: time.seconds),
            !isOwed(sender, perSecond: rate, since: utterance.waitingSince, at: time)
        {
            let advice = key.user == .anonymous ? ", and all that name no user count as one" : ""
            let reason = "a user may send \(rate) likes and reactions a second" + advice
            return (.perUser, Refusal(reason, cause: .overRate))
        }
        if let address = utterance.address,
            let rate = utterance.isByGuest ? rules.perAddressOfGuests : rules.perAddress,
            !crowds.admits(Crowd(room: room, address: address), perSecond: rate, at: time.seconds)
        {
            let reason = "an address may send \(rate) likes and reactions a second (reactions.per_address)"
            return (.perAddress, Refusal(reason, cause: .overRate))
        }
        return nil
    }

    private mutating func isOwed(_ sender: Sender, perSecond rate: Int, since: Timestamp?, at time: Timestamp) -> Bool {
        guard let since else { return false }
        let count = arrears[sender].flatMap { $0.since == since ? $0.count : nil } ?? 0
        hasNewArrears = true
        guard Double(count + 1) <= Double(rate) * (time.seconds - since.seconds) else { return false }
        arrears[sender] = (since, count + 1)
        return true
    }

    mutating func forgetIdle(at now: Seconds) {
        if !hasNewArrears, !arrears.isEmpty { arrears = [:] }
        hasNewArrears = false
        users.forgetIdle(at: now)
        crowds.forgetIdle(at: now)
    }
}

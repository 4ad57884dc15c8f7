import Containers
import Signals
import Time

/// All that a gateway knows of one user's position in one room.
final class PositionEntry: HashableByIdentity {
    enum State: Equatable {
        /// We have sent one, and the broker has none that we know of. It is forgotten when none can come any more.
        case unheard(until: Seconds)
        case shown(until: Seconds)
        /// Too old to show. A longer `location.ttl` brings it back.
        case expired
        /// Its user has left. It is remembered while the broker has it, so that a replay does not bring it back.
        case ended
        /// Its user is back. If its owner saw them leave too, a deletion comes before this time. If not, only we did.
        case returning(at: Seconds)
        /// Its user has left, and its owner is not known. A living owner deletes it first, and nobody else would.
        case stray(deletedAt: Seconds)
    }

    /// What we have sent and not yet heard back. Nothing else is written to the topic meanwhile.
    struct Sending {
        let location: SharedSignal
        var until: Seconds
    }

    let key: RoomUser
    var state: State
    /// The last that was heard, except while the state is `unheard`.
    var location: SharedSignal { didSet { if let time = oldValue.outline.time { earlierDate = time } } }
    /// The date of the latest earlier fix that had one, so that an undated fix does not let older ones in.
    private(set) var earlierDate: Timestamp?
    var sending: Sending?
    /// The run that looks after it; nil for a device's, which we delete only once it is spent.
    var owner: RunID?
    /// From when its age counts.
    var datedAt: Seconds = 0
    /// When a device's message expires, which ends it whatever its `ttl`.
    var expiresAt = Seconds.infinity
    /// Until when the broker retains something on its topic.
    var retainedUntil = -Seconds.infinity
    /// Set while it is ours.
    var renewAt = Seconds.infinity
    /// The socket that sent it has gone, so it lasts only while its user is a member.
    var isAbandoned = false
    /// It has no owner, but came while its user had a claim that had lost its properties, so it is an app's.
    var hasLostItsOwner = false
    /// The last that was heard was not retained, so whatever the broker has is older.
    var isUnretained = false
    /// A load finds it ended unless its user is a member.
    var needsMember = false
    /// For a position from an input, the number of the device's message that it was made from.
    var cause: MessageNumber?
    /// For a device's position, what the broker retains on its user's own topic.
    var copy = RetainedCopy()
    /// That copy says that it has ended.
    var isEndOnRecord = false
    /// We have it from what was retained, and have heard nothing since.
    var isFromReplay = false
    /// It is a device's that can never be shown again, and is remembered only until the leader has deleted it.
    var isSpent = false
    /// The pass over the retained state in which it was last heard.
    var pass = 0
    /// It has left the table, and has no more deadlines.
    var isRemoved = false
    /// What it counts for against `limits.position_data`.
    var weight: Int32 = 0
    /// What `nextDeadline` was when it was last put among the deadlines.
    var scheduledFor = Seconds.infinity

    init(_ key: RoomUser, location: SharedSignal, forgottenAt: Seconds) {
        self.key = key
        self.location = location
        state = .unheard(until: forgottenAt)
    }

    var isShown: Bool { if case .shown = state { true } else { false } }
    var isHeard: Bool { if case .unheard = state { false } else { true } }
    var heard: Signal? { isHeard ? location.signal : nil }
    var lastFix: LastFix? { heard.map { LastFix($0, earlierDate: earlierDate, isShown: isShown) } }

    /// Whether the position has ended because its user left, and not merely expired.
    var hasEnded: Bool {
        switch state {
        case .ended, .returning, .stray: true
        case .unheard, .shown, .expired: false
        }
    }

    /// When its state changes by itself.
    var stateDeadline: Seconds {
        switch state {
        case .unheard(let time), .shown(let time), .returning(let time), .stray(let time): time
        case .expired, .ended: copy.isEmpty || isSpent ? retainedUntil : min(retainedUntil, end(underDefault: nil))
        }
    }

    var nextDeadline: Seconds { isRemoved ? .infinity : min(stateDeadline, sending?.until ?? .infinity, renewAt) }

    func end(underDefault defaultTTL: Seconds?) -> Seconds {
        min(datedAt + (location.outline.ttl?.value ?? defaultTTL ?? .infinity), expiresAt)
    }
}

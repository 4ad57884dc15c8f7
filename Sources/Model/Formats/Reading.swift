import Signals
import Text

/// One thing that a foreign payload says.
package enum Reading: Equatable, Sendable {
    case signal(Signal)
    /// Some measures of the fix that was taken so many milliseconds into its day. Other messages may bring the rest.
    case partOfFix(Signal, timeOfDay: Int?)
    /// The user is online now. A retained message that is replayed proves no such thing.
    case signOfLife(UserID)
    /// The user may be gone, and is unless they are heard of soon.
    case doubt(UserID)
    /// What a device retained has been cleared, which removes it.
    case cleared(UserID)
    /// What to call a user, who may or may not be online.
    case name(UserID, String)
    /// The user is offline while this other one is.
    case dependency(UserID, root: UserID)
    /// All the names that look like devices and are not.
    case groups([UserID])
    /// To be published where the payload came from.
    case command(topic: String, Bytes)
    /// Well-formed, and of no use to us, for this reason.
    case skipped(String)
    /// One record is broken. The others beside it count.
    case refused(Refusal)
    /// An optional field was left out. The rest counts.
    case flaw(Refusal)

    /// So that a broken record costs only itself.
    init(catching read: () throws(Refusal) -> Reading) {
        do { self = try read() } catch { self = .refused(error) }
    }

    package var signal: Signal? {
        switch self {
        case .signal(let signal), .partOfFix(let signal, _): signal
        case .signOfLife, .doubt, .cleared, .name, .dependency, .groups, .command, .skipped, .refused, .flaw: nil
        }
    }

    package var refusal: Refusal? { if case .refused(let reason) = self { reason } else { nil } }

    /// Whom it is about.
    package var user: UserID? {
        switch self {
        case .signal(let signal), .partOfFix(let signal, _): signal.user
        case .signOfLife(let user), .doubt(let user), .cleared(let user), .name(let user, _), .dependency(let user, _):
            user
        case .groups, .command, .skipped, .refused, .flaw: nil
        }
    }

    package func changingSignal(_ change: (inout Signal) -> Void) -> Reading {
        guard var signal else { return self }
        change(&signal)
        if case .partOfFix(_, let timeOfDay) = self { return .partOfFix(signal, timeOfDay: timeOfDay) }
        return .signal(signal)
    }

    package func renamingUsers(_ rename: (UserID) throws(Refusal) -> UserID) throws(Refusal) -> Reading {
        switch self {
        case .signal(let signal), .partOfFix(let signal, _):
            let user = try rename(signal.user)
            return changingSignal { $0.user = user }
        case .signOfLife(let user): return .signOfLife(try rename(user))
        case .doubt(let user): return .doubt(try rename(user))
        case .cleared(let user): return .cleared(try rename(user))
        case .name(let user, let name): return .name(try rename(user), name)
        case .dependency(let user, let root): return .dependency(try rename(user), root: try rename(root))
        case .groups(let users): return .groups(try users.map(rename))
        case .command, .skipped, .refused, .flaw: return self
        }
    }
}

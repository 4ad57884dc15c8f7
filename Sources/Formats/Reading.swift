import Signals

/// One thing that a foreign payload says.
package enum Reading: Equatable, Sendable {
    case signal(Signal)
    /// The user is online now. A retained message that is replayed proves no such thing.
    case signOfLife(UserID)
    /// What to call a user, who may or may not be online.
    case name(UserID, String)
    /// Well-formed, and of no use to us, for this reason.
    case skipped(String)

    package var signal: Signal? { if case .signal(let signal) = self { signal } else { nil } }
}

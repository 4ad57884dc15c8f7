import Signals
import Time

/// What a relay knows of someone in the hosted room.
struct HostedParticipant {
    enum Joining { case none, asked, admitted }

    var rate: RateLimit
    var joining = Joining.none
    /// The signals that wait for their admission, oldest first.
    var held: [Signal] = []
    /// They have gone, and leave once the held signals are out.
    var hasLeft = false
    /// Their last position, until another for the same user replaces it.
    var location: Signal?

    /// Only the newest position is kept, and there is always room for it.
    mutating func hold(_ signal: Signal) -> Bool {
        if signal.kind == .location {
            held.removeAll { $0.kind == .location }
        } else if held.count >= RelaySession.holdLimit {
            return false
        }
        held.append(signal)
        return true
    }
}

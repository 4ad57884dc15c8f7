import Rooms
import Signals
import Time

/// The fixes that inputs have sent lately, so that a device's next is judged against its last, heard back or not.
struct RelayedFixes {
    /// The least time for which one is remembered.
    private static let echoDelay: Seconds = 1

    /// Nil for one that was cleared.
    private var lately: [RoomUser: KnownPosition?] = [:]
    private var before: [RoomUser: KnownPosition?] = [:]
    private var nextForgetting: Seconds = 0

    /// Nil if none has been sent, and `.some(nil)` if the last was a deletion.
    subscript(key: RoomUser) -> KnownPosition?? {
        if let recent = lately[key] { return .some(recent) }
        return before[key]
    }

    mutating func remember(_ position: KnownPosition?, of key: RoomUser) { lately[key] = .some(position) }

    /// From then on the table knows better, since the position may end.
    mutating func heardBack(_ cause: MessageNumber, of key: RoomUser) {
        guard self[key]??.cause == cause else { return }
        lately[key] = nil
        before[key] = nil
    }

    /// While the broker is behind they are kept longer, for as long as they may wait for it.
    mutating func forgetOld(at now: Seconds, isBrokerBehind: Bool) {
        guard now >= nextForgetting + (isBrokerBehind ? Timing.outboxWait : 0) else { return }
        before = lately
        lately = [:]
        nextForgetting = now + Self.echoDelay
    }
}

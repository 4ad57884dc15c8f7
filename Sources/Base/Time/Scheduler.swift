/// The event loop as code with no socket sees it, so that a test can stand in for it.
package protocol Scheduler: AnyObject {
    var now: Seconds { get }
    var wall: Timestamp { get }
    /// How many items of sliced work are too few to be worth putting off.
    var itemsAtOnce: Int { get }

    func atEndOfTurn(_ work: @escaping () -> Void)
    /// Calls `step` for a few milliseconds of each turn, from this one on, until it says that there is no more to do.
    func inSlices(_ activity: Activity, _ step: @escaping () -> Bool)
}

extension Scheduler {
    package var moment: Moment { Moment(now: now, wall: wall) }
}

/// What a turn's time is spent on.
package enum Activity: Sendable {
    case broker, requests, departures, writing, welcomes, presence, fleets, outgoingHTTP, control, timers, endOfTurn
}

import Time

/// Notices when the process has stood still. What is read just afterwards has piled up, and is no burst.
struct Stalls {
    /// Three ticks.
    private static let shortest: Seconds = 0.75
    private static let catchingUp: Seconds = 1

    private var lastTick: Moment
    private var last: (start: Timestamp, caughtUpAt: Seconds)?

    init(at moment: Moment) { lastTick = moment }

    mutating func ticked(at moment: Moment) {
        _ = start(at: moment.now)
        lastTick = moment
    }

    /// When the stall began whose input is still being caught up with, or nil if there is none.
    mutating func start(at now: Seconds) -> Timestamp? {
        if now > lastTick.now + Self.shortest, last?.start != lastTick.wall {
            last = (lastTick.wall, now + Self.catchingUp)
        }
        return last.flatMap { now < $0.caughtUpAt ? $0.start : nil }
    }
}

import Time

/// A loop whose time and turns a test advances by hand.
final class ManualScheduler: Scheduler {
    /// Since the test began.
    var elapsed: Seconds = 0
    private let uptime: Seconds
    private var postponed: [() -> Void] = []

    /// `uptime` is how long its process has been running already.
    init(uptime: Seconds = 0) { self.uptime = uptime }

    var now: Seconds { uptime + elapsed }
    var wall: Timestamp { Timestamp(milliseconds: 1_798_189_200_000 + Int(elapsed * 1000)) }

    func atEndOfTurn(_ work: @escaping () -> Void) { postponed.append(work) }

    /// False if there was nothing to do.
    @discardableResult func finishTurn() -> Bool {
        guard !postponed.isEmpty else { return false }
        while !postponed.isEmpty { postponed.removeFirst()() }
        return true
    }
}

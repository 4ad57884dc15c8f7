import Time

/// A loop whose time and turns a test advances by hand.
final class ManualScheduler: Scheduler {
    /// Since the test began.
    var elapsed: Seconds = 0
    var itemsAtOnce = 64
    /// How many steps each piece of long work gets in a turn.
    var stepsInSlice = 64
    private let uptime: Seconds
    private var sliced: [() -> Bool] = []
    private var postponed: [() -> Void] = []

    /// `uptime` is how long its process has been running already.
    init(uptime: Seconds = 0) { self.uptime = uptime }

    var now: Seconds { uptime + elapsed }
    var wall: Timestamp { Timestamp(milliseconds: 1_798_189_200_000 + Int(elapsed * 1000)) }

    func atEndOfTurn(_ work: @escaping () -> Void) { postponed.append(work) }

    func inSlices(_ activity: Activity, _ step: @escaping () -> Bool) { sliced.append(step) }

    /// False if there was nothing to do.
    @discardableResult func finishTurn() -> Bool {
        guard !postponed.isEmpty || !sliced.isEmpty else { return false }
        while !postponed.isEmpty { postponed.removeFirst()() }
        let due = sliced
        sliced = []
        for step in due where (0..<stepsInSlice).allSatisfy({ _ in step() }) { sliced.append(step) }
        return true
    }
}

/// A token bucket: a steady rate, with room for a burst.
package struct RateLimit: Sendable {
    private let perSecond: Double
    private let burst: Double
    /// When the bucket will be full again.
    private var refilled = -Seconds.infinity

    package init(perSecond: Int, burst: Int? = nil) {
        self.perSecond = Double(perSecond)
        self.burst = Double(burst ?? perSecond)
    }

    package mutating func admits(at now: Seconds) -> Bool {
        let start = max(refilled, now)
        // The half token absorbs rounding, so that exactly `burst` pass at one instant.
        guard (start - now) * perSecond < burst - 0.5 else { return false }
        refilled = start + 1 / perSecond
        return true
    }

    func isInDebt(at now: Seconds) -> Bool { refilled > now }

    /// For what was admitted as one and turned out to be worth more. Later requests wait until it is paid off.
    package mutating func charge(_ tokens: Int) { refilled += Double(tokens) / perSecond }
}

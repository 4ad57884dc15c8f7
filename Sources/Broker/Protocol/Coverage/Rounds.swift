import Time

/// When all that a gateway hears is loaded afresh, and what may be concluded from that.
///
/// A round that repairs follows a new connection or a loss. A routine one follows a change in what is heard, and comes
/// now and then on a broker whose losses cannot be seen.
struct Rounds {
    private enum State: Equatable {
        case idle
        case waiting(until: Seconds)
        case running
        case settling(until: Seconds)
        case settled(until: Seconds)
    }

    private static let attemptLimit = 3
    private static let shortestRoutine: Seconds = 30
    /// So routine rounds cost the broker at most 1,000 messages a second.
    private static let pausePerMessage: Seconds = 0.001

    /// A round has ended, complete or not, since we started listening.
    private(set) var hasLoaded = false
    /// Of the last round, or worse if something has gone wrong since.
    private(set) var outcome = LoadOutcome.short
    private(set) var isRepairing = true
    private(set) var number = 0
    private var state = State.idle
    private var attempts = 0
    private var hasLostLive = false
    private var outcomeSoFar = LoadOutcome.whole
    private var lastSize = 0
    private var retryDelay = Timing.settling

    var isComplete: Bool { outcome == .whole }
    var isSettled: Bool { if case .settled = state { isComplete } else { false } }
    var isRunning: Bool { state == .running }

    func isDue(at now: Seconds) -> Bool {
        switch state {
        case .waiting(let time), .settled(let time): now >= time
        case .idle, .running, .settling: false
        }
    }

    /// Also in place of one that is running.
    mutating func askForOne() { state = .waiting(until: -.infinity) }

    mutating func stoppedListening() {
        state = .idle
        attempts = 0
        hasLoaded = false
        outcome = .short
        isRepairing = true
    }

    mutating func start() {
        number += 1
        attempts += 1
        hasLostLive = false
        outcomeSoFar = .whole
        state = .running
    }

    mutating func lostLiveMessages(at now: Seconds) {
        hasLostLive = true
        outcome = .short
        isRepairing = true
        // Loading adds to the broker's work, so wait for a lull.
        if hasLoaded, !isRunning { state = .waiting(until: now + 1) }
    }

    mutating func loadEnded(_ result: LoadOutcome, at now: Seconds) {
        outcomeSoFar = max(outcomeSoFar, result)
        outcome = max(outcome, result)
        guard result == .short else { return }
        switch state {
        case .settling, .settled: retryLater(at: now)
        case .idle, .waiting, .running: break
        }
    }

    /// False if it must be tried again at once.
    mutating func finish(afterMessages count: Int, at now: Seconds) -> Bool {
        lastSize = count
        guard !hasLostLive || attempts >= Self.attemptLimit else {
            askForOne()
            return false
        }
        attempts = 0
        hasLoaded = true
        outcome = hasLostLive ? .short : outcomeSoFar
        guard outcome != .short else {
            // A replay that is always cut short must not keep bringing back what has since been replaced.
            isRepairing = hasLostLive
            retryLater(at: now)
            return true
        }
        retryDelay = Timing.settling
        state = .settling(until: now + Timing.settling)
        return true
    }

    /// Non-nil once, when what the last round did not bring may be taken for gone. It says whether that one repaired.
    mutating func settle(at now: Seconds, repeats: Bool) -> Bool? {
        guard case .settling(let time) = state, now >= time else { return nil }
        let pause = max(Self.shortestRoutine, Double(lastSize) * Self.pausePerMessage)
        state = .settled(until: repeats ? now + pause : .infinity)
        defer { isRepairing = false }
        return isRepairing
    }

    private mutating func retryLater(at now: Seconds) {
        retryDelay = min(retryDelay * 2, 600)
        state = .waiting(until: now + retryDelay)
    }
}

import Time

/// Loads the retained state, one filter at a time, and finds out whether all of it came.
///
/// Mosquitto drops what it cannot queue and tells nobody. But it numbers QoS 1 messages before it drops them, so a
/// gap in packet ids shows a loss, and a fence that we publish behind each replay shows its end. QoS 0 messages have
/// no ids: a large replay of those is believed only when a second pass finds nothing new.
struct Loader {
    enum Action: Equatable {
        case startPass
        case request(stage: Int, fence: Int)
        case fenceAgain(Int)
        case renewListener
        case finished(isComplete: Bool)
        /// What the last pass did not bring may now be taken for gone.
        case settled
    }

    private enum State: Equatable {
        case idle
        case replaying(stage: Int, fence: Int, fencedAt: Seconds)
        case renewing(stage: Int)
        case waiting(until: Seconds)
        case settling(until: Seconds)
        case settled
    }

    private static let passLimit = 3
    private static let fenceInterval: Seconds = 2
    /// Fewer QoS 0 messages than this fit in the broker's default queue.
    private static let safeReplay = 1000
    /// A dropped message can keep one of the connection's 65,535 in-flight slots for good.
    private static let tolerableLoss = 10_000

    /// A load has ended, complete or not, since we started listening.
    private(set) var hasLoaded = false
    private(set) var isComplete = false
    private let stageCount: Int
    private var state = State.idle
    private var passes = 0
    private var passIsClean = true
    private var fence = 0
    private var lastQuickFence = 0
    private var lostOnConnection = 0
    private var unnumbered: Set<Int> = []
    private var unnumberedAtPassStart = 0
    private var retryDelay = Timing.settling

    init(stageCount: Int) { self.stageCount = stageCount }

    var isSettled: Bool { state == .settled }

    mutating func startedListening(at now: Seconds) -> [Action] {
        lostOnConnection = 0
        if case .renewing(let stage) = state { return begin(stage: stage, at: now) }
        (hasLoaded, isComplete, passes) = (false, false, 0)
        return begin(stage: 0, at: now)
    }

    mutating func stoppedListening() { (state, hasLoaded, isComplete) = (.idle, false, false) }

    mutating func replayedAtQoS0(topic: String) { unnumbered.insert(topic.hashValue) }

    mutating func lost(_ count: Int, at now: Seconds) {
        lostOnConnection += count
        (passIsClean, isComplete) = (false, false)
        switch state {
        // Loading adds to the broker's queue, so wait for a lull.
        case .settling, .settled, .waiting: state = .waiting(until: now + 1)
        case .idle, .replaying, .renewing: break
        }
    }

    mutating func fenceReturned(_ number: Int, qos: Int, at now: Seconds) -> [Action] {
        guard case .replaying(let stage, let awaited, _) = state, number == awaited else { return [] }
        guard qos > 0 else {
            lastQuickFence = number
            return []
        }
        if lastQuickFence != awaited { passIsClean = false }
        return stage + 1 < stageCount ? begin(stage: stage + 1, at: now) : finishPass(at: now)
    }

    mutating func tick(at now: Seconds) -> [Action] {
        switch state {
        case .replaying(let stage, let fence, let fencedAt) where now >= fencedAt + Self.fenceInterval:
            state = .replaying(stage: stage, fence: fence, fencedAt: now)
            return [.fenceAgain(fence)]
        case .waiting(let until) where now >= until:
            passes = 0
            return begin(stage: 0, at: now)
        case .settling(let until) where now >= until:
            state = .settled
            return [.settled]
        case .idle, .replaying, .renewing, .waiting, .settling, .settled: return []
        }
    }

    private mutating func begin(stage: Int, at now: Seconds) -> [Action] {
        guard lostOnConnection <= Self.tolerableLoss else {
            state = .renewing(stage: stage)
            return [.renewListener]
        }
        fence += 1
        state = .replaying(stage: stage, fence: fence, fencedAt: now)
        guard stage == 0 else { return [.request(stage: stage, fence: fence)] }
        (passes, passIsClean, unnumberedAtPassStart) = (passes + 1, true, unnumbered.count)
        return [.startPass, .request(stage: 0, fence: fence)]
    }

    private mutating func finishPass(at now: Seconds) -> [Action] {
        isComplete = passIsClean && (unnumbered.count < Self.safeReplay || unnumbered.count == unnumberedAtPassStart)
        guard isComplete || passes >= Self.passLimit else { return begin(stage: 0, at: now) }
        (hasLoaded, unnumbered) = (true, [])
        retryDelay = isComplete ? Timing.settling : min(retryDelay * 2, 600)
        state = isComplete ? .settling(until: now + Timing.settling) : .waiting(until: now + retryDelay)
        return [.finished(isComplete: isComplete)]
    }
}

/// Counts the QoS 1 messages that the broker numbered for us and did not send.
struct PacketSequence {
    private var last = 0

    mutating func missed(before id: Int) -> Int {
        defer { last = id }
        // Ids run from 1 to 65,535 and round again.
        return (id - last - 1 + 65_535) % 65_535
    }
}

import Text
import Time

/// The encoded events that wait for one receiver. One request is under way at a time, which keeps their order.
struct WebhookQueue {
    enum Step: Equatable {
        case post([Bytes])
        case wait(until: Seconds)
    }

    enum Verdict: Equatable {
        case retry(after: Seconds)
        case giveUp(events: Int)
    }

    private static let patience: Seconds = 300
    private static let gathering: Seconds = 0.25
    private static let byteLimit = 32 << 20
    /// A batch stays under the 100 KB that Express reads by default.
    private static let batchLimit = (events: 100, bytes: 96_000)

    var limit: Int
    private let batches: Bool
    private var entries: ArraySlice<(event: Bytes, queuedAt: Seconds)> = []
    private var byteCount = 0
    /// How many entries are in the request that is under way or is to be repeated.
    private var taken = 0
    private var isPosting = false
    private var pause: Seconds = 1
    private var longestPause: Seconds = 60
    private var retryAt: Seconds = 0

    init(limit: Int, batches: Bool) {
        self.limit = limit
        self.batches = batches
    }

    var count: Int { entries.count }

    /// False if the queue is full, and the event is dropped.
    mutating func add(_ event: Bytes, at now: Seconds) -> Bool {
        guard entries.count < limit, byteCount < Self.byteLimit else { return false }
        entries.append((event, now))
        byteCount += event.count
        return true
    }

    mutating func nextStep(at now: Seconds) -> Step? {
        guard !isPosting, let oldest = entries.first else { return nil }
        let start = taken > 0 ? retryAt : oldest.queuedAt + (batches ? Self.gathering : 0)
        guard now >= start else { return .wait(until: start) }
        if taken == 0 { taken = batches ? batchSize : 1 }
        isPosting = true
        return .post(entries.prefix(taken).map(\.event))
    }

    /// Gives the number of events that were delivered.
    mutating func succeeded() -> Int { finishRequest() }

    /// Patience counts from when an event was queued, so that a backlog does not get five minutes for each.
    mutating func failed(at now: Seconds) -> Verdict {
        guard let newest = entries.prefix(taken).last, now < newest.queuedAt + Self.patience else {
            return .giveUp(events: finishRequest())
        }
        let wait = min(pause, newest.queuedAt + Self.patience - now)
        isPosting = false
        retryAt = now + wait
        pause = min(pause * 2, longestPause)
        return .retry(after: wait)
    }

    /// What waits for a retry goes now, and from now on after the shortest pause.
    mutating func hurry() {
        retryAt = 0
        pause = 1
        longestPause = 1
    }

    private var batchSize: Int {
        var bytes = 0
        let fitting = entries.prefix(Self.batchLimit.events).prefix {
            bytes += $0.event.count
            return bytes <= Self.batchLimit.bytes
        }
        return max(fitting.count, 1)
    }

    private mutating func finishRequest() -> Int {
        // A slice keeps what is removed from its front until it next grows.
        for index in entries.indices.prefix(taken) {
            byteCount -= entries[index].event.count
            entries[index].event = []
        }
        entries.removeFirst(taken)
        if entries.isEmpty { entries = [] }
        defer {
            taken = 0
            isPosting = false
            pause = 1
        }
        return taken
    }
}

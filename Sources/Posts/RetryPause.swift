import Time

/// When a receiver that has failed may be tried again.
struct RetryPause {
    private static let first: Seconds = 1
    private static let longest: Seconds = 60
    /// A mistaken `Retry-After` must not use up all the time that the posts have.
    private static let longestAskedFor: Seconds = 3600

    private var next = first
    private var ownEnd = -Seconds.infinity
    private var askedEnd = -Seconds.infinity

    var end: Seconds { max(ownEnd, askedEnd) }

    mutating func failed(at now: Seconds, retryAfter: Seconds?) {
        ownEnd = now + next
        askedEnd = now + min(retryAfter ?? 0, Self.longestAskedFor)
        next = min(next * 2, Self.longest)
    }

    mutating func wait(until time: Seconds) { ownEnd = time }

    /// What the receiver has asked for still holds.
    mutating func shorten(at now: Seconds) {
        next = Self.first
        ownEnd = min(ownEnd, now)
    }
}

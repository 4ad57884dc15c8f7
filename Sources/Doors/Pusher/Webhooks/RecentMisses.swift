import Time

/// The cache misses of the last few seconds, so that a crowd at an empty cache makes one webhook.
struct RecentMisses {
    static let memory: Seconds = 5
    /// Beyond this a miss is not remembered, and may be told twice.
    private static let capacity = 100_000

    private var times: [ChannelName: Seconds] = [:]

    mutating func isNews(_ channel: ChannelName, at now: Seconds) -> Bool {
        if let time = times[channel], now < time + Self.memory { return false }
        if times.count < Self.capacity { times[channel] = now }
        return true
    }

    mutating func forget(at now: Seconds) { times = times.filter { now < $0.value + Self.memory } }
}

import Time

/// When a channel's subscribers are told their number: at each change, but in a crowd only every few seconds.
struct CountThrottle {
    private struct Pause {
        let end: Seconds
        var hasChanged = false
    }

    private static let crowd = 100
    private static let interval: Seconds = 5

    private var pauses: [ChannelName: Pause] = [:]

    var isIdle: Bool { pauses.isEmpty }

    /// Whether to tell them now.
    mutating func changed(_ channel: ChannelName, to count: Int, at now: Seconds) -> Bool {
        if count > Self.crowd, pauses[channel] != nil {
            pauses[channel]?.hasChanged = true
            return false
        }
        pauses[channel] = count > Self.crowd ? Pause(end: now + Self.interval) : nil
        return true
    }

    /// The channels whose change has waited long enough.
    mutating func timePassed(to now: Seconds) -> [ChannelName] {
        let ended = pauses.filter { $0.value.end <= now }
        for (channel, pause) in ended { pauses[channel] = pause.hasChanged ? Pause(end: now + Self.interval) : nil }
        return ended.filter(\.value.hasChanged).map(\.key)
    }
}

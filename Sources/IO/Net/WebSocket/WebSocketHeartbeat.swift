import Time

/// Finds the sockets whose peer has gone without a word.
package struct WebSocketHeartbeat {
    package enum Action: Equatable { case sendPing, disconnect }

    private var pinged = -Seconds.infinity

    package init() {}

    /// Anything from the peer counts as an answer. What we send does not.
    package mutating func timePassed(
        to now: Seconds, lastHeard: Seconds, pingAfter silence: Seconds, answerWithin patience: Seconds
    ) -> Action? {
        if lastHeard < pinged { return now - pinged >= patience ? .disconnect : nil }
        guard now - lastHeard >= silence else { return nil }
        pinged = now
        return .sendPing
    }
}

import Text

/// Finds the sockets whose peer has gone without a word.
struct Heartbeat {
    enum Action: Equatable { case sendPing, disconnect }

    private var pinged = -Seconds.infinity

    /// Anything from the peer counts as an answer. What we send does not.
    mutating func timePassed(to now: Seconds, lastHeard: Seconds, app: PusherSettings) -> Action? {
        if lastHeard < pinged { return now - pinged >= app.pongTimeout ? .disconnect : nil }
        guard now - lastHeard >= app.activityTimeout else { return nil }
        pinged = now
        return .sendPing
    }
}

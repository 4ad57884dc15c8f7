import Text

/// How long each side of a session may keep the other waiting.
package struct EngineTiming: Equatable, Sendable {
    package var pingInterval: Seconds
    package var pingTimeout: Seconds
    /// From the opening of a second transport to the client's switch to it.
    package var upgradeTimeout: Seconds = 10

    package init(pingInterval: Seconds, pingTimeout: Seconds) {
        (self.pingInterval, self.pingTimeout) = (pingInterval, pingTimeout)
    }

    /// How often deadlines are looked at.
    var resolution: Seconds { min(max(min(pingInterval, pingTimeout) / 20, 0.001), 0.5) }

    /// The ping and its timeout can each be noticed one look late. Pinging early keeps their sum within what the
    /// handshake promises.
    var pingDelay: Seconds { pingInterval - 3 * resolution }
}

/// The server pings, and only a pong proves that the client still reads.
struct Heartbeat {
    enum Action: Equatable { case sendPing, disconnect }

    private var deadline: Seconds
    private var awaitsPong = false

    init(at now: Seconds, _ timing: EngineTiming) { deadline = now + timing.pingDelay }

    mutating func pongReceived(at now: Seconds, _ timing: EngineTiming) {
        if awaitsPong { self = Heartbeat(at: now, timing) }
    }

    mutating func timePassed(to now: Seconds, _ timing: EngineTiming) -> Action? {
        guard now >= deadline else { return nil }
        if awaitsPong { return .disconnect }
        (deadline, awaitsPong) = (now + timing.pingTimeout, true)
        return .sendPing
    }
}

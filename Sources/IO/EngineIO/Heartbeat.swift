import Time

/// How long each side of a session may keep the other waiting.
package struct EngineTiming: Equatable, Sendable {
    package var pingInterval: Seconds
    package var pingTimeout: Seconds
    /// From the opening of a second transport to the client's switch to it.
    let upgradeTimeout: Seconds = 10

    package init(pingInterval: Seconds, pingTimeout: Seconds) {
        self.pingInterval = pingInterval
        self.pingTimeout = pingTimeout
    }

    /// How often deadlines are looked at.
    var resolution: Seconds { min(max(min(pingInterval, pingTimeout) / 20, 0.001), 0.5) }

    /// The ping and its timeout can each be noticed one look late. Pinging early keeps their sum within what the
    /// handshake promises.
    var pingDelay: Seconds { pingInterval - 3 * resolution }

    /// Of a client that does the pinging, likewise allowing for a late look.
    var longestSilence: Seconds { pingInterval + pingTimeout - 2 * resolution }
}

/// Notices a client that has gone without a word.
struct Heartbeat {
    enum Action: Equatable { case sendPing, disconnect }

    private enum State {
        /// Engine.IO 4: the server pings, and only a pong proves that the client still reads.
        case resting, awaitingPong
        /// Before that the client pings, and any packet shows that it is alive.
        case listening
    }

    private var state: State
    private(set) var deadline: Seconds

    init(_ generation: Generation, at now: Seconds, _ timing: EngineTiming) {
        switch generation {
        case .v2, .v3:
            state = .listening
            deadline = now + timing.longestSilence
        case .v4:
            state = .resting
            deadline = now + timing.pingDelay
        }
    }

    var clientPings: Bool { state == .listening }

    mutating func received(_ packet: EnginePacket, at now: Seconds, _ timing: EngineTiming) {
        switch state {
        case .listening: deadline = now + timing.longestSilence
        case .awaitingPong:
            if case .pong = packet {
                state = .resting
                deadline = now + timing.pingDelay
            }
        case .resting: break
        }
    }

    mutating func timePassed(to now: Seconds, _ timing: EngineTiming) -> Action? {
        guard now >= deadline else { return nil }
        switch state {
        case .listening, .awaitingPong: return .disconnect
        case .resting:
            state = .awaitingPong
            deadline = now + timing.pingTimeout
            return .sendPing
        }
    }
}

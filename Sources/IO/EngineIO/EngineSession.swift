import Net
import Time

/// The rules of one session: which transport carries it, how it moves from polling to a WebSocket, and when it ends.
struct EngineSession: ~Copyable {
    enum Action: Equatable {
        /// Hand it to the layer above.
        case deliver(EngineMessage)
        /// Finish the poll that is being held.
        case answerPoll([EnginePacket])
        /// Write it to the WebSocket, which may still be on probation.
        case write(EnginePacket)
        /// The WebSocket carries the session from now on.
        case finishUpgrade
        /// Close the WebSocket and go on polling.
        case abandonUpgrade
        case end(SessionEnd)
    }

    private enum Upgrade {
        case none
        case awaitingProbe(until: Seconds)
        case awaitingSwitch(until: Seconds)

        var deadline: Seconds {
            switch self {
            case .none: .infinity
            case .awaitingProbe(let deadline), .awaitingSwitch(let deadline): deadline
            }
        }
    }

    /// A class, so that a session on a WebSocket has no room set aside for it.
    private final class Polling {
        let packetsPerPoll: Int
        var queue = PollQueue()
        var holdsPoll = false
        var isCorked = false
        var upgrade = Upgrade.none

        init(packetsPerPoll: Int) { self.packetsPerPoll = packetsPerPoll }

        func flush() -> [Action] {
            // A client switches only once its poll has returned, so none is held after the probe.
            let mustAnswer = if case .awaitingSwitch = upgrade { true } else { false }
            guard holdsPoll, !isCorked, mustAnswer || !queue.isEmpty else { return [] }
            holdsPoll = false
            return [.answerPoll(queue.isEmpty ? [.noop] : queue.take(atMost: packetsPerPoll))]
        }
    }

    private var heartbeat: Heartbeat
    /// Nil on a WebSocket, and after the end.
    private var polling: Polling?
    private(set) var hasEnded = false

    /// A session that begins on a WebSocket.
    init(_ generation: Generation, at now: Seconds, _ timing: EngineTiming) {
        heartbeat = Heartbeat(generation, at: now, timing)
    }

    /// A session that begins by polling.
    init(_ generation: Generation, packetsPerPoll: Int, at now: Seconds, _ timing: EngineTiming) {
        self.init(generation, at: now, timing)
        polling = Polling(packetsPerPoll: packetsPerPoll)
    }

    var isPolling: Bool { polling != nil }
    var queuedBytes: Int { polling?.queue.bytes ?? 0 }
    var acceptsUpgrade: Bool { if case .some(.none) = polling?.upgrade { true } else { false } }
    /// Until then, the passing of time changes nothing.
    var nextDeadline: Seconds { min(heartbeat.deadline, upgradeDeadline) }
    private var upgradeDeadline: Seconds { polling?.upgrade.deadline ?? .infinity }

    mutating func send(_ packet: EnginePacket, replacing key: ReplacementKey? = nil) -> [Action] {
        guard !hasEnded else { return [] }
        polling?.queue.append(packet, replacing: key)
        return polling?.flush() ?? [.write(packet)]
    }

    /// While it is corked, a poll is not answered, so that it can carry more than one packet.
    mutating func setCorked(_ isCorked: Bool) -> [Action] {
        polling?.isCorked = isCorked
        return polling?.flush() ?? []
    }

    mutating func stopReplacing(_ key: ReplacementKey) { polling?.queue.stopReplacing(key) }

    mutating func stopReplacing(from source: ObjectIdentifier) { polling?.queue.stopReplacing(from: source) }

    mutating func pollArrived() -> [Action] {
        if polling?.holdsPoll == true { return end(.overlappingPolls) }
        polling?.holdsPoll = true
        return polling?.flush() ?? []
    }

    /// A packet has come by the transport that carries the session.
    mutating func received(_ packet: EnginePacket, at now: Seconds, _ timing: EngineTiming) -> [Action] {
        guard !hasEnded else { return [] }
        heartbeat.received(packet, at: now, timing)
        switch packet {
        case .message(let message): return [.deliver(message)]
        case .ping(let data) where heartbeat.clientPings: return send(.pong(data))
        case .ping: return end(.violation("under Engine.IO 4 only the server pings"))
        case .pong: return heartbeat.clientPings ? end(.violation("before Engine.IO 4 only the client pings")) : []
        case .close: return end(.clientClosed)
        case .open: return end(.violation("only the server sends an open packet"))
        case .upgrade, .noop: return []
        }
    }

    mutating func upgradeBegan(at now: Seconds, _ timing: EngineTiming) {
        polling?.upgrade = .awaitingProbe(until: now + timing.upgradeTimeout)
    }

    /// A packet has come by the WebSocket that is on probation.
    mutating func receivedDuringUpgrade(_ packet: EnginePacket) -> [Action] {
        guard let polling else { return [] }
        switch polling.upgrade {
        case .awaitingProbe(let deadline) where packet == .ping(EnginePacket.probe):
            polling.upgrade = .awaitingSwitch(until: deadline)
            return [.write(.pong(EnginePacket.probe))] + polling.flush()
        case .awaitingProbe where packet == .upgrade, .awaitingSwitch where packet == .upgrade:
            self.polling = nil
            let release: [Action] = polling.holdsPoll ? [.answerPoll([.noop])] : []
            return release + polling.queue.take(atMost: .max).map(Action.write) + [.finishUpgrade]
        case .none, .awaitingProbe, .awaitingSwitch:
            return upgradeFailed()
        }
    }

    mutating func upgradeFailed() -> [Action] {
        guard isPolling, !acceptsUpgrade else { return [] }
        polling?.upgrade = Upgrade.none
        return [.abandonUpgrade]
    }

    mutating func timePassed(to now: Seconds, _ timing: EngineTiming) -> [Action] {
        guard !hasEnded else { return [] }
        let actions = now >= upgradeDeadline ? upgradeFailed() : []
        switch heartbeat.timePassed(to: now, timing) {
        case .sendPing: return actions + send(.ping())
        case .disconnect: return actions + end(.pingTimeout)
        case nil: return actions
        }
    }

    mutating func end(_ reason: SessionEnd) -> [Action] {
        guard !hasEnded else { return [] }
        let holdsPoll = polling?.holdsPoll == true
        hasEnded = true
        polling = nil
        guard holdsPoll else { return [.end(reason)] }
        switch reason {
        case .clientClosed: return [.answerPoll([.noop]), .end(reason)]
        case .overlappingPolls, .violation: return [.answerPoll([.close]), .end(reason)]
        // python-socketio takes a close packet as final. After a failed poll every client reconnects.
        case .connectionLost, .pingTimeout, .slowReader, .outOfMemory, .shutdown, .accessEnded: return [.end(reason)]
        }
    }
}

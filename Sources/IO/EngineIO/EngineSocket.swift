import Net
import Text
import Time

/// What is built on Engine.IO.
package protocol EngineApplication: AnyObject {
    /// The handshake has been answered, so the socket may be sent to at once.
    func opened(_ socket: EngineSocket, by exchange: HTTPExchange) -> any EngineListener
}

package protocol EngineListener: AnyObject {
    var reasonForExpiry: SessionEnd { get }
    /// The client is really there: it has a WebSocket, or has come back after its handshake.
    func began()
    func received(_ message: EngineMessage)
    /// Called once, and never from within a call on a socket or a group.
    func ended()
}

extension EngineListener {
    package var reasonForExpiry: SessionEnd { .accessEnded }

    package func began() {}
}

/// One client, over whichever transport it is using. Carries out its `EngineSession`.
package final class EngineSocket {
    /// When the session is ended, however lively it is, on the loop's clock. Its listener says why.
    package var expiry = Seconds.infinity { didSet { server.deadlineChanged(of: self) } }

    /// A longer post is given up with its connection, or one sender could pile up any number of them.
    private static let packetsAfterHangUp = 1000

    let id = SessionID.random()
    private let dialect: Dialect
    package internal(set) var listener: (any EngineListener)?
    /// It has ended, and not by its client's close packet or close frame.
    package private(set) var isLost = false
    /// The groups that must hear of an upgrade. Empty on a WebSocket.
    var groups: [BroadcastGroup] = []
    private(set) var session: EngineSession
    /// On probation while the session is polling. Kept after the end, so that groups can find it.
    private(set) var webSocket: WebSocket?
    private var poll: HTTPExchange?
    private let server: EngineServer

    init(_ session: consuming EngineSession, dialect: Dialect, webSocket: WebSocket?, server: EngineServer) {
        self.session = session
        self.dialect = dialect
        self.webSocket = webSocket
        self.server = server
        webSocket?.delegate = self
    }

    package var generation: Generation { dialect.generation }
    var fanout: Fanout { server.fanout(for: generation) }
    var nextDeadline: Seconds { min(expiry, session.nextDeadline) }

    /// Sending after the end does nothing.
    package func send(_ message: EngineMessage) { send(packet: .message(message)) }

    package func close(_ reason: SessionEnd) { advance { $0.end(reason) } }

    /// The layer above keeps this much of a message that has not all come.
    package func holdPartialInput(_ bytes: Int) {
        server.network?.partialInput.set(session.hasEnded ? 0 : bytes, for: self)
    }

    func send(packet: EnginePacket, replacing key: ReplacementKey? = nil) {
        advance { $0.send(packet, replacing: key) }
    }

    func setCorked(_ isCorked: Bool) { advance { $0.setCorked(isCorked) } }

    func stopReplacing(_ key: ReplacementKey) { session.stopReplacing(key) }

    func stopReplacing(from group: BroadcastGroup) { session.stopReplacing(from: ObjectIdentifier(group)) }

    func timePassed(to now: Seconds) {
        guard now < expiry else { return close(listener?.reasonForExpiry ?? .accessEnded) }
        advance { $0.timePassed(to: now, server.timing) }
    }

    func polled(by exchange: HTTPExchange) {
        if poll == nil {
            poll = exchange
            exchange.onHangUp = { self.close(.connectionLost) }
        } else {
            exchange.refuse(.badRequest, because: SessionEnd.overlappingPolls.description)
        }
        advance { $0.pollArrived() }
    }

    func posted(by exchange: HTTPExchange) {
        do throws(SessionEnd) {
            var packets = try dialect.packets(postedIn: exchange.request)[...]
            var isAbandoned = false
            exchange.onHangUp = { isAbandoned = packets.count > Self.packetsAfterHangUp }
            server.slicedWork.drain { [self] in
                guard !isAbandoned, !session.hasEnded, let packet = packets.popFirst() else {
                    if isAbandoned { close(.connectionLost) }
                    exchange.answer(.text("ok"))
                    return false
                }
                receive(packet)
                return true
            }
        } catch {
            exchange.refuse(.badRequest, because: error.description)
            close(error)
        }
    }

    func offered(_ candidate: WebSocket) {
        guard session.acceptsUpgrade else { return candidate.close(code: 1008, reason: "the session has a WebSocket") }
        webSocket = candidate
        candidate.delegate = self
        session.upgradeBegan(at: server.loop.now, server.timing)
        server.deadlineChanged(of: self)
    }

    private func receive(_ packet: EnginePacket) {
        advance { $0.received(packet, at: server.loop.now, server.timing) }
    }

    private func receive(frame: EngineMessage) {
        do {
            let packet = try dialect.framing.packet(inFrame: frame)
            if session.isPolling { advance { $0.receivedDuringUpgrade(packet) } } else { receive(packet) }
        } catch {
            webSocketFailed(error)
        }
    }

    private func webSocketFailed(_ reason: SessionEnd) {
        advance { $0.isPolling ? $0.upgradeFailed() : $0.end(reason) }
    }

    private func advance(_ step: (inout EngineSession) -> [EngineSession.Action]) {
        let wasPolling = session.isPolling
        let wasQueued = session.queuedBytes
        let wasDue = session.nextDeadline
        let actions = step(&session)
        if session.nextDeadline != wasDue { server.deadlineChanged(of: self) }
        if wasPolling { server.pollers.record(self, queueGrewBy: session.queuedBytes - wasQueued) }
        for action in actions { perform(action) }
        if session.queuedBytes > wasQueued { server.pollers.dismissSlowReaders(after: self, server.limits) }
    }

    private func perform(_ action: EngineSession.Action) {
        switch action {
        case .deliver(let message): listener?.received(message)
        case .answerPoll(let packets): poll.take()?.answer(dialect.response(packets))
        case .write(let packet):
            switch dialect.framing.frame(packet) {
            case .text(let text): webSocket?.send(text: text)
            case .binary(let bytes): webSocket?.send(binary: bytes)
            }
        case .finishUpgrade:
            for group in groups { group.upgraded(self) }
            groups = []
        case .abandonUpgrade: webSocket.take()?.close(code: 1008, reason: "the upgrade was not completed")
        case .end(let reason):
            isLost = reason != .clientClosed && webSocket?.hasSaidGoodbye != true
            poll.take()?.answer(.text(reason.description, status: 503))
            webSocket?.close(code: reason.closeCode, reason: reason.description)
            holdPartialInput(0)
            server.ended(self, because: reason)
        }
    }
}

extension EngineSocket: WebSocketDelegate {
    package func webSocket(_ socket: WebSocket, receivedText text: Bytes) { receive(frame: .text(text)) }

    package func webSocket(_ socket: WebSocket, receivedBinary bytes: Bytes) { receive(frame: .binary(bytes)) }

    package func webSocketClosed(_ socket: WebSocket) {
        if socket === webSocket { webSocketFailed(.connectionLost) }
    }
}

extension EngineSocket: PartialInputHolder {
    package func dropPartialInput(because reason: String) { close(.outOfMemory) }
}

extension EngineSocket: PacedReader {
    package var backlogLimit: Int { server.limits.sendQueue }
    package var backlogSize: Int { session.isPolling ? session.queuedBytes : webSocket?.backlogSize ?? 0 }

    package func whenCaughtUp(_ work: @escaping () -> Void) {
        if session.isPolling { server.pollers.whenCaughtUp(self, work) } else { webSocket?.whenCaughtUp(work) }
    }
}

extension SessionEnd {
    fileprivate var closeCode: Int {
        switch self {
        case .clientClosed, .connectionLost: 1000
        case .shutdown, .accessEnded: 1001
        case .outOfMemory: 1013
        case .pingTimeout, .slowReader, .overlappingPolls, .violation: 1008
        }
    }
}

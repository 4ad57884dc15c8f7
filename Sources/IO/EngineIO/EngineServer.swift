import Containers
import JSON
import Net
import Telemetry
import Text
import Time

/// Serves Engine.IO at one path: opens sessions, hands each its requests, and keeps their time.
package final class EngineServer: HTTPHandler {
    private static let rememberedDismissals = 256

    package weak var application: (any EngineApplication)?
    let timing: EngineTiming
    let loop: EventLoop
    let pollers = Pollers()
    let slicedWork: SlicedWork
    /// That of the latest request.
    private(set) var network: Network?

    private let path: String
    package var origins: AllowedOrigins
    private let log: Log
    private let slowReaders: Counter
    private let refusedSessions: Counter
    /// With a copy of each one's next deadline, so that looking for those that are due touches none of the others.
    private var sockets: [SessionID: (socket: EngineSocket, deadline: Seconds)] = [:]
    private var unclaimed = UnclaimedSessions()
    private var fanouts: [Generation: Fanout] = [:]
    /// Sockets whose listeners have yet to hear of their end.
    private var departed = Queue<EngineSocket>()
    /// A slow reader has no poll open when it is dismissed, so its next one is told why.
    private var dismissed: [SessionID] = []
    private var isShutDown = false
    /// One timer for all sessions, since one for each would outweigh the session.
    private lazy var timer = Timer(loop) { [unowned self] in timePassed() }

    /// `path` has no trailing slash.
    package init(
        path: String, timing: EngineTiming, origins: AllowedOrigins = .all, loop: EventLoop, log: Log, metrics: Metrics
    ) {
        self.path = path
        self.timing = timing
        self.origins = origins
        self.loop = loop
        self.log = log
        slicedWork = SlicedWork(.requests, on: loop)
        slowReaders = metrics.slowReaders
        refusedSessions = metrics.counter("engineio_sessions_refused", "Polling sessions refused at the limit.")
        let help = "Open Engine.IO sessions."
        metrics.gauge("engineio_sessions", help, ["transport": "polling"]) { [pollers] in pollers.count }
        metrics.gauge("engineio_sessions", help, ["transport": "websocket"]) { [weak self] in
            self.map { $0.sockets.count - $0.pollers.count } ?? 0
        }
        metrics.gauge("engineio_queue_bytes", "Bytes that wait for a poll.") { [pollers] in pollers.queuedBytes }
    }

    var limits: NetLimits { network?.limits ?? NetLimits() }

    package func handle(_ exchange: HTTPExchange) -> Bool {
        guard exchange.request.path == path + "/" || exchange.request.path == path else { return false }
        network = exchange.network
        do throws(RequestError) {
            guard origins.admit(exchange.request) else {
                let origin = exchange.request.headers["origin"] ?? ""
                log.info("engine.io: refused the origin '\(origin.excerpt)', which is not in socketio.origins")
                throw .forbidden
            }
            try serve(EngineRequest(exchange.request), exchange)
        } catch {
            if case .unserved(let cause) = error {
                log.info("engine.io: refused a request from \(exchange.client.ip): \(cause)")
                exchange.refuse(error, because: cause)
                return true
            }
            let wasSlow = exchange.request.query["sid"].flatMap(SessionID.init).map(dismissed.contains) == true
            exchange.refuse(error, because: wasSlow ? SessionEnd.slowReader.description : nil)
        }
        return true
    }

    /// In a way that makes their clients reconnect.
    package func endSessions(where isUnwanted: (any EngineListener) -> Bool) {
        for socket in sockets.values.map(\.socket) where socket.listener.map(isUnwanted) == true {
            socket.close(.accessEnded)
        }
    }

    /// One for each session, which ends it in a way that makes its client reconnect.
    package var dismissals: [() -> Void] {
        sockets.keys.map { id in { self.sockets[id]?.socket.close(.shutdown) } }
    }

    /// Ends every session in a way that makes its client reconnect, and opens no more. Listeners hear before it returns.
    package func shutDown() {
        isShutDown = true
        timer.stop()
        for socket in sockets.values.map(\.socket) { socket.close(.shutdown) }
        while announceDeparture() {}
    }

    func fanout(for generation: Generation) -> Fanout {
        let fanout = fanouts[generation] ?? Fanout(loop)
        fanouts[generation] = fanout
        return fanout
    }

    func deadlineChanged(of socket: EngineSocket) { sockets[socket.id]?.deadline = socket.nextDeadline }

    func ended(_ socket: EngineSocket, because reason: SessionEnd) {
        sockets[socket.id] = nil
        unclaimed.remove(socket.id)
        if departed.isEmpty { loop.inSlices(.departures, announceDeparture) }
        departed.append(socket)
        switch reason {
        case .slowReader:
            slowReaders.add()
            dismissed = dismissed.suffix(Self.rememberedDismissals - 1) + [socket.id]
            log.warning("engine.io: ended a polling session that passed limits.send_queue or limits.total_send_queue")
        case .violation, .overlappingPolls: log.info("engine.io: ended a session: \(reason)")
        case .clientClosed, .connectionLost, .pingTimeout, .outOfMemory, .shutdown, .accessEnded:
            log.debug("engine.io: a session ended: \(reason)")
        }
    }

    private func serve(_ request: EngineRequest, _ exchange: HTTPExchange) throws(RequestError) {
        guard !isShutDown else { return exchange.answer(.text(SessionEnd.shutdown.description, status: 503)) }
        switch request {
        case .preflight: exchange.answerPreflight()
        case .openPolling(let dialect): openPolling(dialect, for: exchange)
        case .openWebSocket(let dialect):
            guard let webSocket = exchange.acceptWebSocket(into: fanout(for: dialect.generation)) else { return }
            open(EngineSession(dialect.generation, at: loop.now, timing), dialect, on: webSocket, for: exchange)
                .listener?.began()
        case .poll(let id): try poller(id).polled(by: exchange)
        case .post(let id): try poller(id).posted(by: exchange)
        case .upgrade(let id):
            let socket = try claimed(id)
            exchange.acceptWebSocket(into: socket.fanout).map(socket.offered)
        }
    }

    private func openPolling(_ dialect: Dialect, for exchange: HTTPExchange) {
        func refuse(status: Int, _ words: String, cause: String) {
            refusedSessions.add()
            log.warning("engine.io: refused a polling session " + cause)
            exchange.answer(.text(words, status: status))
        }
        let limit = limits.connections
        guard unclaimed.hasRoom(on: exchange.connectionNumber, sessionLimit: limit) else {
            return refuse(
                status: 429, "this connection has opened too many sessions and used none",
                cause: "from \(exchange.client.ip), which uses none of those that it opens")
        }
        if pollers.count >= limit, let oldest = unclaimed.popDispensable(at: loop.now) { endUnclaimed(oldest) }
        guard pollers.count < limit else {
            return refuse(status: 503, "there are too many polling sessions", cause: "at limits.connections (\(limit))")
        }
        do {
            let ticket = try exchange.network.addresses.take(for: exchange.client)
            let session = EngineSession(
                dialect.generation, packetsPerPoll: dialect.packetsPerPoll, at: loop.now, timing)
            let socket = open(session, dialect, for: exchange)
            pollers.hold(ticket, for: socket)
            unclaimed.add(socket.id, on: exchange.connectionNumber, at: loop.now)
        } catch {
            refuse(status: 429, "this address has too many sessions", cause: "because \(error)")
        }
    }

    private func endUnclaimed(_ id: SessionID) { sockets[id]?.socket.close(.connectionLost) }

    /// A session begins with the first request that names it.
    private func claimed(_ id: SessionID) throws(RequestError) -> EngineSocket {
        guard let socket = sockets[id]?.socket else { throw .unknownSession }
        if unclaimed.remove(id) { socket.listener?.began() }
        return socket
    }

    private func poller(_ id: SessionID) throws(RequestError) -> EngineSocket {
        let socket = try claimed(id)
        guard socket.session.isPolling else { throw .unserved("the session is on a WebSocket") }
        return socket
    }

    private func open(
        _ session: consuming EngineSession, _ dialect: Dialect, on webSocket: WebSocket? = nil,
        for exchange: HTTPExchange
    ) -> EngineSocket {
        let socket = EngineSocket(session, dialect: dialect, webSocket: webSocket, server: self)
        sockets[socket.id] = (socket, socket.nextDeadline)
        if socket.session.isPolling {
            pollers.add(socket)
            socket.polled(by: exchange)
        }
        let handshake: JSONObject = [
            "sid": socket.id.text,
            "upgrades": socket.session.isPolling ? ["websocket"] : [String](),
            "pingInterval": (timing.pingInterval * 1000).rounded(),
            "pingTimeout": (timing.pingTimeout * 1000).rounded(),
            "maxPayload": min(limits.bodySize, limits.messageSize),
        ]
        socket.send(packet: .open(handshake.encoded()))
        socket.listener = application?.opened(socket, by: exchange)
        if !timer.isRunning { timer.start(after: timing.resolution) }
        return socket
    }

    private func timePassed() {
        let now = loop.now
        slicedWork.drain(next: { [self] in unclaimed.popExpired(at: now) }, endUnclaimed)
        slicedWork.forEach(sockets.values.filter { $0.deadline <= now }) { $0.socket.timePassed(to: now) }
        if !sockets.isEmpty { timer.start(after: timing.resolution) }
    }

    /// True if there are more.
    private func announceDeparture() -> Bool {
        departed.popFirst()?.listener.take()?.ended()
        return !departed.isEmpty
    }
}

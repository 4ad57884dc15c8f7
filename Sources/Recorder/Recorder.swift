import BrokerProtocol
import Mosquitto
import Net
import Rooms
import SQLite
import Telemetry
import Time

/// Stores the fixes of the rooms that have `tracks`, and answers questions about them. It runs in a process of its own,
/// since a disk may stall.
package final class Recorder {
    /// What it needs of bridge.yml.
    package struct Terms {
        let settings: RecorderSettings
        let broker: BrokerSettings
        let root: String
        let backlog: Seconds
        let rules: RoomRules

        package init(
            _ settings: RecorderSettings, broker: BrokerSettings, root: String, backlog: Seconds, rules: RoomRules
        ) {
            self.settings = settings
            self.broker = broker
            self.root = root
            self.backlog = backlog
            self.rules = rules
        }
    }

    /// Is called if another recorder turns out to be running on the same root.
    package var onRival: () -> Void = {}
    private let settings: RecorderSettings
    private let loop: EventLoop
    private let log: Log
    private let metrics = Metrics()
    private let broker: Broker
    private let store: TrackStore
    private let upkeep: Upkeep
    private let session: RecordingSession
    private let desk: Desk
    private let connection: DeskConnection
    private var health: (network: Network, listener: HTTPListener)?
    private lazy var ticker = Timer(loop) { [unowned self] in tick() }

    package init(_ terms: Terms, loop: EventLoop, log: Log) throws(NetProblem) {
        settings = terms.settings
        self.loop = loop
        self.log = log
        let topics = Topics(root: terms.root)
        broker = try Broker(terms.broker, loop: loop)
        do {
            store = try TrackStore(at: settings.path)
            upkeep = Upkeep(store, scheduler: loop, log: log)
            session = try RecordingSession(
                Intake(rules: terms.rules, topics: topics, clock: loop.wall), backlog: terms.backlog, broker: broker,
                store: store, upkeep: upkeep,
                log: log, metrics: metrics)
        } catch {
            throw NetProblem(error.description)
        }
        desk = Desk(rules: terms.rules, topics: topics, store: store, scheduler: loop)
        connection = DeskConnection(for: desk, broker: broker, topics: topics, log: log)
        connection.onRollCall = { [unowned self] in rollCalled(isAlone: $0) }
        adopt(terms)
        try serveHealth()
        connection.connect()
        tick()
    }

    package func apply(_ terms: Terms) throws(NetProblem) {
        if terms.settings != settings { log.warning("needs a restart, and stays as it was: tracks") }
        try broker.apply(terms.broker)
        adopt(terms)
    }

    package func stop() {
        ticker.stop()
        connection.close()
        session.close()
        upkeep.fileAll()
        store.folder.emptyLogs()
    }

    private func adopt(_ terms: Terms) {
        desk.rules = terms.rules
        session.intake.rules = terms.rules
        session.backlog = terms.backlog
        store.mostDevices = terms.rules.limits.positions
        upkeep.keep = { try? terms.rules.keepingOfTracks(in: $0) }
        session.connect()
    }

    private func rollCalled(isAlone: Bool) {
        guard isAlone else {
            connection.close()
            return session.discard(then: onRival)
        }
        if !session.mayStore { log.info("recording in \(settings.path)") }
        session.startStoring()
    }

    private func tick() {
        upkeep.tick()
        ticker.start(after: Timing.tick)
    }

    /// Why it is not recording, or cannot keep its files as they should be.
    private var problem: String? {
        session.problem ?? upkeep.problem
            ?? (session.isOpen && connection.isServing ? nil : "not connected to the broker")
    }

    private func serveHealth() throws(NetProblem) {
        guard let address = settings.listener else { return }
        metrics.gauge("recorder_ready", "1 while fixes are being stored.") { [unowned self] in problem == nil ? 1 : 0 }
        metrics.gauge(
            "recorder_behind_seconds", "How long the messages that are being stored have waited, to within 5 s."
        ) { [unowned self] in
            Int(max(loop.wall.seconds - session.intake.clock.seconds - Intake.clockInterval, 0))
        }
        metrics.gauge("recorder_devices", "Users who have a track.") { [unowned self] in store.deviceCount }
        var limits = NetLimits()
        limits.connections = 32
        let network = Network(loop: loop, limits: limits, log: log, metrics: Metrics())
        health = (network, try HTTPListener(address, network: network, handlers: [self]))
    }
}

extension Recorder: HTTPHandler {
    package func handle(_ exchange: HTTPExchange) -> Bool {
        switch exchange.request.path {
        case "/healthz": exchange.respond(.text("ok\n"))
        case "/readyz": exchange.respond(problem.map { .text($0 + "\n", status: 503) } ?? .text("ready\n"))
        case "/metrics":
            exchange.respond(
                HTTPResponse(
                    status: 200, contentType: "text/plain; version=0.0.4; charset=utf-8",
                    body: Array(metrics.exposition.utf8)))
        default: return false
        }
        return true
    }
}

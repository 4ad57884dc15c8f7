import Admin
import BrokerConnections
import BrokerProtocol
import Doors
import Net
import Rooms
import Tasks
import Telemetry
import Time
import Zones

/// All of a gateway's parts, wired together.
final class Service {
    private(set) var configuration: Configuration
    let bridge: MQTTBridge
    let hub: Hub
    let session: RootSession
    let rootGuard: RootGuard
    let otherBrokers: OtherBrokers
    let fleetContext: FleetContext

    var lastReloadFailed = false
    private let descriptors: Int
    private let log: Log
    private let doors: [any Door]
    private let fleets: FleetTasks
    private let zones: ZoneTasks
    private let network: Network
    private var listeners: [HTTPListener] = []
    private var admin: (listener: HTTPListener, routes: AdminRoutes, network: Network)?
    private lazy var ticker = Timer(network.loop) { [unowned self] in tick() }
    private var shutdown: Shutdown?

    init(_ wanted: Configuration, descriptors: Int, loop: EventLoop, log: Log) throws(NetProblem) {
        let configuration = wanted.fitted(toDescriptors: descriptors)
        self.configuration = configuration
        self.descriptors = descriptors
        self.log = log
        if configuration.net.connections < wanted.net.connections {
            log.info(
                "`ulimit -Hn` is \(descriptors), which leaves room for \(configuration.net.connections) connections")
        }

        let metrics = Metrics()
        metrics.gauge("build_info", "Always 1; the label is the version.", ["version": Gateway.version]) { 1 }
        metrics.counter("log_lines_dropped", "Lines that the log's reader had no room for.") { log.droppedLines }
        loop.onTurn = TurnWatch(log: log, metrics: metrics).record
        bridge = try MQTTBridge(settings: configuration.mqtt, loop: loop, log: log, metrics: metrics)
        let node = bridge.node
        hub = Hub(backend: node, rules: configuration.roomRules, scheduler: loop)
        session = bridge.keepSession(for: hub, backlog: configuration.mqtt.backlog, metrics: metrics)
        session.wanted = configuration.keptTopics
        rootGuard = RootGuard(bridge: bridge, hub: hub, log: log)
        hub.observeAll(RoomMetrics(hub: hub, metrics: metrics))
        otherBrokers = OtherBrokers(hub: hub, node: node, loop: loop, log: log, metrics: metrics)
        try otherBrokers.prepare(configuration.mqtt)()
        fleetContext = FleetContext(hub: hub, client: session, topics: node.topics, log: log, metrics: metrics)
        fleetContext.otherBroker = { [otherBrokers] in otherBrokers[$0] }
        fleetContext.makePoster = { HTTPClient(loop) }
        fleets = FleetTasks(settings: configuration.fleets, context: fleetContext)
        zones = ZoneTasks(hub: hub)
        let context = DoorContext(hub: hub, posts: fleetContext.posts, loop: loop, log: log, metrics: metrics)
        doors = configuration.doors.all.compactMap { $0.module.open(in: context) }
        network = Network(loop: loop, limits: configuration.net, log: log, metrics: metrics)
        network.trustedProxies = configuration.trustedProxies
        let handlers: [any HTTPHandler] = [rootGuard] + doors
        for settings in configuration.listeners {
            listeners.append(try HTTPListener(settings, network: network, handlers: handlers))
        }
        rootGuard.brokerOptions = { [unowned self] in brokerOptions }
        metrics.gauge("reload_failed", "1 while the latest reload is one that was refused.") { [unowned self] in
            lastReloadFailed ? 1 : 0
        }

        guard let settings = configuration.admin else { return }
        let routes = AdminRoutes(settings: settings, hub: hub, overview: self, loop: loop, metrics: metrics)
        bridge.onRefusal = routes.console.refused
        // A network of its own, so that health checks are answered when the doors are full.
        let adminNetwork = Network(loop: loop, limits: AdminRoutes.limits, log: log, metrics: Metrics())
        adminNetwork.trustedProxies = configuration.trustedProxies
        admin = (try HTTPListener(settings.listener, network: adminNetwork, handlers: [routes]), routes, adminNetwork)
    }

    var isStopping: Bool { shutdown != nil }

    func start() {
        for listener in listeners {
            log.info("listening on \(listener.url), for up to \(configuration.net.connections) connections")
        }
        if let admin {
            let served = configuration.admin?.hasConsole == true ? "the console is" : "health and metrics are"
            log.info("\(served) at \(admin.listener.url)/")
        }
        logOpenEntrances()
        logZoneNotes()
        bridge.start()
        ticker.start(after: Timing.tick)
    }

    /// Takes all of the new settings or, if it throws, none.
    func apply(_ wanted: Configuration) throws(NetProblem) {
        guard !isStopping else { throw NetProblem("the gateway is stopping") }
        let fresh = wanted.fitted(toDescriptors: descriptors)
        func tls(for listener: ListenerSettings?) throws(NetProblem) -> TLSContext? {
            guard let identity = listener?.identity else { return nil }
            return try TLSContext(serving: identity)
        }
        let contexts = try fresh.listeners.map(tls)
        let adminContext = try tls(for: fresh.admin?.listener)
        try rootGuard.checkReload(to: fresh.mqtt.presence.identity)
        let changeOtherBrokers = try otherBrokers.prepare(fresh.mqtt)
        try bridge.apply(fresh.mqtt)

        configuration = fresh
        log.settings = fresh.log
        network.limits = fresh.net
        network.trustedProxies = fresh.trustedProxies
        for (listener, context) in zip(listeners, contexts) { listener.tls = context }
        admin?.listener.tls = adminContext
        admin?.network.trustedProxies = fresh.trustedProxies
        if let settings = fresh.admin { admin?.routes.apply(settings) }
        // The doors first, so that a socket which has lost its place is shown nothing more.
        for door in doors { door.applyOwn(among: fresh.doors) }
        hub.apply(fresh.roomRules)
        session.backlog = fresh.mqtt.backlog
        session.wanted = fresh.keptTopics
        changeOtherBrokers()
        fleets.apply(fresh.fleets)
        zones.followRules()
        logZoneNotes()
        logOpenEntrances()
    }

    private func logZoneNotes() {
        let notes = configuration.zones.notes
        guard let first = notes.first else { return }
        log.warning("zones: \(first)" + (notes.count > 1 ? " ('gangway check' names \(notes.count - 1) more)" : ""))
    }

    /// Asking again cuts the `drain` short.
    func shutDown(drain: Seconds, then done: @escaping () -> Void) {
        if let shutdown { return shutdown.cutDrainShort() }
        shutdown = Shutdown(
            bridge: bridge, session: session, doors: doors, fleets: fleets, network: network, log: log,
            stopListening: { [unowned self] in listeners = [] }, done: done)
        shutdown?.start(drain: drain)
    }

    private func tick() {
        ticker.start(after: Timing.tick)
        bridge.tick()
        session.tick()
        hub.tick()
    }

    private func logOpenEntrances() {
        for entrance in configuration.doors.openEntrances { log.info("anyone can enter \(entrance)") }
    }
}

extension Configuration {
    fileprivate func fitted(toDescriptors limit: Int) -> Configuration {
        var fitted = self
        let budget = DescriptorBudget(limit: limit, wills: mqtt.presence.wills, connections: net.connections)
        fitted.mqtt.presence.wills = budget.wills
        fitted.net.connections = budget.connections
        return fitted
    }
}

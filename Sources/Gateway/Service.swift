import Admin
import Bridge
import Config
import Net
import Telemetry
import Time

/// All of a gateway's parts, wired together.
final class Service {
    /// How long shutdown waits for the broker to acknowledge our withdrawals, and for clients to read their last.
    static let patience: Seconds = 5

    private(set) var configuration: Configuration
    let bridge: MQTTBridge
    private(set) var isStopping = false
    var lastReloadFailed = false
    private let descriptors: Int
    private let log: Log
    private let doors: Doors
    private let network: Network
    private var listeners: [HTTPListener] = []
    private var admin: (listener: HTTPListener, routes: AdminRoutes, network: Network)?
    private var drainTimer: Timer?
    private var exitTimer: Timer?

    init(_ wanted: Configuration, descriptors: Int, loop: EventLoop, log: Log) throws(NetProblem) {
        let configuration = wanted.fitted(toDescriptors: descriptors)
        (self.configuration, self.descriptors, self.log) = (configuration, descriptors, log)
        if configuration.net.connections < wanted.net.connections {
            log.info(
                "`ulimit -Hn` is \(descriptors), which leaves room for \(configuration.net.connections) connections")
        }

        let metrics = Metrics()
        metrics.gauge("build_info", "Always 1; the label is the version.", ["version": Gateway.version]) { 1 }
        bridge = try MQTTBridge(settings: configuration.mqtt, loop: loop, log: log, metrics: metrics)
        doors = Doors(configuration, bridge: bridge, loop: loop, log: log, metrics: metrics)
        network = Network(loop: loop, limits: configuration.net, log: log, metrics: metrics)
        network.trustedProxies = configuration.trustedProxies
        for settings in configuration.listeners {
            listeners.append(try HTTPListener(settings, network: network, handlers: doors.all))
        }
        metrics.gauge("reload_failed", "1 while the latest reload is one that was refused.") { [unowned self] in
            lastReloadFailed ? 1 : 0
        }

        guard let settings = configuration.admin else { return }
        let routes = AdminRoutes(settings: settings, hub: bridge, overview: self, loop: loop, metrics: metrics)
        bridge.listeners.append(routes.console)
        bridge.onRefusal = routes.console.refused
        // A network of its own, so that health checks are answered when the doors are full.
        let adminNetwork = Network(loop: loop, limits: AdminRoutes.limits, log: log, metrics: Metrics())
        adminNetwork.trustedProxies = configuration.trustedProxies
        admin = (try HTTPListener(settings.listener, network: adminNetwork, handlers: [routes]), routes, adminNetwork)
    }

    func start() {
        for listener in listeners {
            log.info("listening on \(listener.url), for up to \(configuration.net.connections) connections")
        }
        if let admin {
            log.info(
                "\(configuration.admin?.hasConsole == true ? "the console is" : "health and metrics are") at \(admin.listener.url)/"
            )
        }
        logOpenEntrances()
        bridge.start()
    }

    /// Takes all of the new settings or, if it throws, none. Gives the keys that need a restart.
    func apply(_ wanted: Configuration) throws(NetProblem) -> [String] {
        guard !isStopping else { throw NetProblem("the gateway is stopping") }
        var fresh = wanted.fitted(toDescriptors: descriptors)
        let unchangeable = try fresh.keepFixedSettings(of: configuration)
        func tls(for listener: ListenerSettings?) throws(NetProblem) -> TLSContext? {
            guard let identity = listener?.identity else { return nil }
            return try TLSContext(serving: identity)
        }
        let (contexts, adminContext) = (try fresh.listeners.map(tls), try tls(for: fresh.admin?.listener))
        try bridge.apply(fresh.mqtt)

        configuration = fresh
        log.settings = fresh.log
        (network.limits, network.trustedProxies) = (fresh.net, fresh.trustedProxies)
        for (listener, context) in zip(listeners, contexts) { listener.tls = context }
        admin?.listener.tls = adminContext
        admin?.network.trustedProxies = fresh.trustedProxies
        if let settings = fresh.admin { admin?.routes.apply(settings) }
        doors.apply(fresh)
        logOpenEntrances()
        return unchangeable
    }

    /// Readiness goes first, so that a load balancer can send newcomers elsewhere during the `drain`. Asking again cuts
    /// that short.
    func shutDown(drain: Seconds, then done: @escaping () -> Void) {
        guard !isStopping else {
            if drainTimer?.isRunning == true { drainTimer?.start(after: 0) }
            return
        }
        isStopping = true
        if drain > 0 { log.info("stopping: not ready, and serving for \(drain) s more") }
        drainTimer = Timer(network.loop) { [unowned self] in
            log.info("stopping: closing sockets and withdrawing claims")
            listeners = []
            doors.shutDown()
            let deadline = network.loop.now + Self.patience
            bridge.shutDown(patience: Self.patience) { [unowned self] in awaitReaders(until: deadline, then: done) }
        }
        drainTimer?.start(after: drain)
    }

    /// For a client that is behind, the word to reconnect is at the end of its backlog.
    private func awaitReaders(until deadline: Seconds, then done: @escaping () -> Void) {
        exitTimer = Timer(network.loop) { [unowned self] in
            if network.hasUnsentBytes && network.loop.now < deadline { exitTimer?.start(after: 0.01) } else { done() }
        }
        exitTimer?.start(after: 0)
    }

    private func logOpenEntrances() {
        for entrance in configuration.openEntrances { log.info("anyone can enter \(entrance)") }
    }
}

extension Configuration {
    fileprivate func fitted(toDescriptors limit: Int) -> Configuration {
        var fitted = self
        let budget = DescriptorBudget(limit: limit, wills: mqtt.wills, connections: net.connections)
        (fitted.mqtt.wills, fitted.net.connections) = (budget.wills, budget.connections)
        return fitted
    }
}

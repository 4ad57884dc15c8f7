import Admin
import Bridge
import Config
import Net
import Signals
import Telemetry
import Text

/// All of a gateway's parts, wired together.
final class Service {
    /// How long shutdown waits for the broker to acknowledge our withdrawals.
    private static let patience: Seconds = 5

    private let configuration: Configuration
    private let log: Log
    private let bridge: MQTTBridge
    private let doors: Doors
    private var listeners: [HTTPListener] = []
    private var adminListener: HTTPListener?
    private var isStopping = false

    init(_ wanted: Configuration, descriptors: Int, loop: EventLoop, log: Log) throws(NetProblem) {
        var configuration = wanted
        let budget = DescriptorBudget(limit: descriptors, wills: wanted.mqtt.wills, connections: wanted.net.connections)
        (configuration.mqtt.wills, configuration.net.connections) = (budget.wills, budget.connections)
        (self.configuration, self.log) = (configuration, log)
        if budget.connections < wanted.net.connections {
            log.info("only \(descriptors) descriptors, so limits.connections is lowered. Raise `ulimit -Hn` for more")
        }

        let metrics = Metrics()
        bridge = try MQTTBridge(settings: configuration.mqtt, loop: loop, log: log, metrics: metrics)
        doors = Doors(configuration, bridge: bridge, loop: loop, log: log, metrics: metrics)

        let network = Network(loop: loop, limits: configuration.net, log: log, metrics: metrics)
        network.trustedProxies = configuration.trustedProxies
        for settings in configuration.listeners {
            listeners.append(try HTTPListener(settings, network: network, handlers: doors.all))
        }
        guard let admin = configuration.admin else { return }
        // A network of its own, so that health checks are answered when the doors are full.
        var adminLimits = NetLimits()
        adminLimits.connections = 32
        adminListener = try HTTPListener(
            admin.listener, network: Network(loop: loop, limits: adminLimits, log: log, metrics: Metrics()),
            handlers: [AdminRoutes(metrics: metrics) { [unowned self] in readiness }])
    }

    private var readiness: Readiness {
        if isStopping { return .stopping }
        if bridge.isReady { return bridge.isRosterComplete ? .ready : .incomplete }
        return bridge.isConnected ? .loading : .connecting
    }

    func start() {
        for listener in listeners {
            log.info("listening on \(listener.url), for up to \(configuration.net.connections) connections")
        }
        if let adminListener { log.info("health and metrics on \(adminListener.url)") }
        for entrance in configuration.openEntrances { log.info("anyone can enter \(entrance)") }
        bridge.start()
    }

    func shutDown(then done: @escaping () -> Void) {
        guard !isStopping else { return }
        isStopping = true
        log.info("stopping: closing sockets and withdrawing claims")
        listeners = []
        doors.shutDown()
        bridge.shutDown(patience: Self.patience, then: done)
    }
}

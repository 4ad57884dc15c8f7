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

    let configuration: Configuration
    private let log: Log
    let bridge: MQTTBridge
    private let doors: Doors
    private var listeners: [HTTPListener] = []
    private var adminListener: HTTPListener?
    private(set) var isStopping = false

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
        let routes = AdminRoutes(settings: admin, hub: bridge, overview: self, loop: loop, metrics: metrics)
        bridge.listeners.append(routes.console)
        bridge.onRefusal = routes.console.refused
        adminListener = try HTTPListener(
            admin.listener, network: Network(loop: loop, limits: adminLimits, log: log, metrics: Metrics()),
            handlers: [routes])
    }

    func start() {
        for listener in listeners {
            log.info("listening on \(listener.url), for up to \(configuration.net.connections) connections")
        }
        if let adminListener {
            log.info(
                "\(configuration.admin?.hasConsole == true ? "the console is" : "health and metrics are") at \(adminListener.url)/"
            )
        }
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

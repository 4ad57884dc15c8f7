import BrokerProtocol
import MQTT
import Mosquitto
import Net
import Rooms
import Telemetry
import Time

/// The entries of `brokers`. Each is connected while this gateway leads.
package final class OtherBrokers {
    package struct Status {
        package let name: String
        package let url: Endpoint
        /// `connected`, or why not.
        package let state: String
        package let isConnected: Bool
        package let counts: [(name: String, count: Int)]
        package let lastRefusal: (topic: String?, reason: String, time: Timestamp)?
    }

    private final class Lead: LeaderTask {
        let broker: OtherBroker?

        init(_ broker: OtherBroker?) {
            self.broker = broker
            broker?.start()
        }

        func tick() { broker?.tick() }

        func stop(because reason: LeaderTaskEnd) {
            broker?.stop()
            if reason == .ruleGone { broker?.discardSession() }
        }
    }

    private let loop: EventLoop
    private unowned let hub: Hub
    private let node: Node
    private let log: Log
    private let metrics: Metrics
    private var brokers: [String: OtherBroker] = [:]
    private var leads: LeaderTasks<String>?

    package init(hub: Hub, node: Node, loop: EventLoop, log: Log, metrics: Metrics) {
        self.loop = loop
        self.hub = hub
        self.node = node
        self.log = log
        self.metrics = metrics
        leads = hub.whileLeading([]) { [unowned self] in Lead(brokers[$0]) }
    }

    package subscript(name: String) -> (any RemoteClient)? { brokers[name] }

    package var statuses: [Status] {
        brokers.sorted { $0.key < $1.key }.map { name, broker in
            let state =
                broker.isConnected
                ? "connected" : broker.isWanted ? broker.problem ?? "connecting" : "left to the leader"
            let counts = [
                ("heard", broker.counts.heard), ("published", broker.counts.published),
                ("unsent", broker.counts.unsent), ("connects", broker.counts.connects),
            ]
            return Status(
                name: name, url: broker.url, state: state, isConnected: broker.isConnected, counts: counts,
                lastRefusal: broker.lastRefusal)
        }
    }

    /// Reads the certificates, and gives the rest, which cannot fail.
    package func prepare(_ settings: BridgeSettings) throws(NetProblem) -> () -> Void {
        let wanted = try settings.otherBrokers.map { entry throws(NetProblem) in
            (entry, try Broker(entry.broker, loop: loop))
        }
        let payloadLimit = settings.presence.appLimits.largestMessage
        return { [self] in
            var old = brokers
            brokers = [:]
            for (entry, broker) in wanted {
                let known = old.removeValue(forKey: entry.name)
                known?.apply(entry, on: broker)
                let client = known ?? makeClient(for: entry, on: broker, payloadLimit: payloadLimit)
                brokers[entry.name] = client
                registerMetrics(of: client, named: entry.name)
            }
            for name in old.keys { metrics.removeSeries(labelled: "broker", name) }
            leads?.rules = wanted.map(\.0.name)
        }
    }

    private func makeClient(for entry: OtherBrokerSettings, on broker: Broker, payloadLimit: Int) -> OtherBroker {
        let session = RemoteSession(named: entry.name, hub: hub, node: node)
        session.notify = SessionReporter(of: entry.name, log: log, metrics: metrics).report
        return OtherBroker(entry, on: broker, session: session, payloadLimit: payloadLimit, log: log)
    }

    private func registerMetrics(of broker: OtherBroker, named name: String) {
        let labels: Metrics.Labels = ["broker": name]
        metrics.gauge("broker_connected", "1 while this gateway, as the leader, is connected to that broker.", labels) {
            broker.isConnected ? 1 : 0
        }
        metrics.gauge("broker_waiting_bytes", "Bytes of outputs that wait for it.", labels) { broker.waitingBytes }
        metrics.counter("broker_connects", "Successful connections to it.", labels) { broker.counts.connects }
        metrics.counter("broker_published", "Messages that it took from us.", labels) { broker.counts.published }
        metrics.counter("broker_unsent", "Messages that did not reach it.", labels) { broker.counts.unsent }
    }
}

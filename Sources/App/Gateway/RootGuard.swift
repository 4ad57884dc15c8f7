import BrokerConnections
import BrokerProtocol
import Net
import Rooms
import Telemetry

/// Keeps the root's app on record. While this gateway does not belong on the root, it says why and shuts the doors.
final class RootGuard {
    /// What `mosquitto_pub` needs to find the broker.
    var brokerOptions: () -> [String] = { [] }
    private let bridge: MQTTBridge

    init(bridge: MQTTBridge, hub: Hub, log: Log) {
        self.bridge = bridge
        let table = hub.tables.table(of: AppRecord.self)
        table.observe { [unowned bridge] change in
            guard let conflict = bridge.node.identity.conflict(withRecord: change.value) else { return }
            hub.scheduler.atEndOfTurn { bridge.standAside(for: conflict) }
        }
        hub.whileLeading { [node = bridge.node] in AppRecorder(table: table, node: node) }
        bridge.onConflict = { [unowned self] conflict in
            log.error("this gateway does no work: " + explain(conflict, options: brokerOptions()))
        }
    }

    /// For `/readyz`, which anyone may read, so it does not say where the broker is.
    var objection: String? { bridge.conflict.map { explain($0, options: nil) } }

    /// A gateway that is serving would have to stop if it took another app's id.
    func checkReload(to wanted: RootIdentity) throws(NetProblem) {
        guard bridge.node.run != nil, let appID = wanted.appID,
            let conflict = wanted.conflict(withRecord: bridge.node.identity.appID)
        else { return }
        throw NetProblem(explain(conflict, appID: appID, options: brokerOptions()))
    }

    /// Without the broker's options it gives no command, which might reach another broker.
    private func explain(_ conflict: RootConflict, appID: String? = nil, options: [String]?) -> String {
        let topics = bridge.node.topics
        let appID = appID ?? bridge.node.identity.appID ?? ""
        let danger = "Two apps on one root would share their private channels, so give each its own mqtt.root."
        switch conflict {
        case .otherProtocol(let run, let number):
            let theirs = number.map { "speaks protocol \($0)" } ?? "names no protocol"
            return "gateway run \(run) on the root '\(topics.root)' is of another release. It \(theirs), and this one "
                + "speaks protocol \(RootIdentity.protocolNumber). Stop every gateway of that release, and this one "
                + "starts by itself"
        case .otherApp(let run, let theirs):
            return "pusher.app_id is '\(appID)', but gateway run \(run) on the root '\(topics.root)' serves the app "
                + "'\(theirs)'. \(danger) If the app's id has changed, stop that gateway"
        case .recordedApp(let recorded):
            let message = "-q 1 -r -t '\(topics.appRecord)' -m \(appID)"
            let command = options.map { (["mosquitto_pub"] + $0 + [message]).joined(separator: " ") }
            return "pusher.app_id is '\(appID)', but the root '\(topics.root)' has the app '\(recorded)' on record. "
                + "\(danger) If the app's id has changed, change the record, which stops the gateways that have the "
                + "old id: \(command ?? "see this gateway's log for the command")"
        }
    }
}

/// It comes before the doors, which may hold what belongs to another app.
extension RootGuard: HTTPHandler {
    func handle(_ exchange: HTTPExchange) -> Bool {
        guard bridge.conflict != nil else { return false }
        exchange.respond(.text("This gateway is not serving. Its log says why.\n", status: 503))
        return true
    }
}

/// Puts the app on record for a root that has none.
private final class AppRecorder: LeaderTask {
    private let table: RetainedTable<AppRecord>
    private let node: Node

    init(table: RetainedTable<AppRecord>, node: Node) {
        self.table = table
        self.node = node
        tick()
    }

    func tick() { if table[.root] == nil { table.set(node.servedAppID, for: .root) } }
}

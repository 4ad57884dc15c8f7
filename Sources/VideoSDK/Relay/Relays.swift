import Net
import Signals
import Telemetry

/// A gateway's relays to hosted VideoSDK rooms. They run only while it leads.
package final class Relays: HubListener {
    private let context: RelayContext
    private var wanted: [RoomName: RelaySettings] = [:]
    private var running: [RoomName: Relay] = [:]

    package init(hub: any Hub, loop: EventLoop, log: Log, metrics: Metrics) {
        context = RelayContext(hub: hub, loop: loop, log: log, metrics: metrics)
        metrics.gauge("relays_connected", "VideoSDK relays with an open socket.") { [weak self] in
            self?.running.values.count(where: \.isConnected) ?? 0
        }
    }

    /// May be called at any time. A relay whose settings are unchanged keeps its socket.
    package func configure(_ settings: [RoomName: RelaySettings]) {
        wanted = settings
        reconcile(isLeader: context.hub.isLeader)
    }

    package func shutDown() { configure([:]) }

    package func hear(_ event: HubEvent) {
        switch event {
        case .signal(let signal, let room, let except): running[room]?.hear(signal, except: except)
        case .leadership(let isLeader): reconcile(isLeader: isLeader)
        case .presence, .doorEvent, .record, .tallyChanged: break
        }
    }

    private func reconcile(isLeader: Bool) {
        let due = isLeader ? wanted : [:]
        for (room, relay) in running where due[room] != relay.settings {
            relay.stop()
            running[room] = nil
        }
        for (room, settings) in due where running[room] == nil {
            running[room] = Relay(room: room, settings: settings, context: context)
        }
    }
}

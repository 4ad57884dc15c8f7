import Admin
import Signals
import Text
import Time
import Zones

extension Service: Overview {
    var version: String { Gateway.version }
    var brokerURL: String { bridge.brokerURL.description }
    var root: String { bridge.node.topics.root }
    var namedRooms: [RoomName] { configuration.doors.namedRooms }

    var gateways: [(run: String, leads: Bool, isThis: Bool)] {
        let node = bridge.node
        return node.onlineRuns.map { [leader = node.leader] in ($0.description, $0 == leader, $0 == node.run) }
    }

    var inputStatuses: [SourceStatus] {
        fleetContext.inputStatuses.map { input in
            var status = SourceStatus(name: input.name, counts: input.counts)
            status.broker = input.broker
            status.lastRefusal = input.lastRefusal.map { ($0.topic, $0.reason, $0.time) }
            return status
        }
    }

    var otherBrokerStatuses: [SourceStatus] {
        otherBrokers.statuses.map { broker in
            var status = SourceStatus(name: broker.name, counts: broker.counts)
            status.connection = (broker.isConnected, "\(broker.url): \(broker.state)")
            status.lastRefusal = broker.lastRefusal
            return status
        }
    }

    var receiverStatuses: [SourceStatus] {
        fleetContext.posts.statuses.map { receiver in
            var status = SourceStatus(name: receiver.name, counts: receiver.counts)
            status.queue = (receiver.address, receiver.delay, receiver.isStopped)
            status.lastRefusal = receiver.lastFailure.map { (nil, $0.reason, $0.time) }
            return status
        }
    }

    func lastReport(ofPosition key: RoomUser) -> Seconds? {
        bridge.node.instant(ofPosition: key).map { max($0, fleetContext.lastRepeat(ofPosition: key) ?? $0) }
    }

    func zoneShapes(of room: RoomName) -> Bytes {
        guard let fixed = configuration.zones[room] else { return [] }
        let made = hub.zones.keys(in: room).lazy.compactMap { [hub] in hub.zones[$0]?.zone }
        return Zone.featureCollection(of: [AnySequence(fixed.all), AnySequence(made)].joined())
    }

    var objection: String? { rootGuard.objection }

    var readiness: Readiness {
        if isStopping { return .stopping }
        if objection != nil { return .misplaced }
        if hub.standing.isReady { return bridge.node.isRosterComplete ? .ready : .incomplete }
        return bridge.node.run == nil ? .connecting : .loading
    }

    var brokerOptions: [String] {
        let broker = configuration.mqtt.broker
        let url = bridge.brokerURL
        let isDefaultHost = ["127.0.0.1", "localhost"].contains(url.host) && !url.isSecure
        let options = [
            ("-h", isDefaultHost ? nil : url.host),
            ("-p", url.port == 1883 ? nil : String(url.port)),
            ("--cafile", broker.authority),
            ("--capath", url.isSecure && broker.authority == nil ? "/etc/ssl/certs" : nil),
            ("-u", broker.username.map { _ in "USER" }), ("-P", broker.password.map { _ in "PASSWORD" }),
        ]
        return options.flatMap { flag, value in value.map { [flag, $0] } ?? [] }
    }

    func topic(of signal: Signal, in room: RoomName) -> String {
        bridge.node.topics.signal(signal.kind, room, signal.user)
    }

    func previews(of signal: Signal, in room: RoomName) -> [(door: DoorID, text: String)] {
        configuration.doors.previews(of: signal, in: room, under: hub.rules)
    }
}

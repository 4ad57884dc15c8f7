import Admin
import Signals

extension Service: Overview {
    var version: String { Gateway.version }
    var brokerURL: String { bridge.brokerURL.description }
    var root: String { bridge.node.topics.root }
    var rooms: [RoomName] { Array(Set(hub.occupiedRooms + configuration.doors.namedRooms)) }

    var gateways: [(run: String, leads: Bool, isThis: Bool)] {
        let node = bridge.node
        return node.onlineRuns.map { [leader = node.leader] in ($0.description, $0 == leader, $0 == node.run) }
    }

    var otherBrokerStates: [(name: String, state: String)] {
        otherBrokers.statuses.map { ($0.name, "\($0.url): \($0.state)") }
    }

    var readiness: Readiness {
        if isStopping { return .stopping }
        if hub.standing.isReady { return bridge.node.isRosterComplete ? .ready : .incomplete }
        return bridge.node.run == nil ? .connecting : .loading
    }

    var brokerOptions: [String] {
        let (broker, url) = (configuration.mqtt.broker, bridge.brokerURL)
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
        configuration.doors.previews(of: signal, in: room)
    }
}

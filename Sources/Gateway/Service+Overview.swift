import Admin
import Signals

extension Service: Overview {
    var version: String { Gateway.version }
    var brokerURL: String { configuration.mqtt.broker.url.description }
    var root: String { configuration.mqtt.root }
    var gateways: [(run: String, leads: Bool, isThis: Bool)] { bridge.gateways }
    var rooms: [RoomName] { Array(Set(bridge.rooms + configuration.mqtt.formats.named.keys)) }

    var readiness: Readiness {
        if isStopping { return .stopping }
        if bridge.isReady { return bridge.isRosterComplete ? .ready : .incomplete }
        return bridge.isConnected ? .loading : .connecting
    }

    var brokerOptions: [String] {
        let broker = configuration.mqtt.broker
        let options = [
            (
                "-h",
                ["127.0.0.1", "localhost"].contains(broker.url.host) && !broker.url.isSecure ? nil : broker.url.host
            ),
            ("-p", broker.url.port == 1883 ? nil : String(broker.url.port)),
            ("--cafile", broker.authority),
            ("--capath", broker.url.isSecure && broker.authority == nil ? "/etc/ssl/certs" : nil),
            ("-u", broker.username.map { _ in "USER" }), ("-P", broker.password.map { _ in "PASSWORD" }),
        ]
        return options.flatMap { flag, value in value.map { [flag, $0] } ?? [] }
    }

    func topic(of signal: Signal, in room: RoomName) -> String { bridge.topic(of: signal, in: room) }

    func message(of door: Door, for signal: Signal, in room: RoomName) -> String {
        configuration.message(of: door, for: signal, in: room)
    }
}

import BrokerProtocol
import MQTT
import Mosquitto
import Telemetry

/// A small connection for each app member, whose will deletes their claim if this process dies.
final class WillPool {
    /// Whether a subject's will is in place: true once it is, false once it is not.
    var report: (Subject, Bool) -> Void = { _, _ in }
    private let broker: Broker
    private let log: Log
    private var connections: [Subject: MQTTConnection] = [:]
    private var lastNumber = 0

    init(broker: Broker, log: Log) {
        self.broker = broker
        self.log = log
    }

    var count: Int { connections.count }

    func open(for subject: Subject, will: Publication, run: RunID) {
        lastNumber += 1
        var wasOpen = false
        connections[subject] = MQTTConnection(
            to: broker, clientID: "gangway-\(run)-\(lastNumber)", will: will, patience: 1
        ) {
            [unowned self] event in
            switch event {
            case .connected:
                wasOpen = true
                report(subject, true)
            case .closed(let reason):
                if !wasOpen {
                    log.warning(
                        "no connection for a member's will: \(reason). Check max_connections, or lower presence.wills")
                }
                connections[subject] = nil
                report(subject, false)
            case .subscribed, .message, .acknowledged: break
            }
        }
    }

    func close(for subject: Subject) { connections.removeValue(forKey: subject)?.disconnect() }

    /// Frees one of the broker's connections for something that matters more.
    func giveOneUp() {
        guard let subject = connections.first(where: \.value.isConnected)?.key else { return }
        close(for: subject)
        report(subject, false)
    }

    /// Their wills fire, which clears up after the run that has ended.
    func abandonAll() {
        for connection in connections.values { connection.abandon() }
        connections = [:]
    }
}

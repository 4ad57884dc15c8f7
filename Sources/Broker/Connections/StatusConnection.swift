import BrokerProtocol
import MQTT
import Mosquitto
import Net
import Telemetry
import Text
import Time

/// The leader's connection for the status topic: `online` while it lasts, and `offline` by its will.
final class StatusConnection {
    private let broker: Broker
    private let topic: String
    private let log: Log
    private var run: RunID?
    private var connection: MQTTConnection?
    private var isAwaitingAcknowledgement = false
    private var isDueAgain = false
    private var hasComplained = false
    private var backoff = Backoff(first: 0.5, ceiling: 10)
    private lazy var retry = Timer(broker.loop) { [unowned self] in connect() }

    init(broker: Broker, topic: String, log: Log) {
        self.broker = broker
        self.topic = topic
        self.log = log
    }

    func hold(as run: RunID) {
        release()
        self.run = run
        connect()
    }

    /// Always by the will. If another gateway is up, it says `online` again.
    func release() {
        run = nil
        retry.stop()
        connection.take()?.abandon()
    }

    func handOver() {
        connection.take()?.disconnect()
        release()
    }

    func assertOnline() {
        isDueAgain = isAwaitingAcknowledgement
        guard !isAwaitingAcknowledgement else { return }
        isAwaitingAcknowledgement =
            (try? connection?.publish(Publication(topic, Bytes("online"), retained: true))) != nil
    }

    private func connect() {
        guard let run else { return }
        isAwaitingAcknowledgement = false
        var wasOpen = false
        let will = Publication(topic, Bytes("offline"), retained: true)
        connection = MQTTConnection(to: broker, clientID: "gangway-\(run)-status", will: will) { [unowned self] event in
            switch event {
            case .connected:
                wasOpen = true
                assertOnline()
            case .acknowledged(_, let refusal):
                if let refusal { log.error("cannot publish \(topic): \(refusal)") }
                backoff.reset()
                hasComplained = false
                isAwaitingAcknowledgement = false
                if isDueAgain { assertOnline() }
            case .closed(let reason):
                if !wasOpen && !hasComplained {
                    hasComplained = true
                    log.error("no connection for \(topic): \(reason). Check max_connections")
                }
                retry.start(after: backoff.next())
            case .subscribed, .message: break
            }
        }
    }
}

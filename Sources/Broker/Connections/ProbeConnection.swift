import BrokerProtocol
import Crypto
import Mosquitto
import Net
import Text

/// Connects to the broker for one probe, and leaves.
final class ProbeConnection {
    private var connection: MQTTConnection?
    private var probe: BrokerProbe?
    private var ticker: Timer?
    private var finish: ((BrokerProbe.Outcome) -> Void)?

    init(to broker: Broker, topics: Topics, then finish: @escaping (BrokerProbe.Outcome) -> Void) {
        let name = "probe-" + randomBytes(4).hex
        self.finish = finish
        ticker = Timer(broker.loop) { [unowned self] in
            ticker?.start(after: BrokerProbe.tick)
            withExtendedLifetime(self) { probe?.timePassed() }
        }
        connection = MQTTConnection(to: broker, clientID: "gangway-\(name)", receiveWindow: 1) { [weak self] event in
            guard let self, let connection else { return }
            switch event {
            case .connected:
                ticker?.start(after: BrokerProbe.tick)
                probe = BrokerProbe(on: connection, topics: topics, name: name) { [weak self] in self?.end($0) }
            case .subscribed(let filter, let refusal): probe?.subscribed(to: filter, refusal: refusal)
            case .acknowledged(let id, let refusal): probe?.acknowledged(id: id, refusal: refusal)
            case .message(let message): probe?.received(message)
            case .closed(let reason): end(.cannotServe(reason))
            }
        }
    }

    deinit { connection?.disconnect() }

    private func end(_ outcome: BrokerProbe.Outcome) {
        ticker?.stop()
        connection?.disconnect()
        finish.take()?(outcome)
    }
}

import BrokerProtocol
import MQTT
import Mosquitto

@testable import BrokerConnections

/// Runs the real probe against a model broker that nobody else uses.
final class ModelProbe: ProbedConnection {
    let broker: ModelBroker
    let window = 20
    private let connection: ModelBroker.Connection
    private var acknowledgements: [Int] = []
    private var lastID = 0

    init(_ habits: Habits) {
        broker = ModelBroker(seed: 0, habits: habits)
        connection = broker.connect(window: 1)
    }

    func run() -> BrokerProbe.Outcome {
        var outcome: BrokerProbe.Outcome?
        let probe = BrokerProbe(on: self, topics: Topics(root: "live"), name: "probe") { outcome = $0 }
        while true {
            if let outcome { return outcome }
            if !acknowledgements.isEmpty {
                probe.acknowledged(id: acknowledgements.removeFirst(), refusal: nil)
            } else if let packet = connection.incoming.next(at: .infinity) {
                switch packet {
                case .subscribed(let filter): probe.subscribed(to: filter, refusal: nil)
                case .message(let message): probe.received(message)
                }
            } else {
                broker.now += BrokerProbe.tick
                broker.continueReplays()
                probe.timePassed()
            }
        }
    }

    func publish(_ publication: Publication) throws(PublishRefusal) -> Int {
        broker.publish(publication)
        lastID += 1
        acknowledgements.append(lastID)
        return lastID
    }

    func batch(_ body: () -> Void) { body() }
    func subscribe(_ subscription: Subscription) { broker.subscribe(connection, to: subscription) }
    func unsubscribe(_ filter: String) { broker.unsubscribe(connection, from: filter) }
}

import BrokerProtocol
import MQTT
import Mosquitto
import Telemetry

/// The connections that a run replays retained messages on. Each is opened by its first request.
final class Readers {
    enum Event {
        case message(MQTTMessage)
        /// `wasOpen` is false if it could not be made.
        case closed(wasOpen: Bool)
    }

    private final class Link {
        var connection: MQTTConnection?
        /// Nil once it hears the fences.
        var waiting: [ReadRequest]? = []
    }

    var report: (Reader, Event) -> Void = { _, _ in }
    private let broker: Broker
    private let topics: Topics
    private let payloadLimit: Int
    private let log: Log
    private var links: [Reader: Link] = [:]
    private var lastNumber = 0
    private var lastComplaint: String?

    init(broker: Broker, topics: Topics, payloadLimit: Int, log: Log) {
        self.broker = broker
        self.topics = topics
        self.payloadLimit = payloadLimit
        self.log = log
    }

    func send(_ request: ReadRequest, on reader: Reader, of run: RunID) {
        guard let link = links[reader] ?? open(reader, of: run) else { return }
        guard link.waiting == nil, let connection = link.connection else {
            link.waiting?.append(request)
            return
        }
        connection.batch {
            if let marker = request.marker { _ = try? connection.publish(marker) }
            request.subscribing.forEach(connection.subscribe)
            request.unsubscribing.forEach(connection.unsubscribe)
            // One that fails is sent again.
            for fence in request.fences { _ = try? connection.publish(fence) }
        }
    }

    func close(_ reader: Reader) { links.removeValue(forKey: reader)?.connection?.disconnect() }

    private func open(_ reader: Reader, of run: RunID) -> Link? {
        guard let node = try? broker.node(after: reader.node) else {
            broker.loop.atEndOfTurn { [self] in report(reader, .closed(wasOpen: false)) }
            return nil
        }
        let link = Link()
        links[reader] = link
        lastNumber += 1
        var wasOpen = false
        link.connection = MQTTConnection(
            to: node, clientID: "gangway-\(run)-read\(lastNumber)", patience: reader.node == 0 ? 5 : 2,
            payloadLimit: payloadLimit
        ) { [unowned self, unowned link] event in
            switch event {
            case .message(let message): report(reader, .message(message))
            case .connected:
                wasOpen = true
                link.connection?.subscribe(Subscription(topics.fence(run), mode: .liveOnly))
            case .subscribed(let filter, let refusal?):
                complain("the broker refused to replay \(filter): \(refusal). Let the gateway's user read it")
                fail(reader, wasOpen: true)
            case .subscribed: for request in link.waiting.take() ?? [] { send(request, on: reader, of: run) }
            case .acknowledged(_, let refusal?):
                complain("cannot load the roster through \(topics.fence(run)): \(refusal)")
            case .acknowledged: break
            case .closed(let reason):
                let advice = wasOpen || reader.node > 0 ? "" : ". Check max_connections"
                complain("cannot listen to the broker at \(node.url) for its retained messages: \(reason)\(advice)")
                fail(reader, wasOpen: wasOpen)
            }
        }
        return link
    }

    private func fail(_ reader: Reader, wasOpen: Bool) {
        close(reader)
        report(reader, .closed(wasOpen: wasOpen))
    }

    private func complain(_ complaint: String) {
        if complaint != lastComplaint { log.error(complaint) }
        lastComplaint = complaint
    }
}

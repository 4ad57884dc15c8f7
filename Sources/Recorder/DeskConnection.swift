import BrokerProtocol
import Containers
import Crypto
import JSON
import MQTT
import Mosquitto
import Net
import Telemetry
import Text
import Time

/// The recorder's connection for questions and answers. Each time that it opens, it asks whether another recorder runs.
final class DeskConnection {
    private static let rollCallPath = "_gateways/_tracks/who"
    private static let rollCall: Seconds = 1
    private static let mostUnacknowledged = 20

    /// Is told whether this recorder is alone on its root.
    var onRollCall: (_ isAlone: Bool) -> Void = { _ in }
    private(set) var isServing = false
    private let id = randomBytes(6).hex
    private let desk: Desk
    private let broker: Broker
    private let topics: Topics
    private let log: Log
    private var connection: MQTTConnection?
    private var outgoing = Queue<Publication>()
    private var unacknowledged = 0
    private var lastComplaint: String?
    private var backoff = Backoff(first: 0.25, ceiling: 5)
    private lazy var timer = Timer(broker.loop) { [unowned self] in timerFired() }

    init(for desk: Desk, broker: Broker, topics: Topics, log: Log) {

        self.desk = desk
        self.broker = broker
        self.topics = topics
        self.log = log
        desk.send = { [unowned self] in send($0) }
        desk.hasRoom = { [unowned self] in outgoing.isEmpty }
        desk.largestPacket = { [unowned self] in connection?.largestPacket }
    }

    private var rollCallTopic: String { topics.topic(below: Self.rollCallPath) }

    func connect() {
        connection = MQTTConnection(to: broker, clientID: "gangway-desk-" + id, payloadLimit: 4096) { [unowned self] in
            hear($0)
        }
    }

    func close() {
        connection.take()?.disconnect()
        (isServing, outgoing, unacknowledged) = (false, Queue(), 0)
        timer.stop()
    }

    private func hear(_ event: MQTTConnection.Event) {
        switch event {
        case .connected:
            for filter in desk.filters + [rollCallTopic] {
                connection?.subscribe(Subscription(filter, mode: .liveOnly))
            }
        case .subscribed(let filter, let refusal?): lost(because: "it refuses \(filter): \(refusal)")
        case .subscribed(let filter, nil):
            guard filter == rollCallTopic else { return }
            sayHere(isAsking: true)
            timer.start(after: Self.rollCall)
        case .message(let message) where message.content.topic == rollCallTopic: hearRecorder(message.content)
        case .message(let message): desk.hear(message.content)
        case .acknowledged:
            unacknowledged -= 1
            sendWhatWaits()
            desk.advance()
        case .closed(let reason): lost(because: reason)
        }
    }

    /// Of two that start together, the one with the lower id stays.
    private func hearRecorder(_ message: Publication) {
        guard let fields = try? JSONValue(parsing: message.payload), let other = fields["id"]?.string, other != id
        else { return }
        guard isServing || fields["serving"] != .bool(true) && id < other else { return onRollCall(false) }
        if fields["asking"] == .bool(true) { sayHere(isAsking: false) }
    }

    private func sayHere(isAsking: Bool) {
        send(
            Publication(rollCallTopic, (["id": id, "serving": isServing, "asking": isAsking] as JSONObject).encoded()))
    }

    private func timerFired() {
        guard connection != nil else { return connect() }
        if !isServing {
            (isServing, lastComplaint) = (true, nil)
            backoff.reset()
            onRollCall(true)
        }
        send(Publication(topics.topic(below: Intake.clockPath), (["time": broker.loop.wall] as JSONObject).encoded()))
        timer.start(after: Intake.clockInterval)
    }

    private func lost(because reason: String) {
        if lastComplaint != reason { log.warning("tracks: the broker at \(broker.url): \(reason)") }
        lastComplaint = reason
        close()
        broker.moveOn()
        timer.start(after: backoff.next())
    }

    private func send(_ message: Publication) {
        guard connection?.isConnected == true else { return }
        outgoing.append(message)
        sendWhatWaits()
    }

    private func sendWhatWaits() {
        while unacknowledged < min(Self.mostUnacknowledged, connection?.window ?? 0), let message = outgoing.popFirst()
        {
            if (try? connection?.publish(message)) != nil { unacknowledged += 1 }
        }
    }
}

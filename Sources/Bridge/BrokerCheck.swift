import Crypto
import MQTT
import Mosquitto
import Net
import Presence
import Text
import Time

/// Tries what a gateway needs of its broker. A forbidden subscription is granted and a forbidden will accepted, so
/// each is proved only by a message coming back.
///
/// The probes are deletions of topics that nobody uses, which gateways and apps take no notice of.
package final class BrokerCheck {
    package struct Finding {
        package let subject: String
        /// Nil when it works.
        package let problem: String?
    }

    private static let patience: Seconds = 3

    private let broker: Broker
    private let topics: Topics
    private let name = "check-" + randomBytes(4).hex
    private var findings: [Finding] = []
    private var connection: MQTTConnection?
    private var events: [MQTTConnection.Event] = []

    package init(settings: BridgeSettings) throws(NetProblem) {
        (broker, topics) = (try Broker(settings.broker, loop: EventLoop()), Topics(root: settings.presence.root))
    }

    package func run() -> [Finding] {
        connection = MQTTConnection(to: broker, clientID: "gangway-\(name)") { [unowned self] in heard($0) }
        defer { connection?.disconnect() }
        guard record("login", awaitConnection()) else { return findings }
        connection?.subscribe(Subscription(topics.everything, id: Node.live, mode: .liveOnly))
        let problems = probes.compactMap(roundTrip)
        let others = problems.count > 1 ? ", and \(problems.count - 1) more topics failed" : ""
        guard
            record(
                "ACLs",
                problems.first.map { "\($0)\(others). Give the gateway's user readwrite on \(topics.everything)" })
        else { return findings }
        record("retain", tryRetain())
        record("will", tryWill())
        return findings
    }

    private var ownTopic: String { "\(topics.root)/_gateways/\(name)/probe" }

    private var probes: [Publication] {
        let signals = ["like", "reaction", "location", "presence"].map { "\(name)/\($0)/\(name)" }
        let others = ["_doors/pusher/\(name)/event/\(name)", "_errors"]
        return (signals + others).map { .deletion(of: "\(topics.root)/\($0)") } + [
            .deletion(of: ownTopic), statusProbe(),
        ]
    }

    /// Says again what the status topic says already, or nothing, without retaining it.
    private func statusProbe() -> Publication {
        Publication(topics.status, replay(of: topics.status)?.payload ?? [])
    }

    private func roundTrip(_ probe: Publication) -> String? {
        events = []
        do { _ = try connection?.publish(probe) } catch { return "cannot publish \(probe.topic): \(error)" }
        let refusal = wait { event -> PublishRefusal?? in
            if case .acknowledged(_, let refusal) = event { refusal } else { nil }
        }
        if case let refusal?? = refusal {
            return
                "cannot publish \(probe.topic): \(refusal == .notAuthorized ? "the ACL denied it" : refusal.description)"
        }
        return awaitMessage(on: probe.topic) == nil ? "cannot read \(probe.topic)" : nil
    }

    private func tryRetain() -> String? {
        if let problem = roundTrip(Publication(ownTopic, Bytes("retained"), retained: true, expiry: 60)) {
            return problem
        }
        defer { _ = roundTrip(.deletion(of: ownTopic)) }
        return replay(of: ownTopic) == nil ? "a retained message was not replayed to a wildcard subscription" : nil
    }

    private func tryWill() -> String? {
        events = []
        let will = Publication(ownTopic, Bytes("will"))
        let doomed = MQTTConnection(to: broker, clientID: "gangway-\(name)-will", will: will) { [unowned self] in
            heard($0)
        }
        if let problem = awaitConnection() { return "a second connection failed: \(problem)" }
        doomed.abandon()
        return awaitMessage(on: ownTopic) == nil ? "a connection was cut, and its will was not published" : nil
    }

    private func replay(of topic: String) -> Publication? {
        connection?.subscribe(Subscription(topic + "/#", id: Node.replay, mode: .withReplay))
        connection?.unsubscribe(topic + "/#")
        // Whatever is replayed comes before this does.
        _ = roundTrip(.deletion(of: "\(topics.root)/_gateways/\(name)/fenced"))
        return events.lazy.compactMap { event -> Publication? in
            guard case .message(let message) = event, message.subscription == Node.replay else { return nil }
            return message.content.topic == topic ? message.content : nil
        }.first
    }

    private func awaitConnection() -> String? {
        // The connection has a deadline of its own for each address.
        let outcome = wait(for: 30) { event -> String?? in
            if case .closed(let reason) = event { return "cannot use the broker at \(broker.settings.url): \(reason)" }
            if case .connected = event { return .some(nil) }
            return nil
        }
        return outcome ?? "no answer from \(broker.settings.url)"
    }

    private func awaitMessage(on topic: String) -> Publication? {
        wait { if case .message(let message) = $0, message.content.topic == topic { message.content } else { nil } }
    }

    private func wait<Match>(for patience: Seconds = patience, _ match: (MQTTConnection.Event) -> Match?) -> Match? {
        let timer = Timer(broker.loop, handler: broker.loop.stop)
        timer.start(after: patience)
        var checked = 0
        while true {
            for event in events[checked...] { if let found = match(event) { return found } }
            guard timer.isRunning else { return nil }
            checked = events.count
            broker.loop.run()
        }
    }

    private func heard(_ event: MQTTConnection.Event) {
        events.append(event)
        broker.loop.stop()
    }

    @discardableResult private func record(_ subject: String, _ problem: String?) -> Bool {
        findings.append(Finding(subject: subject, problem: problem))
        return problem == nil
    }
}

import BrokerProtocol
import Crypto
import MQTT
import Mosquitto
import Net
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
        /// What to say when it works.
        package var remark = "ok"
    }

    private static let patience: Seconds = 3

    private let broker: Broker
    private let topics: Topics
    /// New for each node, since a cluster takes a known client id for a session that moves.
    private var name = ""
    private var findings: [Finding] = []
    private var connection: MQTTConnection?
    private var events: [MQTTConnection.Event] = []

    package init(settings: BridgeSettings) throws(NetProblem) {
        broker = try Broker(settings.broker, loop: EventLoop())
        topics = Topics(root: settings.presence.root)
    }

    /// Tries each of the broker's nodes.
    package func run() -> [(node: Endpoint, findings: [Finding])] {
        broker.settings.nodes.map { node in
            defer { broker.moveOn() }
            name = "check-" + randomBytes(4).hex
            findings = []
            events = []
            tryNode()
            return (node, findings)
        }
    }

    private func tryNode() {
        connection = MQTTConnection(to: broker, clientID: "gangway-\(name)") { [unowned self] in heard($0) }
        defer { connection?.disconnect() }
        guard record("login", awaitConnection()) else { return }
        connection?.subscribe(Subscription(topics.everything, mode: .liveOnly))
        _ = wait { if case .subscribed = $0 { true } else { nil } }
        let problems = probes.compactMap(roundTrip)
        let others = problems.count > 1 ? ", and \(problems.count - 1) more topics failed" : ""
        guard
            record(
                "ACLs",
                problems.first.map { "\($0)\(others). Give the gateway's user readwrite on \(topics.everything)" })
        else { return }
        let outcome = probe()
        record("retain", { if case .cannotServe(let reason) = outcome { reason } else { nil } }())
        record("will", tryWill())
        if case .serves(let guarantees) = outcome { describe(guarantees) }
    }

    private func describe(_ guarantees: BrokerGuarantees) {
        let remarks =
            [
                "packet ids": guarantees.numbersPackets
                    ? "they show what it drops, so losses are counted and repaired at once"
                    : "not relied on, so losses are not counted, and state is loaded again now and then",
                "replay order": guarantees.replaysInOrder
                    ? "a replay ends before what follows it"
                    : "not relied on, so each load waits for a lull and is repeated",
                "overlapping filters": guarantees.copiesForEachFilter
                    ? "a copy for each" : "one copy, so subscriptions go without ids",
            ] as KeyValuePairs
        findings += remarks.map { Finding(subject: $0, problem: nil, remark: $1) }
    }

    private func probe() -> BrokerProbe.Outcome {
        var outcome: BrokerProbe.Outcome?
        let probe = ProbeConnection(to: broker, topics: topics) { [broker] in
            outcome = $0
            broker.loop.stop()
        }
        defer { withExtendedLifetime(probe) {} }
        while true {
            if let outcome { return outcome }
            broker.loop.run()
        }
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
        events = []
        connection?.subscribe(Subscription(topics.status, mode: .withReplay))
        // As a rule, whatever is replayed comes before this does.
        _ = roundTrip(.deletion(of: "\(topics.root)/_gateways/\(name)/fenced"))
        connection?.unsubscribe(topics.status)
        return Publication(topics.status, awaitMessage(on: topics.status, for: 0.1)?.payload ?? [])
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

    private func tryWill() -> String? {
        events = []
        let will = Publication.deletion(of: ownTopic + "-will")
        let doomed = MQTTConnection(to: broker, clientID: "gangway-\(name)-will", will: will) { [unowned self] in
            heard($0)
        }
        if let problem = awaitConnection() { return "a second connection failed: \(problem). \(BrokerLink.willAdvice)" }
        doomed.abandon()
        return awaitMessage(on: will.topic) == nil ? "a connection was cut, and its will was not published" : nil
    }

    private func awaitConnection() -> String? {
        // The connection has a deadline of its own for each address.
        let outcome = wait(for: 30) { event -> String?? in
            if case .closed(let reason) = event { return "cannot use the broker at \(broker.url): \(reason)" }
            if case .connected = event { return .some(nil) }
            return nil
        }
        return outcome ?? "no answer from \(broker.url)"
    }

    private func awaitMessage(on topic: String, for patience: Seconds = patience) -> Publication? {
        wait(for: patience) {
            if case .message(let message) = $0, message.content.topic == topic { message.content } else { nil }
        }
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

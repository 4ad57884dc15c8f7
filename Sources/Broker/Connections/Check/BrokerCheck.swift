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
/// The probes are on topics that nobody uses, which gateways and apps take no notice of.
package final class BrokerCheck {
    package struct Finding {
        package let subject: String
        /// Nil when it works.
        package let problem: String?
        /// What to say when it works.
        package var remark = "ok"

        static func remark(_ subject: String, _ text: String) -> Self {
            Self(subject: subject, problem: nil, remark: text)
        }
    }

    private let broker: Broker
    private let topics: Topics
    private let backlog: Seconds
    private let log: EventLog<MQTTConnection.Event>
    /// New for each node, since a cluster takes a known client id for a session that moves.
    private var name = ""
    private var findings: [Finding] = []
    private var connection: MQTTConnection?

    package init(settings: BridgeSettings) throws(NetProblem) {
        broker = try Broker(settings.broker, loop: EventLoop())
        topics = Topics(root: settings.presence.root)
        backlog = settings.backlog
        log = EventLog(loop: broker.loop)
    }

    /// Tries each of the broker's nodes.
    package func run() -> [(node: Endpoint, findings: [Finding])] {
        broker.settings.nodes.map { node in
            defer { broker.moveOn() }
            name = "check-" + randomBytes(4).hex
            findings = []
            log.clear()
            tryNode()
            return (node, findings)
        }
    }

    private func tryNode() {
        connection = MQTTConnection(to: broker, clientID: "gangway-\(name)", report: log.add)
        defer { connection?.disconnect() }
        guard record("login", awaitConnection()) else { return }
        connection?.subscribe(Subscription(topics.everything, mode: .liveOnly))
        _ = log.take { if case .subscribed = $0 { true } else { nil } }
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
        guard case .serves(let guarantees) = outcome else { return }
        describe(guarantees)
        trySession()
        if backlog > 0 { findings.append(Self.crash(on: guarantees)) }
    }

    private func trySession() {
        connection?.unsubscribe(topics.everything)
        let session = TrialSession(on: broker, backlog: backlog)
        findings += SessionCheck(session: session, topic: ownTopic, publish: publish).run()
    }

    private static func crash(on guarantees: BrokerGuarantees) -> Finding {
        guard guarantees.numbersPackets else {
            return .remark(
                "leader's crash",
                "MAY lose the messages of that moment, since here they are acknowledged before the broker has what they "
                    + "caused. On Mosquitto the leader waits for that")
        }
        return .remark("leader's crash", "a message is acknowledged only once the broker has what it caused")
    }

    /// Keeps within the broker's window, and returns once all at QoS 1 are acknowledged.
    private func publish(_ messages: [Publication]) throws(NetProblem) {
        guard let connection else { return }
        var unanswered = 0
        func awaitAnswer() throws(NetProblem) {
            let answer = log.take { event -> PublishRefusal?? in
                if case .acknowledged(_, let refusal) = event { refusal } else { nil }
            }
            guard let answer else { throw NetProblem("it did not acknowledge a message") }
            if let refusal = answer { throw NetProblem(refusal.description) }
            unanswered -= 1
        }
        log.clear()
        for message in messages {
            if unanswered > 0, unanswered >= connection.window { try awaitAnswer() }
            do { _ = try connection.publish(message) } catch { throw NetProblem(error.description) }
            if message.qos > 0 { unanswered += 1 }
        }
        while unanswered > 0 { try awaitAnswer() }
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
        findings += remarks.map { .remark($0, $1) }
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
        log.clear()
        connection?.subscribe(Subscription(topics.status, mode: .withReplay))
        // As a rule, whatever is replayed comes before this does.
        _ = roundTrip(.deletion(of: "\(topics.root)/_gateways/\(name)/fenced"))
        connection?.unsubscribe(topics.status)
        return Publication(topics.status, awaitMessage(on: topics.status, for: 0.1)?.payload ?? [])
    }

    private func roundTrip(_ probe: Publication) -> String? {
        log.clear()
        do { _ = try connection?.publish(probe) } catch { return "cannot publish \(probe.topic): \(error)" }
        let refusal = log.take { event -> PublishRefusal?? in
            if case .acknowledged(_, let refusal) = event { refusal } else { nil }
        }
        if case let refusal?? = refusal {
            return
                "cannot publish \(probe.topic): \(refusal == .notAuthorized ? "the ACL denied it" : refusal.description)"
        }
        return awaitMessage(on: probe.topic) == nil ? "cannot read \(probe.topic)" : nil
    }

    private func tryWill() -> String? {
        log.clear()
        let will = Publication.deletion(of: ownTopic + "-will")
        let doomed = MQTTConnection(to: broker, clientID: "gangway-\(name)-will", will: will, report: log.add)
        if let problem = awaitConnection() { return "a second connection failed: \(problem). \(BrokerLink.willAdvice)" }
        doomed.abandon()
        return awaitMessage(on: will.topic) == nil ? "a connection was cut, and its will was not published" : nil
    }

    private func awaitConnection() -> String? {
        let outcome = log.take(within: Patience.toConnect) { event -> String?? in
            if case .closed(let reason) = event { return "cannot use the broker at \(broker.url): \(reason)" }
            if case .connected = event { return .some(nil) }
            return nil
        }
        return outcome ?? "no answer from \(broker.url)"
    }

    private func awaitMessage(on topic: String, for patience: Seconds = Patience.usual) -> Publication? {
        log.take(within: patience) {
            if case .message(let message) = $0, message.content.topic == topic { message.content } else { nil }
        }
    }

    @discardableResult private func record(_ subject: String, _ problem: String?) -> Bool {
        findings.append(Finding(subject: subject, problem: problem))
        return problem == nil
    }
}

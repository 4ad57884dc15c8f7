import BrokerProtocol
import MQTT
import Mosquitto
import Net
import Telemetry
import Time

/// Keeps a run's two connections up, on one of the broker's nodes. Each run begins with a probe of that node, and a
/// check that this gateway belongs on its root.
///
/// The speaker publishes and carries the run's will. The listener subscribes. They are apart because a broker that
/// is dropping messages for a client drops its acknowledgements too, which would stall it for good; this way a storm
/// can cost at most the listener, and that is replaced without ending the run.
final class BrokerLink {
    enum Event {
        case runStarted(RunID, MQTTConnection, BrokerGuarantees)
        case runStopped
        case waiting(RootConflict)
        case startedListening(MQTTConnection)
        case stoppedListening
        case subscribed(filter: String, isGranted: Bool)
        case message(MQTTMessage)
        case acknowledged(id: Int, PublishRefusal?)
    }

    static let willAdvice =
        "It took a connection without a will just before, so it may refuse a retained will that is empty, which presence needs"

    var report: (Event) -> Void = { _ in }
    let broker: Broker
    /// Set for as long as it keeps a run from beginning.
    private(set) var conflict: RootConflict?
    private let topics: Topics
    private let payloadLimit: Int
    private let log: Log
    private let connects: Counter
    private var probe: ProbeConnection?
    /// It outlasts its connections, so that a broker's restart does not give a waiting gateway the root.
    private var rootCheck: RootCheck
    private var checking: RootCheckConnection?
    private var run: RunID?
    private var speaker: MQTTConnection?
    private var listener: MQTTConnection?
    private var listenerNumber = 0
    private var failures = 0
    /// Low enough that every gateway is back before the first one takes the others for gone.
    private var backoff = Backoff(first: 0.2, ceiling: 2)
    private var connectedAt: Seconds?
    /// By node.
    private var lastComplaints: [String: String] = [:]
    private lazy var retry = Timer(broker.loop) { [unowned self] in run == nil ? connect() : listen() }

    init(broker: Broker, topics: Topics, identity: RootIdentity, payloadLimit: Int, log: Log, metrics: Metrics) {
        rootCheck = RootCheck(identity, topics: topics)
        self.broker = broker
        self.topics = topics
        self.payloadLimit = payloadLimit
        self.log = log
        connects = metrics.counter("mqtt_connects", "Runs started: one for each successful connection to the broker.")
    }

    func connect() {
        probe = ProbeConnection(to: broker, topics: topics) { [unowned self] outcome in
            switch outcome {
            case .serves(let guarantees): checkRoot(thenSpeakOn: guarantees)
            case .cannotServe(let reason): restart(because: reason)
            }
        }
    }

    func restart(because reason: String) {
        complain(run == nil ? "cannot use" : "lost", reason)
        stop(cleanly: false)
        failures += 1
        broker.moveOn()
        // Each node is tried once between two waits.
        guard failures % broker.settings.nodes.count == 0 else { return retry.start(after: 0) }
        retryLater()
    }

    func standAside(for conflict: RootConflict) {
        guard run != nil else { return }
        stop(cleanly: false)
        rootCheck.note(conflict, at: broker.loop.now)
        wait(for: conflict)
        retryLater()
    }

    func apply(_ identity: RootIdentity) {
        guard identity != rootCheck.identity else { return }
        if run == nil {
            stop(cleanly: true)
            retry.start(after: 0)
        }
        rootCheck = RootCheck(identity, topics: topics)
        conflict = nil
    }

    func renewListener() {
        listener.take()?.abandon()
        if run != nil { listen() }
    }

    func stop(cleanly: Bool) {
        retry.stop()
        probe = nil
        stopChecking()
        listener.take()?.disconnect()
        if cleanly { speaker.take()?.disconnect() } else { speaker.take()?.abandon() }
        if run.take() != nil { report(.runStopped) }
    }

    private func checkRoot(thenSpeakOn guarantees: BrokerGuarantees) {
        checking = RootCheckConnection(to: broker, topics: topics, check: rootCheck) { [unowned self] event in
            switch event {
            case .waiting(let conflict): wait(for: conflict)
            case .failed(let reason): restart(because: reason)
            case .passed:
                stopChecking()
                conflict = nil
                speak(on: guarantees)
            }
        }
    }

    private func stopChecking() { if let ended = checking.take() { rootCheck = ended.check } }

    private func wait(for conflict: RootConflict) {
        guard conflict != self.conflict else { return }
        self.conflict = conflict
        report(.waiting(conflict))
    }

    private func speak(on guarantees: BrokerGuarantees) {
        let run = RunID(started: Clock.wall, salt: .random(in: .min ... .max))
        speaker = MQTTConnection(to: broker, clientID: "gangway-\(run)", will: .deletion(of: topics.heartbeat(run))) {
            [unowned self] event in
            switch event {
            case .connected: started(run, on: guarantees)
            case .acknowledged(let id, let refusal): report(.acknowledged(id: id, refusal))
            case .closed(let reason) where self.run == nil: restart(because: "\(reason). \(Self.willAdvice)")
            case .closed(let reason): restart(because: reason)
            case .subscribed, .message: break
            }
        }
    }

    private func started(_ run: RunID, on guarantees: BrokerGuarantees) {
        guard let speaker else { return }
        self.run = run
        connectedAt = broker.loop.now
        connects.add()
        log.info("connected to the broker at \(broker.url) as run \(run)")
        if !guarantees.numbersPackets {
            log.info("this broker does not show when it drops a message, so its state is loaded again now and then")
        }
        report(.runStarted(run, speaker, guarantees))
        listen()
    }

    private func listen() {
        guard let run else { return }
        listenerNumber += 1
        listener = MQTTConnection(
            to: broker, clientID: "gangway-\(run)-in\(listenerNumber)", payloadLimit: payloadLimit
        ) {
            [unowned self] event in
            switch event {
            case .message(let message): report(.message(message))
            case .connected: if let listener { report(.startedListening(listener)) }
            case .subscribed(let filter, let refusal):
                if let refusal {
                    log.error(
                        "the broker refused a subscription to \(filter): \(refusal). Let the gateway's user read it")
                }
                report(.subscribed(filter: filter, isGranted: refusal == nil))
            case .acknowledged: break
            case .closed(let reason):
                listener = nil
                report(.stoppedListening)
                // If the broker has gone, the speaker is about to say so.
                if speaker?.isConnected == true { complain("cannot listen to", reason) }
                if self.run != nil { retryLater() }
            }
        }
    }

    private func retryLater() {
        // A broker that accepts us and drops us at once must not be hammered.
        if let connectedAt = connectedAt.take(), broker.loop.now - connectedAt > Timing.heartbeat { backoff.reset() }
        retry.start(after: backoff.next())
    }

    /// Each cause is logged once, however many attempts it spoils.
    private func complain(_ what: String, _ reason: String) {
        let complaint = "\(what) the broker at \(broker.url): \(reason)"
        let last = lastComplaints.updateValue(complaint, forKey: broker.url.description)
        if complaint != last || run != nil && connectedAt != nil { log.error(complaint + ". Still trying") }
    }
}

import BrokerProtocol
import Crypto
import MQTT
import Mosquitto
import Net
import Rooms
import Signals
import Telemetry
import Time

/// The connections under a node: tells it what the broker does, and carries out what it decides.
package final class MQTTBridge {
    /// The hub's backend.
    package let node: Node
    package var onRefusal: (_ topic: String, Refusal) -> Void = { _, _ in }
    package var onConflict: (RootConflict) -> Void = { _ in }

    private let log: Log
    private let payloadLimit: Int
    private let link: BrokerLink
    private let publisher: Publisher
    private let readers: Readers
    private let wills: WillPool
    private let status: StatusConnection
    private let reporter: Reporter
    private var listener: MQTTConnection?

    package init(settings: BridgeSettings, loop: EventLoop, log: Log, metrics: Metrics) throws(NetProblem) {
        let broker = try Broker(settings.broker, loop: loop)
        self.log = log
        node = Node(settings: settings.presence, eventIDPrefix: randomBytes(9).base64URL, scheduler: loop)
        let topics = node.topics
        payloadLimit = settings.presence.appLimits.largestMessage
        link = BrokerLink(
            broker: broker, topics: topics, identity: node.identity, payloadLimit: payloadLimit, log: log,
            metrics: metrics)
        publisher = Publisher(for: node, limit: settings.outboxLimit, scheduler: loop, log: log, metrics: metrics)
        readers = Readers(broker: broker, topics: topics, payloadLimit: payloadLimit, log: log)
        wills = WillPool(broker: broker, log: log)
        status = StatusConnection(broker: broker, topic: topics.status, log: log)
        reporter = Reporter(topics: topics, log: log, metrics: metrics)

        node.perform = { [unowned self] in perform($0) }
        link.report = { [unowned self] in linkDid($0) }
        readers.report = { [unowned self] in reader($0, did: $1) }
        wills.report = { [node] subject, isOpen in
            isOpen ? node.willOpened(for: subject) : node.willClosed(for: subject)
        }
        registerGauges(in: metrics)
    }

    /// The node of the broker that it is on, or is trying.
    package var brokerURL: Endpoint { link.broker.url }

    /// Why this gateway has no run, if it does not belong on its root.
    package var conflict: RootConflict? { link.conflict }

    /// The session that the broker keeps for the root, through which that hub's tasks hear it.
    package func keepSession(for hub: Hub, backlog: Seconds, metrics: Metrics) -> RootSession {
        let session = RootSession(hub: hub, node: node, backlog: backlog) { [unowned self] terms, report in
            link.broker.openSession(terms, payloadLimit: payloadLimit, report: report)
        }
        let reporter = SessionReporter(of: nil, log: log, metrics: metrics)
        session.notify = { [wills] notice in
            if case .unreachable = notice { wills.giveOneUp() }
            reporter.report(notice)
        }
        metrics.gauge("session_behind", "1 while this gateway leads and is dealing with a backlog.") {
            [unowned session] in
            session.isBehind ? 1 : 0
        }
        metrics.gauge("session_waiting", "Messages that the leader has read and not yet dealt with.") {
            [unowned session] in
            session.waitingCount
        }
        return session
    }

    package func start() { link.connect() }

    /// Ends the run, and begins no other until the conflict is over.
    package func standAside(for conflict: RootConflict) { link.standAside(for: conflict) }

    /// Call it every `Timing.tick`.
    package func tick() {
        node.tick()
        publisher.tick()
        if publisher.isSwamped { link.restart(because: "it is not keeping up with this gateway's claims") }
    }

    /// Takes new settings, but for the broker's address, the root and the payload size. The connections stay.
    package func apply(_ settings: BridgeSettings) throws(NetProblem) {
        try link.broker.apply(settings.broker)
        publisher.limit = settings.outboxLimit
        node.apply(settings.presence)
        link.apply(node.identity)
    }

    /// The broker has acknowledged all that we have for it, or is gone.
    package var hasSentAll: Bool { publisher.isIdle || node.run == nil }

    package func disconnect() {
        link.stop(cleanly: publisher.isIdle)
        publisher.giveUp()
    }

    private func linkDid(_ event: BrokerLink.Event) {
        switch event {
        case .message(let message):
            node.received(message)
        case .acknowledged(let id, let refusal): publisher.acknowledged(id: id, refusal: refusal)
        case .subscribed(let filter, let isGranted): node.subscribed(to: filter, isGranted: isGranted)
        case .runStarted(let run, let speaker, let guarantees):
            publisher.connected(speaker, run: run)
            node.largestPacket = speaker.largestPacket
            node.runStarted(run, on: guarantees, nodes: link.broker.settings.nodes.count)
        case .runStopped:
            listen(on: nil)
            publisher.disconnected()
            wills.abandonAll()
            node.runStopped()
        case .waiting(let conflict): onConflict(conflict)
        case .startedListening(let connection):
            listen(on: connection)
            node.listenerOpened()
        case .stoppedListening:
            listen(on: nil)
            node.listenerClosed()
        }
    }

    private func reader(_ reader: Reader, did event: Readers.Event) {
        switch event {
        case .message(let message): node.received(message, on: reader)
        case .closed(let wasOpen):
            if !wasOpen, reader.node == 0 { wills.giveOneUp() }
            node.readerClosed(reader)
        }
    }

    private func listen(on connection: MQTTConnection?) {
        listener = connection
        connection?.onRead = { [publisher] in publisher.isHearingBehind = $0 }
        publisher.isHearingBehind = false
        publisher.isListening = false
    }

    private func perform(_ action: NodeAction) {
        switch action {
        case .publish(let publication, let place, let receipt):
            publisher.publishState(publication, in: place, receipt: receipt)
        case .send(let publication, let place, let delivery, let asRun):
            publisher.publish(publication, in: place, delivery, asRun: asRun)
        case .subscribe(let wanted): listener?.batch { for each in wanted { listener?.subscribe(each) } }
        case .unsubscribe(let filters): listener?.batch { for filter in filters { listener?.unsubscribe(filter) } }
        // One that fails is sent again.
        case .fence(let fence): _ = try? listener?.publish(fence)
        case .startPublishing: publisher.isListening = listener != nil
        case .read(let reader, let request): if let run = node.run { readers.send(request, on: reader, of: run) }
        case .closeReader(let reader): readers.close(reader)
        case .openWill(let subject, let will): if let run = node.run { wills.open(for: subject, will: will, run: run) }
        case .closeWill(let subject): wills.close(for: subject)
        case .renewListener:
            listen(on: nil)
            link.renewListener()
        case .restart(let reason): if node.run != nil { link.restart(because: reason) }
        case .standAside(let conflict): standAside(for: conflict)
        case .holdStatus(let run?):
            status.hold(as: run)
            log.info("this gateway leads")
        case .holdStatus(nil): status.release()
        case .handOverStatus:
            status.handOver()
            log.info("leaving the lead to another gateway")
        case .assertStatus: status.assertOnline()
        case .notice(let notice):
            reporter.report(notice)
            if case .refused(let topic, let reason) = notice { onRefusal(topic, reason) }
            if case .warning(let topic, let reason) = notice { onRefusal(topic, reason) }
        }
    }

    private func registerGauges(in metrics: Metrics) {
        let node = node
        metrics.gauge("ready", "1 while connected to the broker with its state loaded.") {
            node.standing.isReady ? 1 : 0
        }
        metrics.gauge("leader", "1 while this gateway leads.") { node.standing == .leading ? 1 : 0 }
        metrics.gauge("roster_complete", "1 while the roster is known to be whole.") { node.isRosterComplete ? 1 : 0 }
        metrics.gauge("hears_everything", "1 while this gateway hears all rooms, and not only those that it serves.") {
            node.hearsEverything ? 1 : 0
        }
        metrics.gauge("watched", "Rooms and doors' addresses that are in use here, or were until just now.") {
            node.watchCount
        }
        metrics.gauge("gateways", "Gateways online, this one included.") { node.onlineRuns.count }
        metrics.counter("event_ids_evicted", "Event ids forgotten early, at limits.event_ids.") { node.evictedEventIDs }
        metrics.gauge("member_wills", "Connections that each hold one member's will.") { [wills] in wills.count }
    }
}

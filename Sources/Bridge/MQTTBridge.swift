import MQTT
import Mosquitto
import Net
import Signals
import Telemetry
import Time

/// The MQTT side of a gateway: tells its node what the broker and the doors do, and carries out what it decides.
package final class MQTTBridge {
    package var listeners: [any HubListener] = []
    package var onRefusal: (_ topic: String, Refusal) -> Void = { _, _ in }

    let loop: EventLoop
    let node: Node
    let publisher: Publisher
    let log: Log
    var admissions = Admissions()
    var eventIDs = EventIDs()
    private let link: BrokerLink
    private let wills: WillPool
    private let status: StatusKeeper
    private let reporter: Reporter
    private var listener: MQTTConnection?
    private var isScheduled = false
    private var isActing = false
    private var shutdown: (deadline: Seconds, done: () -> Void)?
    private lazy var ticker = Timer(loop) { [unowned self] in tick() }

    package init(settings: BridgeSettings, loop: EventLoop, log: Log, metrics: Metrics) throws(NetProblem) {
        let broker = try Broker(settings.broker, loop: loop)
        (self.loop, self.log, node) = (loop, log, Node(settings: settings))
        let topics = node.context.topics
        publisher = Publisher(limit: settings.limits.outbox, loop: loop, log: log, metrics: metrics)
        link = BrokerLink(
            broker: broker, topics: topics, payloadLimit: settings.appLimits.withEnvelope.payloadSize, log: log,
            metrics: metrics)
        wills = WillPool(broker: broker, log: log)
        status = StatusKeeper(broker: broker, topic: topics.status, log: log)
        reporter = Reporter(topics: topics, log: log, metrics: metrics)

        link.report = { [unowned self] event in step { linkDid(event) } }
        publisher.onReceipt = { [unowned self] in node.acknowledged($0) }
        wills.report = { [unowned self] subject, isOpen in
            step { isOpen ? node.holdings.willOpened(for: subject) : node.holdings.willClosed(for: subject) }
        }
        registerGauges(in: metrics)
    }

    package var isConnected: Bool { node.context.runs.own != nil }

    package var isRosterComplete: Bool { node.isRosterComplete }

    package func start() {
        link.connect()
        ticker.start(after: Timing.tick)
    }

    /// Takes new settings, but for the broker's address, the root and the payload size. The connections stay.
    package func apply(_ settings: BridgeSettings) throws(NetProblem) {
        try link.broker.apply(settings.broker)
        publisher.limit = settings.limits.outbox
        step { node.apply(settings) }
    }

    /// Withdraws all that this gateway holds, and waits up to `patience` for the broker to acknowledge that.
    package func shutDown(patience: Seconds, then done: @escaping () -> Void) {
        shutdown = (loop.now + patience, done)
        step { node.withdrawEverything() }
        ticker.start(after: 0.01)
    }

    /// For a call from a door, which must not be called back before it returns.
    func stepLater<Value, Failure>(_ body: () throws(Failure) -> Value) throws(Failure) -> Value {
        readClocks()
        if !isScheduled {
            isScheduled = true
            loop.atEndOfTurn { [self] in
                isScheduled = false
                step {}
            }
        }
        return try body()
    }

    private func readClocks() { (node.context.now, node.context.wall) = (loop.now, Clock.wall) }

    private func step(_ body: () -> Void) {
        readClocks()
        body()
        guard !isActing else { return }
        isActing = true
        defer { isActing = false }
        while true {
            var index = 0
            while index < node.context.actions.count {
                perform(node.context.actions[index])
                index += 1
            }
            node.context.actions.removeAll(keepingCapacity: index < 1024)
            // Only with no event pending is the roster that a newcomer is sent in step with the events that follow.
            guard let admit = admissions.nextDue() else { return }
            admit()
        }
    }

    private func tick() {
        ticker.start(after: shutdown == nil ? Timing.tick : 0.01)
        step {
            node.tick()
            publisher.tick()
            admissions.allowOverdue(at: loop.now)
            if publisher.isSwamped { link.restart(because: "it is not keeping up with this gateway's claims") }
        }
        guard let (deadline, done) = shutdown, publisher.isIdle || !isConnected || loop.now >= deadline else { return }
        ticker.stop()
        link.stop(cleanly: publisher.isIdle)
        publisher.giveUp()
        done()
    }

    private func linkDid(_ event: BrokerLink.Event) {
        switch event {
        case .message(let message): node.received(message)
        case .acknowledged(let id, let refusal): publisher.acknowledged(id: id, refusal: refusal)
        case .runStarted(let run, let speaker):
            publisher.connected(speaker, run: run)
            node.runStarted(run)
        case .runStopped:
            listen(on: nil)
            publisher.disconnected()
            wills.abandonAll()
            node.runStopped()
        case .startedListening(let connection):
            listen(on: connection)
            node.startedListening()
        case .stoppedListening:
            listen(on: nil)
            node.stoppedListening()
        }
    }

    private func listen(on connection: MQTTConnection?) {
        listener = connection
        publisher.isListening = connection != nil
    }

    private func perform(_ action: NodeAction) {
        switch action {
        case .announce(let event): announce(event)
        case .publish(let publication, let receipt): publisher.publishState(publication, receipt: receipt)
        case .beat(let heartbeat, let receipt): publisher.publishState(heartbeat, receipt: receipt, isUrgent: true)
        case .relay(let publication): publisher.publish(publication, .queued, asRun: false)
        case .subscribe(let subscriptions): for subscription in subscriptions { listener?.subscribe(subscription) }
        case .unsubscribe(let filters): for filter in filters { listener?.unsubscribe(filter) }
        case .load(let filter, let fences): load(filter, fences: fences)
        case .openWill(let subject, let will):
            if let run = node.context.runs.own { wills.open(for: subject, will: will, run: run) }
        case .closeWill(let subject): wills.close(for: subject)
        case .claimHeard(let subject): admitIfClaimed(subject)
        case .renewListener:
            listen(on: nil)
            link.renewListener()
        case .restart(let reason): if isConnected { link.restart(because: reason) }
        case .assertStatus: status.assertOnline()
        case .notice(let notice): report(notice)
        }
    }

    private func load(_ filter: String?, fences: [Publication]) {
        guard let listener else { return }
        listener.batch {
            if let filter {
                listener.subscribe(Subscription(filter, id: Node.replay, mode: .withReplay))
                listener.unsubscribe(filter)
            }
            // One that fails is sent again.
            for fence in fences { _ = try? listener.publish(fence) }
        }
    }

    private func announce(_ event: HubEvent) {
        switch event {
        case .signal(let signal, let room, _): passOn(signal, in: room)
        case .presence(let signal, let place): if let room = place.room { passOn(signal, in: room) }
        case .leadership(let isLeader):
            if isLeader, let run = node.context.runs.own { status.hold(as: run) } else { status.release() }
            if isLeader { log.info("this gateway leads") }
        case .doorEvent, .record, .tallyChanged: break
        }
        for listener in listeners { listener.hear(event) }
    }

    private func passOn(_ signal: Signal, in room: RoomName) {
        reporter.count(signal)
        node.duties.observe(signal, in: room)
    }

    private func report(_ notice: Notice) {
        reporter.report(notice)
        switch notice {
        case .refused(let topic, let reason):
            onRefusal(topic, reason)
            // Every gateway refuses it, and one says so. `isLeader` would miss what is refused while loading.
            if node.context.runs.mayLead(at: loop.now) { publishError(on: topic, reason) }
        case .refusedFromApp(let topic, let reason):
            onRefusal(topic, reason)
            publishError(on: topic, reason)
        case .loaded: for subject in admissions.subjects { admitIfClaimed(subject) }
        case .dropped, .runEnded, .heardNothing, .repaired: break
        }
    }

    private func publishError(on topic: String, _ reason: Refusal) {
        guard let message = reporter.errorMessage(topic: topic, reason: reason, at: loop.now) else { return }
        publisher.publish(message, .queued)
    }

    /// Another gateway's claim is not enough: the user may close that socket as soon as this one is admitted.
    func admitIfClaimed(_ subject: Subject) {
        if !isConnected || node.isReady && node.claims.hasHeardWhatIsHeld(about: subject) { admissions.allow(subject) }
    }

    private func registerGauges(in metrics: Metrics) {
        let (node, rooms) = (node, node.context.rooms)
        metrics.gauge("ready", "1 while connected to the broker with its state loaded.") { node.isReady ? 1 : 0 }
        metrics.gauge("leader", "1 while this gateway leads.") { node.isLeader ? 1 : 0 }
        metrics.gauge("roster_complete", "1 while the roster is known to be whole.") { node.isRosterComplete ? 1 : 0 }
        metrics.gauge("gateways", "Gateways online, this one included.") { node.context.runs.online.count }
        metrics.gauge("rooms", "Rooms and presence channels with a member or a position.") { rooms.placeCount }
        metrics.gauge("members", "Members of all rooms and presence channels.") { rooms.memberCount }
        metrics.gauge("positions", "Current positions in all rooms.") { rooms.positionCount }
        metrics.counter("event_ids_evicted", "Event ids forgotten early, at limits.event_ids.") {
            node.recentEvents.evicted
        }
        metrics.gauge("member_wills", "Connections that each hold one member's will.") { [wills] in wills.count }
    }
}

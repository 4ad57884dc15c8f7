import BrokerProtocol
import MQTT
import Mosquitto
import Net
import Telemetry
import Text
import Time

/// The leader's connection to someone else's broker, for inputs and outputs. It asks for nothing but their topics.
final class OtherBroker: RemoteClient {
    /// A connection that is back sooner than this takes nobody offline.
    private static let blink: Seconds = 1
    private static let mostEventBytes = 4 << 20
    /// A message that has been on its way as so many connections ended may be what the broker hangs up on.
    private static let mostFailures = 3

    private(set) var settings: OtherBrokerSettings
    /// Why it has no connection.
    private(set) var problem: String?
    private(set) var isWanted = false
    private var broker: Broker
    private let log: Log
    private let payloadLimit: Int
    private let session: RemoteSession
    private var connection: MQTTConnection?
    private var connectedAt: Seconds?
    private var failingSince: Seconds?
    private var backoff = Backoff(first: 0.25, ceiling: 30)
    private var waiting = WaitingMessages()
    private var inFlight: [(id: Int, entry: WaitingMessages.Entry)] = []
    /// Each with the number of the last message that it waits for.
    private var deliveries: [(number: Int, work: () -> Void)] = []
    private var isSendingSoon = false
    private(set) var counts = (connects: 0, heard: 0, published: 0, unsent: 0)
    /// Of a connection, a subscription or a message. It outlasts its cause.
    private(set) var lastRefusal: (topic: String?, reason: String, time: Timestamp)?
    private lazy var retry = Timer(broker.loop) { [unowned self] in connect() }

    init(_ settings: OtherBrokerSettings, on broker: Broker, session: RemoteSession, payloadLimit: Int, log: Log) {
        self.settings = settings
        self.broker = broker
        self.session = session
        self.payloadLimit = payloadLimit
        self.log = log
    }

    var isConnected: Bool { connection?.isConnected == true }
    var isAway: Bool { failingSince.map { broker.loop.now > $0 + Self.blink } ?? false }
    var url: Endpoint { broker.url }
    var heardUntil: Timestamp? { session.heardUntil }
    var hasMissedNothing: Bool { session.hasMissedNothing }
    var connectionCount: Int { counts.connects }
    var waitingBytes: Int { waiting.eventBytes + waiting.stateBytes }

    func start() {
        isWanted = true
        connect()
    }

    func stop() {
        isWanted = false
        send()
        hangUp()
        retry.stop()
        failingSince = nil
        problem = nil
        while let event = waiting.takeEvent() { lose(event.message, "this gateway no longer leads") }
        // Waiting state can be dropped, because the next leader publishes it again.
        waiting = WaitingMessages()
        deliveries = []
    }

    /// For a broker that is no longer in the file, which would otherwise fill our session for as long as it keeps that.
    func discardSession() {
        guard let terms = session.forget() else { return }
        var farewell: MQTTConnection?
        farewell = broker.openSession(terms, payloadLimit: 0) { _ in farewell.take()?.disconnect() }
    }

    /// The same settings keep their connection, and use the new certificates for the next.
    func apply(_ settings: OtherBrokerSettings, on broker: Broker) {
        self.broker = broker
        guard settings != self.settings else { return }
        let hasMoved = settings.broker.nodes != self.settings.broker.nodes
        self.settings = settings
        backoff.reset()
        hangUp()
        guard isWanted else { return }
        guard hasMoved else { return connect() }
        // The broker has moved, so the inputs must see it as away for a tick. That makes them doubt the devices that
        // they knew at the old address.
        failingSince = -.infinity
        retry.start(after: 2 * Timing.tick)
    }

    func tick() {
        session.tick()
        while let event = waiting.oldestEvent, isStale(event) {
            _ = waiting.takeEvent()
            lose(event.message, "it did not take it in time")
        }
        send()
    }

    func subscribe(to filter: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        session.subscriptions.add(filter, hear: hear)
    }

    func publish(_ message: Publication) {
        waiting.add(message, isState: false, at: broker.loop.now)
        while waiting.eventBytes > Self.mostEventBytes, let oldest = waiting.takeEvent() {
            lose(oldest.message, "too much waits for it")
        }
        sendSoon()
    }

    func publishState(_ message: Publication) {
        waiting.add(message, isState: true, at: broker.loop.now)
        sendSoon()
    }

    func deliver(_ message: Publication, then done: @escaping (DeliveryResult) -> Void) {
        waiting.add(post: message, at: broker.loop.now, answer: done)
        sendSoon()
    }

    func whenStateIsDelivered(_ work: @escaping () -> Void) { deliveries.append((waiting.lastNumber, work)) }

    private func sendSoon() {
        guard !isSendingSoon else { return }
        isSendingSoon = true
        broker.loop.atEndOfTurn { [self] in
            isSendingSoon = false
            connection?.batch(send)
        }
    }

    // MARK: The connection

    private func connect() {
        retry.stop()
        session.subscriptions.qos = settings.qos
        session.subscriptions.hasSmallWindow = broker.settings.version != .five
        session.findTerms(clientID: settings.clientID, backlog: settings.backlog) { [weak self] in self?.connect(on: $0)
        }
    }

    private func connect(on found: SessionTerms) {
        var terms = found
        // With room to spare, so that one which is only a little too large is reported and not just withheld.
        terms.largestPacket = 2 * payloadLimit + 65_536
        connection = broker.openSession(
            terms, payloadLimit: payloadLimit, patience: 10,
            acknowledged: { [weak self] in self?.acknowledged(id: $0, refusal: $1) },
            report: { [weak self] in self?.heard($0) })
    }

    private func heard(_ event: SessionEvent) {
        switch event {
        case .opened(let isResumed, let expiry):
            counts.connects += 1
            connectedAt = broker.loop.now
            failingSince = nil
            problem = nil
            log.info("connected to the broker '\(settings.name)' at \(url)")
            if let connection { session.opened(connection, isResumed: isResumed, expiry: expiry) }
            send()
        case .subscribed(let filter, let refusal?):
            lastRefusal = (filter, "the subscription was refused: \(refusal)", broker.loop.wall)
            log.error(
                "the broker '\(settings.name)' refused a subscription to \(filter): \(refusal). Ask for the right to read it"
            )
        case .subscribed: break
        case .batch(let messages):
            counts.heard += messages.count
            session.received(messages)
            send()
        case .confirmed: session.confirmed()
        case .closed(let reason, _): failed(reason)
        }
    }

    private func acknowledged(id: Int, refusal: PublishRefusal?) {
        guard let index = inFlight.firstIndex(where: { $0.id == id }) else { return }
        let entry = inFlight.remove(at: index).entry
        if let refusal { refused(entry, refusal.description) } else { published(entry) }
        send()
    }

    private func failed(_ reason: String) {
        if reason != problem || connectedAt != nil {
            log.error(
                "\(connectedAt == nil ? "cannot use" : "lost") the broker '\(settings.name)' at \(url): \(reason). Still trying"
            )
        }
        problem = reason
        lastRefusal = (nil, reason, broker.loop.wall)
        // One that accepts us and drops us at once, as when two clients share an id, must not be hammered.
        if let connectedAt, broker.loop.now > connectedAt + Timing.silence { backoff.reset() }
        failingSince = failingSince ?? broker.loop.now
        hangUp()
        broker.moveOn()
        retry.start(after: backoff.next())
    }

    private func hangUp() {
        session.close()
        connection.take()?.disconnect()
        connectedAt = nil
        // The broker answers in order, so it had the first in hand.
        inFlight.first?.entry.failures += 1
        var again: [WaitingMessages.Entry] = []
        var posts: [WaitingMessages.Entry] = []
        for (_, entry) in inFlight {
            if entry.answer != nil {
                posts.append(entry)
            } else if entry.isState, entry.failures < Self.mostFailures {
                again.append(entry)
            } else {
                lose(entry.message, "the connection ended before it was acknowledged")
            }
        }
        waiting.putBack(again)
        inFlight = []
        for post in posts + waiting.takePosts() { post.answer?(.interrupted(wasInHand: post.failures > 0)) }
    }

    // MARK: Publishing

    private func send() {
        guard let connection else { return }
        while inFlight.count < connection.window, !connection.isBackedUp, let entry = waiting.takeNext() {
            var message = entry.message
            guard !isStale(entry) else {
                lose(message, "it did not take it in time")
                continue
            }
            message.qos = min(message.qos, settings.qos, connection.maximumQoS)
            do {
                let id = try connection.publish(message)
                if message.qos > 0 { inFlight.append((id, entry)) } else { published(entry) }
            } catch {
                refused(entry, error.description)
            }
        }
        reportDeliveries()
    }

    private func reportDeliveries() {
        guard !deliveries.isEmpty, isConnected else { return }
        let oldest = inFlight.first { $0.entry.isState }?.entry ?? waiting.oldestState
        while let (number, work) = deliveries.first, number < oldest?.number ?? .max {
            deliveries.removeFirst()
            work()
        }
    }

    /// What is retained is still worth having late.
    private func isStale(_ entry: WaitingMessages.Entry) -> Bool {
        entry.answer == nil && !entry.message.isRetained && broker.loop.now > entry.since + Timing.outboxWait
    }

    private func published(_ entry: WaitingMessages.Entry) {
        counts.published += 1
        entry.answer?(.acknowledged)
    }

    private func refused(_ entry: WaitingMessages.Entry, _ reason: String) {
        lose(entry.message, reason)
        entry.answer?(.refused(reason))
    }

    private func lose(_ message: Publication, _ reason: String) {
        counts.unsent += 1
        lastRefusal = (message.topic, "a message was dropped: \(reason)", broker.loop.wall)
        log.warning("dropped a message on \(message.topic) for the broker '\(settings.name)': \(reason)")
    }
}

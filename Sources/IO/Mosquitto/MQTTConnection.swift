import Glibc
import MQTT
import Net
import Text
import Time

/// One MQTT connection, driven from our loop. It never reconnects: make another.
package final class MQTTConnection {
    package enum Event {
        case connected
        case subscribed(filter: String, refusal: String?)
        case message(MQTTMessage)
        case acknowledged(id: Int, refusal: PublishRefusal?)
        /// The last event. The reason reads well after "the broker:".
        case closed(reason: String)
    }

    /// Bounds a turn, so that a storm from the broker cannot starve the apps' sockets.
    private static let readsPerTurn = 4096
    private static let timePerTurn: Seconds = 0.01
    /// Of a kept session. More would gain little, and all of it may be repeated after a crash.
    private static let largestBatch = 1000
    /// Nobody has subscribed to it, so to unsubscribe is a packet that does nothing.
    private static let idleFilter = "gangway/keepalive"
    /// Mosquitto disconnects whoever publishes to a topic with more.
    private static let mostSlashes = 200

    /// How many QoS 1 messages may await their acknowledgement; zero until connected, and after closing.
    package private(set) var window = 0
    package private(set) var largestPacket: Int?
    package private(set) var maximumQoS = 1
    /// Told after each turn's reading whether that ran out of time.
    package var onRead: (_ isBehind: Bool) -> Void = { _ in }
    private let broker: Broker
    private let makeHandle: () throws(MQTTHandle.Failure) -> MQTTHandle
    private var report: ((Event) -> Void)?
    /// For a kept session, whose messages go here and not to `report`.
    private var session: HeldMessages?
    private var untried: [SocketAddress] = []
    private var wire: MQTTWire?
    /// The filters whose SUBSCRIBE is unanswered, by its packet id.
    private var subscribing: [Int: String] = [:]
    /// Since the last look at the keepalive.
    private var hasFallenBehind = false
    private var keepalive: Int
    private let patience: Seconds
    private lazy var timer = Timer(broker.loop) { [unowned self] in timerFired() }

    private lazy var gathering = Timer(broker.loop) { [unowned self] in writable() }

    /// Events are never reported from within a call on the connection.
    ///
    /// `receiveWindow` is how many messages the broker may have unacknowledged. With MQTT's usual 20, Mosquitto cuts a
    /// retained replay short at 1,020. With no `session` it has a clean start, and acknowledges each message as it comes.
    package init(
        to broker: Broker, clientID: String, will: Publication? = nil, patience: Seconds = 5,
        payloadLimit: Int = 1 << 20, receiveWindow: Int = 65_535, session: HeldMessages? = nil,
        report: @escaping (Event) -> Void
    ) {
        self.broker = broker
        self.report = report
        self.patience = patience
        self.session = session
        keepalive = broker.settings.keepalive
        makeHandle = { [terms = session?.terms] () throws(MQTTHandle.Failure) in
            let handle = try MQTTHandle(
                clientID: clientID, will: will, session: terms, receiveWindow: receiveWindow,
                settings: broker.settings, tls: broker.tls
            )
            handle.payloadLimit = payloadLimit
            return handle
        }
        broker.addresses { [weak self] answer in
            switch answer {
            case .success(let addresses):
                self?.untried = addresses
                self?.dialNext(after: "no address")
            case .failure(let problem): self?.close(problem.description)
            }
        }
    }

    package var isConnected: Bool { window > 0 }
    /// The socket has not taken all that was published. A kept session's connection is not written to until later.
    package var isBackedUp: Bool { wire?.handle.wantsWrite == true && (session == nil || wire?.isStuck == true) }

    /// Gives the id that its acknowledgement will carry. The library queues without bound: keep within `window`.
    package func publish(_ publication: Publication) throws(PublishRefusal) -> Int {
        guard let wire, isConnected else { throw .unsent("not connected") }
        // libmosquitto 2.0.11 undercounts in its own check, and then aborts.
        if let largestPacket, publication.packetSize > largestPacket {
            throw .unfit("the broker takes no packet over \(largestPacket) bytes (max_packet_size)")
        }
        guard publication.topic.utf8.count(where: { $0 == "/" }) <= Self.mostSlashes else {
            throw .unfit("its topic has more than \(Self.mostSlashes) levels")
        }
        defer { wire.watchForRoom() }
        do { return try wire.handle.publish(publication) } catch { throw .unsent(error.reason) }
    }

    package func subscribe(_ subscription: Subscription) {
        perform { handle throws(MQTTHandle.Failure) in
            subscribing[try handle.subscribe(subscription)] = subscription.filter
        }
    }

    package func unsubscribe(_ filter: String) {
        perform { handle throws(MQTTHandle.Failure) in _ = try handle.unsubscribe(filter) }
    }

    /// Sends the packets of `body` in as few TCP segments as they fit.
    package func batch(_ body: () -> Void) {
        let wire = wire
        wire?.isCorked = true
        body()
        wire?.isCorked = false
    }

    /// Leaves in good order, so that the will is discarded. Nothing more is reported.
    package func disconnect() {
        if isConnected, let wire, !wire.isHolding {
            wire.handle.disconnect()
            if session != nil { try? wire.handle.write() }
        }
        abandon()
    }

    /// Closes the socket without a word, so that the will fires. Nothing more is reported.
    package func abandon() {
        report = nil
        session = nil
        close("")
    }

    package func acknowledge() {
        wire?.isHolding = false
        writable()
    }

    package func confirm() {
        perform { handle throws(MQTTHandle.Failure) in session?.awaitedID = try handle.unsubscribe(Self.idleFilter) }
    }

    private func dialNext(after failure: String) {
        guard report != nil, !untried.isEmpty else { return close(failure) }
        do {
            wire = try MQTTWire(
                makeHandle(), to: untried.removeFirst(), keepalive: keepalive, loop: broker.loop,
                onReadable: { [weak self] in self?.readable() }, onWritable: { [weak self] in self?.writable() })
            timer.start(after: patience)
        } catch {
            dialNext(after: error.reason)
        }
    }

    private func writable() {
        // The library advances a TLS handshake only when asked to read.
        if wire?.handle.isHandshaking == true { return readable() }
        guard let wire, !wire.isHolding else { return }
        batch { perform { handle throws(MQTTHandle.Failure) in try handle.write() } }
        // The next batch's acknowledgements must not join those that the socket has yet to take.
        wire.isStuck = wire.handle.wantsWrite
        guard let session, !wire.isStuck else { return }
        let rest = session.gatheringEnds - Clock.monotonic
        if rest > 0 { gathering.start(after: rest) } else { wire.pauseReading(false) }
    }

    private func readable() {
        guard let wire else { return }
        defer { wire.finishReading() }
        let deadline = Clock.monotonic + Self.timePerTurn
        for reads in 1... {
            var failure = wire.handshakeFailure
            do { if failure == nil { try wire.handle.read() } } catch { failure = error.reason }
            // A ping's answer makes no event, but then the socket is still readable on the next turn.
            let progressed = !wire.handle.events.isEmpty
            dispatchEvents(of: wire)
            guard self.wire === wire else { return }
            if let failure { return fail(failure) }
            let isWithinTurn =
                reads < (session == nil ? Self.readsPerTurn : Self.largestBatch) && Clock.monotonic < deadline
            guard wire.handle.hasBufferedInput || progressed && isWithinTurn else {
                if progressed { hasFallenBehind = true }
                if wire.isHolding { wire.pauseReading(true) }
                session?.reportBatch(at: Clock.monotonic, isMoreWaiting: progressed)
                return onRead(progressed)
            }
            // Each message is acknowledged by a write of its own.
            if reads == 2, session == nil { wire.isCorked = true }
        }
    }

    private func dispatchEvents(of wire: MQTTWire) {
        var index = 0
        defer { wire.handle.events.removeAll(keepingCapacity: true) }
        while index < wire.handle.events.count, self.wire === wire {
            wire.hasAnswered = false
            switch wire.handle.events[index] {
            case .accepted(let terms): accepted(on: terms, by: wire)
            case .refused(let code):
                session?.refusalCode = code
                close(BrokerTerms.refusal(reasonCode: code, by: broker.settings))
            case .unsubscribed(let id): session?.answered(id)
            case .subscribed(let id, let code):
                guard let filter = subscribing.removeValue(forKey: id) else { break }
                report?(.subscribed(filter: filter, refusal: code < 0x80 ? nil : MQTTHandle.describe(reasonCode: code)))
            case .message(let message) where session != nil:
                wire.isHolding = true
                session?.add(message)
            case .message(let message):
                wire.hasAnswered = message.id > 0
                report?(.message(message))
            case .acknowledged(let id, let code):
                report?(.acknowledged(id: id, refusal: PublishRefusal(reasonCode: code)))
            }
            index += 1
        }
    }

    private func accepted(on terms: BrokerTerms, by wire: MQTTWire) {
        if let shortcoming = terms.shortcoming(for: broker.settings) { return close(shortcoming) }
        window = max(terms.window, 1)
        keepalive = terms.keepalive ?? keepalive
        broker.provenAddress = wire.address
        largestPacket = terms.largestPacket
        maximumQoS = terms.maximumQoS
        wire.handle.stopLogging()
        timer.start(after: Double(keepalive) / 5)
        session?.opened(on: terms)
        report?(.connected)
    }

    private func timerFired() {
        guard isConnected else { return fail("no answer within \(Int(patience)) s") }
        timer.start(after: Double(keepalive) / 5)
        // A ping's answer would wait behind all that is unread. Any other packet shows as well that we are alive.
        if hasFallenBehind { unsubscribe(Self.idleFilter) }
        hasFallenBehind = false
        perform { handle throws(MQTTHandle.Failure) in try handle.keepAlive() }
    }

    private func perform(_ call: (MQTTHandle) throws(MQTTHandle.Failure) -> Void) {
        guard let wire else { return }
        do {
            try call(wire.handle)
            wire.watchForRoom()
        } catch {
            fail(error.reason)
        }
    }

    private func fail(_ reason: String) {
        if isConnected { close(reason) } else { dialNext(after: reason) }
    }

    private func close(_ reason: String) {
        if !isConnected && report != nil { broker.provenAddress = nil }
        wire = nil
        window = 0
        timer.stop()
        gathering.stop()
        guard let report = report.take() else { return }
        broker.loop.atEndOfTurn { [weak self] in if self != nil { report(.closed(reason: reason)) } }
    }
}

extension MQTTConnection: SessionConnection {}

import MQTT
import Mosquitto
import Rooms
import Telemetry
import Testing
import Time

@testable import BrokerConnections
@testable import BrokerProtocol

/// A real node, outbox and kept session, with the model broker in place of their connections.
final class ModelLink {
    private enum Request {
        case publish(Publication, id: Int)
        case fence(Publication)
        case subscribe(Subscription)
        case unsubscribe(String)
        case openWill(Subject, Publication)
    }

    private final class ReaderLink {
        let connection: ModelBroker.Connection
        var requests = Wire<ReadRequest>()

        init(_ connection: ModelBroker.Connection) { self.connection = connection }
    }

    let node: Node
    let clock: ManualScheduler
    private(set) var listener: ModelBroker.Connection?
    private(set) var countedLosses = 0
    /// The broker has taken a message of ours.
    var onPublish: (Publication) -> Void = { _ in }
    var onRestart: () -> Void = {}

    private let broker: ModelBroker
    private let publisher: Publisher
    private let guarantees: BrokerGuarantees
    private var requests = Wire<Request>()
    private var listenerRequests = Wire<Request>()
    private var readers: [Reader: ReaderLink] = [:]
    private var sessionLinks: [ModelSessionLink] = []
    private var wills: [Subject: Publication] = [:]
    private var connectsAt: Seconds = 0
    private var lastID = 0

    init(broker: ModelBroker, uptime: Seconds) {
        var settings = PresenceSettings()
        settings.wills = 2
        self.broker = broker
        guard case .serves(let found) = ModelProbe(broker.habits).run() else { fatalError("it cannot serve") }
        guarantees = found
        clock = ManualScheduler(uptime: uptime)
        clock.elapsed = broker.now
        // So that even these few claims are handled over several turns, with other things happening between.
        clock.itemsAtOnce = broker.random.pick([0, 1, 64])
        clock.stepsInSlice = 1
        node = Node(settings: settings, eventIDPrefix: "", scheduler: clock)
        publisher = Publisher(for: node, limit: 1 << 20, scheduler: clock, log: Log { _ in }, metrics: Metrics())
        node.perform = { [unowned self] in perform($0) }
    }

    var name: String { node.run?.description ?? "offline" }

    var allWills: [Publication] {
        guard let run = node.run else { return [] }
        return [.deletion(of: node.topics.heartbeat(run))] + wills.values.sorted { $0.topic < $1.topic }
    }

    func keepSession(for hub: Hub, site: String = "") -> RootSession {
        RootSession(hub: hub, node: node, backlog: 3600) { [unowned self] terms, report in
            let link = ModelSessionLink(terms, site: site, broker: broker, report: report)
            sessionLinks.append(link)
            return link
        }
    }

    func loseSession() { for link in sessionLinks where !link.isOver { link.throwOff() } }

    func readClock() { clock.elapsed = broker.now }

    /// With a `willDelay`, the broker is slow to notice, as after a power cut.
    func disconnect(willDelay: Seconds = 0) {
        readClock()
        if broker.isUp { for will in allWills { broker.fire(will, after: willDelay) } }
        listen(on: nil)
        for link in sessionLinks { link.cut() }
        requests = Wire()
        wills = [:]
        publisher.disconnected()
        node.runStopped()
        connectsAt = broker.now + Double(broker.random.number(1...8)) / 4
    }

    func loseListener() {
        readClock()
        listen(on: nil)
        node.listenerClosed()
    }

    func loseReaders() {
        readClock()
        for reader in Array(readers.keys) {
            close(reader)
            node.readerClosed(reader)
        }
    }

    func dropMessages(until end: Seconds) {
        for connection in readers.values.map(\.connection) + [listener] { connection?.dropsUntil = end }
    }

    func tick() {
        readClock()
        if broker.isUp && broker.now >= connectsAt { connect() }
        node.tick()
        publisher.tick()
    }

    /// Moves one packet in each direction of each connection. False if there was none.
    func exchange() -> Bool {
        readClock()
        var hasWorked = clock.finishTurn()
        for request in [requests.next(at: broker.now), listenerRequests.next(at: broker.now)] {
            guard let request else { continue }
            serve(request)
            hasWorked = true
        }
        if let packet = listener?.incoming.next(at: broker.now) {
            hear(packet)
            hasWorked = true
        }
        sessionLinks.removeAll(where: \.isOver)
        for link in sessionLinks where link.exchange() { hasWorked = true }
        return readers.isEmpty ? hasWorked : Array(readers.keys).filter(exchange).count > 0 || hasWorked
    }

    private func hear(_ packet: ModelBroker.Packet) {
        switch packet {
        case .subscribed(let filter): node.subscribed(to: filter, isGranted: true)
        case .message(let message):
            node.received(message)
        }
    }

    private func exchange(on reader: Reader) -> Bool {
        guard let link = readers[reader] else { return false }
        let request = link.requests.next(at: broker.now)
        if let request {
            request.marker.map(broker.publish)
            for subscription in request.subscribing { broker.subscribe(link.connection, to: subscription) }
            for filter in request.unsubscribing { broker.unsubscribe(link.connection, from: filter) }
            request.fences.forEach(broker.publish)
        }
        let packet = link.connection.incoming.next(at: broker.now)
        if case .message(let message) = packet { node.received(message, on: reader) }
        return request != nil || packet != nil
    }

    private func read(_ request: ReadRequest, on reader: Reader) {
        guard let run = node.run else { return }
        if readers[reader] == nil {
            let connection = broker.connect()
            broker.subscribe(connection, to: Subscription(node.topics.fence(run), mode: .liveOnly))
            readers[reader] = ReaderLink(connection)
        }
        readers[reader]?.requests.send(request, due: broker.arrival)
    }

    private func close(_ reader: Reader) { broker.disconnect(readers.removeValue(forKey: reader)?.connection) }

    private func connect() {
        if node.run == nil {
            let run = RunID(started: clock.wall, salt: UInt16(broker.random.number(0...0xFFFF)))
            publisher.connected(self, run: run)
            node.runStarted(run, on: guarantees, nodes: 1)
        }
        guard listener == nil else { return }
        listen(on: broker.connect())
        node.listenerOpened()
    }

    private func listen(on fresh: ModelBroker.Connection?) {
        broker.disconnect(listener)
        listener = fresh
        listenerRequests = Wire()
        publisher.isListening = false
    }

    private func serve(_ request: Request) {
        switch request {
        case .publish(let message, let id):
            broker.publish(message)
            onPublish(message)
            guard node.run != nil else { return }
            publisher.acknowledged(id: id, refusal: nil)
        case .fence(let fence): broker.publish(fence)
        case .subscribe(let subscription): if let listener { broker.subscribe(listener, to: subscription) }
        case .unsubscribe(let filter): if let listener { broker.unsubscribe(listener, from: filter) }
        case .openWill(let subject, let will):
            guard broker.random.chance(0.95) else { return node.willClosed(for: subject) }
            wills[subject] = will
            node.willOpened(for: subject)
        }
    }

    private func perform(_ action: NodeAction) {
        switch action {
        case .publish(let message, let place, let receipt): publisher.publishState(message, in: place, receipt: receipt)
        case .send(let message, let place, let delivery, let asRun):
            publisher.publish(message, in: place, delivery, asRun: asRun)
        case .subscribe(let wanted): wanted.forEach(subscribe)
        case .unsubscribe(let filters): filters.forEach(unsubscribe)
        case .fence(let fence): listenerRequests.send(.fence(fence), due: broker.arrival)
        case .startPublishing: publisher.isListening = listener != nil
        case .read(let reader, let request): read(request, on: reader)
        case .closeReader(let reader): close(reader)
        case .openWill(let subject, let will): request(.openWill(subject, will))
        case .closeWill(let subject): wills[subject] = nil
        case .renewListener: listen(on: nil)
        case .restart, .standAside:
            guard node.run != nil else { return }
            onRestart()
            disconnect()
        case .notice(let notice):
            broker.trace("\(name) notes \(notice)")
            guard case .dropped(let count) = notice else { return }
            countedLosses += count
        case .holdStatus, .handOverStatus, .assertStatus: break
        }
    }

    private func request(_ request: Request) { if node.run != nil { requests.send(request, due: broker.arrival) } }
}

extension ModelLink: Speaker {
    var window: Int { 20 }

    func publish(_ publication: Publication) throws(PublishRefusal) -> Int {
        lastID += 1
        request(.publish(publication, id: lastID))
        return lastID
    }

    func batch(_ body: () -> Void) { body() }
    func subscribe(_ subscription: Subscription) {
        listenerRequests.send(.subscribe(subscription), due: broker.arrival)
    }
    func unsubscribe(_ filter: String) { listenerRequests.send(.unsubscribe(filter), due: broker.arrival) }
}

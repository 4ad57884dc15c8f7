import MQTT
import Mosquitto
import Telemetry
import Testing
import Time

@testable import Bridge
@testable import Presence

/// A real node, outbox and subscriptions, with the model broker in place of their connections.
final class ModelLink {
    private enum Request {
        case publish(Publication, id: Int)
        case load(String?, [Publication])
        case subscribe(Subscription)
        case unsubscribe(String)
        case openWill(Subject, Publication)
    }

    let node: Node
    let clock: ManualScheduler
    private(set) var listener: ModelBroker.Listener?
    /// The broker has taken a message of ours.
    var onPublish: (Publication) -> Void = { _ in }
    var onRestart: () -> Void = {}

    private let broker: ModelBroker
    private let publisher: Publisher
    private let subscriptions: ForeignSubscriptions
    private var requests = Wire<Request>()
    private var wills: [Subject: Publication] = [:]
    private var connectsAt: Seconds = 0
    private var lastID = 0

    init(broker: ModelBroker, uptime: Seconds) {
        var settings = PresenceSettings()
        settings.wills = 2
        self.broker = broker
        clock = ManualScheduler(uptime: uptime)
        clock.elapsed = broker.now
        // So that even these few claims are handled over several turns, with other things happening between.
        clock.itemsAtOnce = broker.random.pick([0, 1, 64])
        clock.stepsInSlice = 1
        node = Node(settings: settings, eventIDPrefix: "", scheduler: clock)
        publisher = Publisher(for: node, limit: 1 << 20, scheduler: clock, log: Log { _ in }, metrics: Metrics())
        subscriptions = ForeignSubscriptions(outside: node.topics, scheduler: clock)
        node.perform = { [unowned self] in perform($0) }
    }

    var name: String { node.run?.description ?? "offline" }

    var allWills: [Publication] {
        guard let run = node.run else { return [] }
        return [.deletion(of: node.topics.heartbeat(run))] + wills.values.sorted { $0.topic < $1.topic }
    }

    func readClock() { clock.elapsed = broker.now }

    /// With a `willDelay`, the broker is slow to notice, as after a power cut.
    func disconnect(willDelay: Seconds = 0) {
        readClock()
        if broker.isUp { for will in allWills { broker.fire(will, after: willDelay) } }
        listen(on: nil)
        (requests, wills) = (Wire(), [:])
        publisher.disconnected()
        node.runStopped()
        connectsAt = broker.now + Double(broker.random.number(1...8)) / 4
    }

    func loseListener() {
        readClock()
        listen(on: nil)
        node.listenerClosed()
    }

    func tick() {
        readClock()
        if broker.isUp && broker.now >= connectsAt { connect() }
        node.tick()
        publisher.tick()
        if node.isRosterComplete { subscriptions.tick() }
    }

    /// Moves one message in each direction. False if there was none.
    func exchange() -> Bool {
        readClock()
        let hasWorked = clock.finishTurn()
        let (request, message) = (requests.next(at: broker.now), listener?.incoming.next(at: broker.now))
        if let request { serve(request) }
        if let message {
            node.received(message)
            subscriptions.heard(message)
        }
        return hasWorked || request != nil || message != nil
    }

    private func connect() {
        if node.run == nil {
            let run = RunID(started: clock.wall, salt: UInt16(broker.random.number(0...0xFFFF)))
            publisher.connected(self, run: run)
            node.runStarted(run)
        }
        guard listener == nil else { return }
        listen(on: ModelBroker.Listener())
        node.listenerOpened()
    }

    private func listen(on fresh: ModelBroker.Listener?) {
        broker.listeners.removeAll { $0 === listener }
        listener = fresh
        if let fresh { broker.listeners.append(fresh) }
        publisher.isListening = fresh != nil
        subscriptions.connection = fresh == nil ? nil : self
    }

    private func serve(_ request: Request) {
        switch request {
        case .publish(let message, let id):
            broker.publish(message)
            onPublish(message)
            publisher.acknowledged(id: id, refusal: nil)
        case .load(let filter, let fences):
            guard let listener else { return }
            if let filter { broker.replay(filter, to: listener, subscription: Node.replay) }
            fences.forEach(broker.publish)
        case .subscribe(let subscription):
            guard let listener else { return }
            listener.foreignFilters[subscription.filter] = subscription.id
            broker.replay(subscription.filter, to: listener, subscription: subscription.id)
        case .unsubscribe(let filter): listener?.foreignFilters[filter] = nil
        case .openWill(let subject, let will):
            guard broker.random.chance(0.95) else { return node.willClosed(for: subject) }
            wills[subject] = will
            node.willOpened(for: subject)
        }
    }

    private func perform(_ action: NodeAction) {
        switch action {
        case .publish(let message, let place, let receipt): publisher.publishState(message, in: place, receipt: receipt)
        case .beat(let message, let receipt): publisher.publishState(message, in: nil, receipt: receipt)
        case .send(let message, let place, let delivery): publisher.publish(message, in: place, delivery)
        case .load(let filter, let fences): request(.load(filter, fences))
        case .openWill(let subject, let will): request(.openWill(subject, will))
        case .closeWill(let subject): wills[subject] = nil
        case .renewListener: listen(on: nil)
        case .restart:
            guard node.run != nil else { return }
            onRestart()
            disconnect()
        case .notice(let notice):
            broker.trace("\(name) notes \(notice)")
            if case .dropped = notice { subscriptions.messagesLost() }
        case .holdStatus, .assertStatus: break
        }
    }

    private func request(_ request: Request) { if node.run != nil { requests.send(request, due: broker.arrival) } }
}

extension ModelLink: Speaker, ListeningConnection {
    var window: Int { 20 }

    func publish(_ publication: Publication) throws(PublishRefusal) -> Int {
        lastID += 1
        request(.publish(publication, id: lastID))
        return lastID
    }

    func batch(_ body: () -> Void) { body() }
    func subscribe(_ subscription: Subscription) { request(.subscribe(subscription)) }
    func unsubscribe(_ filter: String) { request(.unsubscribe(filter)) }
}

extension ModelLink: MQTTClient {
    func subscribe(to filter: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        subscriptions.add(filter, hear: hear)
    }

    func publish(_ publication: Publication) { publisher.publish(publication, in: nil, .queued, asRun: false) }
    func publishState(_ publication: Publication) { publisher.publishState(publication, in: nil) }
}

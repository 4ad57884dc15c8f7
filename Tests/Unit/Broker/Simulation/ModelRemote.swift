import MQTT
import Rooms
import Text
import Time

@testable import BrokerConnections

/// Someone else's broker.
final class ModelVendor {
    var store: [String: String] = [:]
    /// The topic and the payload of each message that it did not retain.
    var events: [String] = []
    var returnsAt: Seconds = 0
    /// A connection lasts until this changes.
    var outages = 0
}

/// A leader's connection to the vendor, with the real queue, and a few messages in each tick.
final class ModelRemote: RemoteClient, LeaderTask {
    let heardUntil: Timestamp? = nil
    let hasMissedNothing = false
    private struct NoSubscription: ClientSubscription { func cancel() {} }

    private(set) var connectionCount = 0
    private let vendor: ModelVendor
    private let broker: ModelBroker
    private var outagesAtConnecting: Int?
    private var waiting = WaitingMessages()
    private var deliveries: [(number: Int, work: () -> Void)] = []

    init(to vendor: ModelVendor, beside broker: ModelBroker) {
        self.vendor = vendor
        self.broker = broker
    }

    var isAway: Bool { outagesAtConnecting != vendor.outages }
    var isConnected: Bool { !isAway }

    func subscribe(to filter: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription {
        NoSubscription()
    }

    func publish(_ message: Publication) { waiting.add(message, isState: false, at: broker.now) }
    func publishState(_ message: Publication) { waiting.add(message, isState: true, at: broker.now) }
    func whenStateIsDelivered(_ work: @escaping () -> Void) { deliveries.append((waiting.lastNumber, work)) }

    func deliver(_ message: Publication, then done: @escaping (DeliveryResult) -> Void) {
        waiting.add(post: message, at: broker.now, answer: done)
    }

    func tick() {
        if isAway { for post in waiting.takePosts() { post.answer?(.interrupted(wasInHand: false)) } }
        guard broker.now >= vendor.returnsAt else { return }
        if isAway {
            outagesAtConnecting = vendor.outages
            connectionCount += 1
        }
        for _ in 0..<broker.random.number(2...8) {
            guard let entry = waiting.takeNext() else { break }
            let message = entry.message
            entry.answer?(.acknowledged)
            guard message.isRetained else {
                vendor.events.append("\(message.topic) \(message.payload.text ?? "")")
                continue
            }
            broker.trace("vendor \(message.topic) = \(message.payload.text ?? "")")
            vendor.store[message.topic] = message.payload.isEmpty ? nil : message.payload.text
        }
        while let (number, work) = deliveries.first, number < waiting.oldestState?.number ?? .max {
            deliveries.removeFirst()
            work()
        }
    }

    func stop(because reason: LeaderTaskEnd) {
        outagesAtConnecting = nil
        waiting = WaitingMessages()
        deliveries = []
    }
}

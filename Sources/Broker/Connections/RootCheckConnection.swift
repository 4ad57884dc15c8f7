import BrokerProtocol
import Crypto
import MQTT
import Mosquitto
import Net
import Text
import Time

/// Listens for a `RootCheck` until nothing stands in the way of a run, and then leaves.
final class RootCheckConnection {
    enum Event {
        /// The first conflict, or another than before.
        case waiting(RootConflict)
        /// These two are the last.
        case passed
        case failed(reason: String)
    }

    private(set) var check: RootCheck
    private let loop: EventLoop
    /// A message that we send here comes back after all that the broker had for us. Gateways take no notice of it.
    private let fence: String
    private let report: (Event) -> Void
    private var connection: MQTTConnection?
    private var ticker: Timer?
    private var unanswered = 0
    /// Set while a fence is awaited.
    private var fenceDeadline: Seconds?
    private var reported: RootConflict?

    init(to broker: Broker, topics: Topics, check: RootCheck, report: @escaping (Event) -> Void) {
        let name = "join-" + randomBytes(4).hex
        self.check = check
        self.report = report
        loop = broker.loop
        fence = topics.topic(below: "_gateways/\(name)/end")
        ticker = Timer(loop) { [unowned self] in withExtendedLifetime(self) { tick() } }
        connection = MQTTConnection(to: broker, clientID: "gangway-\(name)") { [weak self] in self?.follow($0) }
    }

    deinit { connection?.disconnect() }

    private func follow(_ event: MQTTConnection.Event) {
        switch event {
        case .connected: subscribe()
        case .subscribed(let filter, let refusal?):
            end(.failed(reason: "it refused a subscription to \(filter): \(refusal). Let the gateway's user read it"))
        case .subscribed:
            unanswered -= 1
            if unanswered == 0 { sendFence() }
        case .message(let message) where message.content.topic == fence:
            fenceDeadline = nil
            if check.conflict == nil { end(.passed) } else { review() }
        case .message(let message):
            check.heard(message.content, at: loop.now)
            review()
        case .acknowledged: break
        case .closed(let reason): end(.failed(reason: reason))
        }
    }

    private func subscribe() {
        check.connected(at: loop.now)
        fenceDeadline = loop.now + Timing.silence
        ticker?.start(after: Timing.tick)
        let filters = check.filters + [fence]
        unanswered = filters.count
        connection?.batch { for filter in filters { connection?.subscribe(Subscription(filter, mode: .withReplay)) } }
    }

    private func tick() {
        ticker?.start(after: Timing.tick)
        guard let fenceDeadline else {
            for deletion in check.timePassed(to: loop.now) { _ = try? connection?.publish(deletion) }
            return review()
        }
        if loop.now >= fenceDeadline { end(.failed(reason: "our own message on \(fence) did not come back")) }
    }

    /// A heartbeat may be on its way to us, as after a pause, so only a fence's return ends the wait.
    private func review() {
        guard fenceDeadline == nil else { return }
        guard let conflict = check.conflict else { return sendFence() }
        guard conflict != reported else { return }
        reported = conflict
        report(.waiting(conflict))
    }

    private func sendFence() {
        fenceDeadline = loop.now + Timing.silence
        _ = try? connection?.publish(Publication(fence, []))
    }

    private func end(_ event: Event) {
        ticker?.stop()
        connection?.disconnect()
        report(event)
    }
}

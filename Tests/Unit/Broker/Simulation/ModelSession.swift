import MQTT
import Time

/// What the model broker keeps for one client id. As a value it can be saved, and returned to.
struct ModelSession {
    var filters: [Subscription] = []
    /// Those that are not acknowledged, in order.
    var queue: [MQTTMessage] = []
    var lastID: Int
    var expiry: Int
    var expiresAt = Seconds.infinity

    mutating func add(_ message: Publication, by subscription: Subscription) {
        lastID = lastID % 65_535 + 1
        queue.append(MQTTMessage(message, id: lastID, subscription: subscription.id))
    }
}

/// One connection to a session, with what is on its way in each direction. Whatever is still on its way when it ends is lost.
final class ModelSessionLink: SessionConnection {
    private enum Request {
        case connect
        case subscribe(Subscription)
        case unsubscribe(String)
        case acknowledge(count: Int)
        case confirm
    }

    private enum Answer {
        case message(MQTTMessage)
        case event(SessionEvent)
    }

    let key: String
    private(set) var isOver = false
    private let broker: ModelBroker
    private let expiry: Int
    private let report: (SessionEvent) -> Void
    private var requests = Wire<Request>()
    private var answers = Wire<Answer>()
    private var isAttached = false
    /// How many of the session's queue have been sent on this connection.
    private var sent = 0
    private var held = 0

    /// Sessions of different `sites` are apart, as in brokers that are bridged.
    init(_ terms: SessionTerms, site: String, broker: ModelBroker, report: @escaping (SessionEvent) -> Void) {
        key = site + terms.clientID
        expiry = terms.expiry
        self.broker = broker
        self.report = report
        requests.send(.connect, due: broker.arrival)
    }

    func subscribe(_ subscription: Subscription) { requests.send(.subscribe(subscription), due: broker.arrival) }
    func unsubscribe(_ filter: String) { requests.send(.unsubscribe(filter), due: broker.arrival) }
    func confirm() { requests.send(.confirm, due: broker.arrival) }

    func acknowledge() {
        requests.send(.acknowledge(count: held), due: broker.arrival)
        held = 0
    }

    /// What has been written mostly still arrives.
    func disconnect() {
        if held == 0, broker.habits.numbering != .beforeDropping || broker.random.chance(0.7) {
            for request in requests.all where isAttached { serve(request) }
        }
        cut()
    }

    func cut() {
        isOver = true
        detach()
    }

    /// By the broker, which tells the client.
    func throwOff() {
        detach()
        answers.send(.event(.closed(reason: "it closed the connection", isResumingRefused: false)), due: broker.arrival)
    }

    /// False if there was nothing to do.
    func exchange() -> Bool {
        guard !isOver else { return false }
        // Nothing is written while a batch is held, but for what was written before.
        let request = requests.next(at: broker.now)
        if let request { serve(request) }
        if isAttached, let queue = broker.sessions[key]?.queue {
            for message in queue.dropFirst(sent) { answers.send(.message(message), due: broker.arrival) }
            sent = queue.count
        }
        return held == 0 && read() || request != nil
    }

    private func read() -> Bool {
        var batch: [MQTTMessage] = []
        let size = broker.random.pick([1, 2, 50])
        var hasRead = false
        while batch.count < size, !isOver, let answer = answers.next(at: broker.now) {
            hasRead = true
            switch answer {
            case .message(let message): batch.append(message)
            case .event(let event): report(event)
            }
        }
        held = batch.count
        if !batch.isEmpty, !isOver { report(.batch(batch)) }
        return hasRead
    }

    private func serve(_ request: Request) {
        if case .connect = request { return attach() }
        guard isAttached else { return }
        switch request {
        case .connect: break
        case .subscribe(let subscription):
            answers.send(.event(.subscribed(filter: subscription.filter, refusal: nil)), due: broker.arrival)
            broker.subscribe(session: key, to: subscription)
        case .unsubscribe(let filter): broker.sessions[key]?.filters.removeAll { $0.filter == filter }
        case .acknowledge(let count):
            broker.sessions[key]?.queue.removeFirst(count)
            sent -= count
        case .confirm: answers.send(.event(.confirmed), due: broker.arrival)
        }
    }

    private func attach() {
        guard broker.isUp else { return throwOff() }
        broker.holders[key]?.throwOff()
        let kept = broker.sessions[key].flatMap { expiry > 0 && $0.expiresAt > broker.now ? $0 : nil }
        // So that the ids soon go round.
        broker.sessions[key] = kept ?? ModelSession(lastID: broker.random.pick([0, 65_500]), expiry: expiry)
        broker.sessions[key]?.expiresAt = .infinity
        broker.holders[key] = self
        isAttached = true
        answers.send(.event(.opened(isResumed: kept != nil, expiry: nil)), due: broker.arrival)
    }

    private func detach() {
        guard isAttached else { return }
        isAttached = false
        broker.holders[key] = nil
        broker.sessions[key]?.expiresAt = broker.now + Double(expiry)
        if expiry == 0 { broker.sessions[key] = nil }
    }
}

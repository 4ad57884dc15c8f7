import BrokerProtocol
import MQTT
import Mosquitto
import Rooms
import Signals
import Telemetry
import Time

/// The connection that a run publishes on.
protocol Speaker: AnyObject {
    /// How many QoS 1 messages may await their acknowledgement.
    var window: Int { get }

    /// Gives the id that its acknowledgement will carry.
    func publish(_ publication: Publication) throws(PublishRefusal) -> Int
    func batch(_ body: () -> Void)
}

extension MQTTConnection: Speaker {}

/// Feeds the outbox to the speaking connection, and accounts for every message that does not get through.
final class Publisher {
    typealias Answer = (Result<Void, Refusal>) -> Void

    private enum Loss: String, CaseIterable {
        case expired, overflow, denied, rejected, shutdown
    }

    /// More in flight gains nothing, and a heartbeat would wait behind it.
    private static let largestWindow = 256

    /// Bulk work runs freely while fewer messages than this wait. Beyond that it gets a few steps at each tick, as many
    /// as the outbox has space for.
    private static let roomForBulk = 64
    private static let bulkStepsInTick = 128
    private static let bytesInBulkStep = 8192
    private static let mostExpiredInTick = 10_000

    var limit: Int
    private let node: Node
    private var breaking = BreakingMessages()
    /// While nothing is listening, we would miss our own messages.
    var isListening = false { didSet { schedule() } }
    /// All that we send comes back, in one line with everyone else's messages. While that is long, busy rooms wait here.
    var isHearingBehind = false {
        didSet {
            guard isHearingBehind != oldValue else { return }
            outbox.holdsParked = isHearingBehind
            schedule()
        }
    }
    private let scheduler: any Scheduler
    private let log: Log
    private var outbox = Outbox()
    private var speaker: (connection: any Speaker, run: RunID)?
    private var answers: [Int: Answer] = [:]
    private var answerDeadlines = Deadlines<Int>()
    private var lastNumber = 0
    private var isScheduled = false
    private let published: Counter
    private let losses: [Loss: Counter]

    init(for node: Node, limit: Int, scheduler: any Scheduler, log: Log, metrics: Metrics) {
        self.limit = limit
        self.scheduler = scheduler
        self.log = log
        self.node = node
        published = metrics.counter("mqtt_published", "Messages that the broker accepted from us.")
        let help = "Messages that did not reach the broker, by reason."
        losses = Dictionary(
            uniqueKeysWithValues: Loss.allCases.map {
                ($0, metrics.counter("mqtt_unsent", help, ["reason": $0.rawValue]))
            })
        metrics.gauge("outbox_bytes", "Bytes waiting for the broker.") { [weak self] in self?.outbox.size ?? 0 }
    }

    var isIdle: Bool { outbox.isEmpty }

    /// State cannot be dropped as a signal can. When it piles up, the cure is a new run, which starts afresh.
    var isSwamped: Bool { outbox.sizeOfState > limit + (256 << 20) }

    func publishState(_ publication: Publication, in place: Place?, receipt: Receipt? = nil) {
        guard speaker != nil else { return }
        outbox.add(Outbox.Item(publication: publication, place: place, purpose: .state(receipt), deadline: .infinity))
        schedule()
    }

    func publish(_ publication: Publication, in place: Place?, _ delivery: Delivery, asRun: Bool = true) {
        var item: Outbox.Item
        switch delivery {
        case .queued:
            item = Outbox.Item(
                publication: publication, place: place, purpose: .queued, deadline: scheduler.now + Timing.outboxWait)
        case .confirmed(let answer):
            guard speaker != nil else {
                return scheduler.atEndOfTurn { answer(.failure(.unavailable("the broker is not connected"))) }
            }
            lastNumber += 1
            item = Outbox.Item(
                publication: publication, place: place, purpose: .confirmed(lastNumber),
                deadline: scheduler.now + Timing.answerWait)
            answers[lastNumber] = answer
            answerDeadlines.set(lastNumber, at: item.deadline)
        }
        item.takesRun = asRun
        while outbox.size - outbox.sizeOfState + item.size > limit {
            let displaced = outbox.takeFromBusiest(for: place)
            lose([displaced ?? item], .overflow, "the outbox is full (limits.outbox)")
            if displaced == nil { return }
        }
        outbox.add(item)
        schedule()
    }

    func connected(_ connection: any Speaker, run: RunID) { speaker = (connection, run) }

    func disconnected() {
        speaker = nil
        defer { schedule() }
        if let last = outbox.oldestInFlight, !last.isHeartbeat {
            breaking.connectionBroke(on: last.publication, at: scheduler.now)
        }
        for item in outbox.connectionLost() {
            answer(item, .failure(.unavailable("the connection to the broker was lost")))
        }
    }

    func acknowledged(id: Int, refusal: PublishRefusal?) {
        guard let item = outbox.acknowledged(id: id) else { return }
        schedule()
        if let refusal { return lose(item, refused: refusal) }
        breaking.accepted(item.publication)
        published.add()
        answer(item, .success(()))
        if case .state(let receipt?) = item.purpose { node.acknowledged(receipt) }
    }

    func tick() {
        outbox.refillLine()
        let spare = limit / 2 - (outbox.size - outbox.sizeOfState)
        node.backpressure.letThrough(steps: min(max(spare / Self.bytesInBulkStep, 1), Self.bulkStepsInTick))
        defer { schedule() }
        var expired: [Outbox.Item] = []
        while expired.count < Self.mostExpiredInTick, let item = outbox.popExpired(at: scheduler.now) {
            expired.append(item)
        }
        lose(expired, .expired, "the broker did not take it in time")
        for number in answerDeadlines.takeExpired(at: scheduler.now) {
            answers.removeValue(forKey: number)?(.failure(.unavailable("the broker did not acknowledge it in time")))
        }
    }

    func giveUp() {
        disconnected()
        lose(outbox.takeAll(), .shutdown, "the gateway is stopping")
    }

    private func schedule() {
        node.backpressure.hasRoom = outbox.waitingCount < Self.roomForBulk
        guard !isScheduled, outbox.waitingCount > 0 else { return }
        isScheduled = true
        scheduler.atEndOfTurn { [self] in
            isScheduled = false
            if outbox.waitingCount > 1 { speaker?.connection.batch(send) } else { send() }
            node.backpressure.hasRoom = outbox.waitingCount < Self.roomForBulk
        }
    }

    private func send() {
        // After a long freeze, another leader has done all this again, and the next tick ends the run.
        guard let (connection, run) = speaker, node.isAlive else { return }
        while let item = outbox.next(window: min(connection.window, Self.largestWindow), heartbeatsOnly: !isListening) {
            guard item.deadline > scheduler.now else {
                lose([item], .expired, "the broker did not take it in time")
                continue
            }
            if let objection = breaking.objection(to: item.publication, at: scheduler.now) {
                lose(item, refused: .unfit(objection))
                continue
            }
            do {
                let id = try connection.publish(
                    node.sealed(item.takesRun ? item.publication.by(run) : item.publication))
                if item.publication.qos > 0 { outbox.sent(item, id: id) } else { published.add() }
            } catch {
                lose(item, refused: error)
            }
        }
    }

    private func lose(_ item: Outbox.Item, refused refusal: PublishRefusal) {
        if case .unfit(let reason) = refusal {
            let tooLarge = Refusal(reason, cause: .tooLarge)
            answer(item, .failure(tooLarge))
            if case .state(let receipt?) = item.purpose { node.refusedForGood(receipt, because: tooLarge) }
        }
        if case .state(.write(let number)) = item.purpose { node.acknowledged(.write(number)) }
        lose([item], refusal == .notAuthorized ? .denied : .rejected, refusal.description)
    }

    private func lose(_ items: [Outbox.Item], _ loss: Loss, _ reason: String) {
        guard let first = items.first else { return }
        losses[loss]?.add(items.count)
        let others = items.count > 1 ? " and \(items.count - 1) more" : ""
        log.warning("dropped a message on \(first.publication.topic)\(others): \(reason)")
        for item in items { answer(item, .failure(.unavailable(reason))) }
    }

    private func answer(_ item: Outbox.Item, _ result: Result<Void, Refusal>) {
        guard case .confirmed(let number) = item.purpose, let answer = answers.removeValue(forKey: number) else {
            return
        }
        answerDeadlines.cancel(number)
        scheduler.atEndOfTurn { answer(result) }
    }
}

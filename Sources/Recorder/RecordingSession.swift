import BrokerProtocol
import Crypto
import MQTT
import Mosquitto
import Net
import SQLite
import Telemetry
import Text
import Time

/// The session that the broker keeps for the recorder. Each batch of its messages is acknowledged once it is on the disk.
/// If it cannot be stored the connection is closed, and the broker sends it again on the next.
final class RecordingSession {
    /// Each batch costs some pages and a wait for the disk.
    private static let gathering: Seconds = 0.1

    var intake: Intake
    var backlog: Seconds
    /// Nothing is stored until it is known that no other recorder runs.
    private(set) var mayStore = false
    /// Why the last batch was not stored.
    private(set) var problem: String?
    private(set) var isOpen = false

    private let clientID: String
    /// Otherwise the folder may be a copy, and the session may be in use by the recorder of the original.
    private let isFolderNew: Bool
    private let broker: Broker
    private let store: TrackStore
    private let upkeep: Upkeep
    private let log: Log
    private let stored, refused, lost, sessionsLost: Counter
    private var connection: MQTTConnection?
    private var held: [MQTTMessage]?
    private var numbering = Numbering(confirmed: 0)
    /// The numbers of the last message that was stored, and of the last whose acknowledgement is being confirmed.
    private var storedUpTo = 0
    private var confirming: Int?
    private var reminders = Reminders()
    private var backoff = Backoff(first: 0.25, ceiling: 5)
    private lazy var reconnecting = Timer(broker.loop) { [unowned self] in connect() }

    init(
        _ intake: Intake, backlog: Seconds, broker: Broker, store: TrackStore, upkeep: Upkeep, log: Log,
        metrics: Metrics
    )
        throws(DatabaseProblem)
    {
        self.intake = intake
        self.backlog = backlog
        self.broker = broker
        self.store = store
        self.upkeep = upkeep
        self.log = log
        stored = metrics.counter("recorder_fixes", "Fixes that were taken, with repeats.")
        refused = metrics.counter("recorder_fixes_refused", "Fixes of devices beyond limits.positions.")
        lost = metrics.counter(
            "recorder_messages_lost", "Messages that the broker dropped from the recorder's session.")
        sessionsLost = metrics.counter(
            "recorder_sessions_lost", "Times that the broker had not kept the recorder's session.")
        let known = try store.state("client_id")
        clientID = known ?? "gangway-recorder-" + randomBytes(6).hex
        isFolderNew = known == nil
        if isFolderNew { try store.apply([], state: ["client_id": clientID]) }
    }

    func startStoring() {
        mayStore = true
        if let batch = held.take() { store(batch) } else if connection == nil { connect() }
    }

    func connect() {
        guard mayStore || isFolderNew else { return }
        close()
        var terms = SessionTerms(clientID: clientID, expiry: Int(backlog.rounded(.up)))
        terms.gathering = Self.gathering
        connection = broker.openSession(terms, payloadLimit: intake.rules.appLimits.largestMessage) {
            [unowned self] event in
            do { try hear(event) } catch { fail(because: "\(error)") }
        }
    }

    func close() {
        connection.take()?.disconnect()
        (isOpen, held, confirming) = (false, nil, nil)

        reconnecting.stop()
    }

    /// For a recorder that is not to run, and whose session would otherwise fill.
    func discard(then done: @escaping () -> Void) {
        close()
        guard isFolderNew else { return done() }
        connection = broker.openSession(SessionTerms(clientID: clientID, expiry: 0), payloadLimit: 0) {
            [unowned self] _ in
            close()
            done()
        }
    }

    private func hear(_ event: SessionEvent) throws(DatabaseProblem) {
        switch event {
        case .opened(let isResumed, _): try opened(isResumed: isResumed)
        case .subscribed(let filter, let refusal):
            if let refusal { fail(because: "the broker refuses \(filter): \(refusal)") }
        case .batch(let messages): if mayStore { store(messages) } else { held = messages }
        case .confirmed: if let count = confirming.take() { numbering.confirm(upTo: count) }
        case .closed:
            close()
            reconnecting.start(after: backoff.next())
        }
    }

    private func opened(isResumed: Bool) throws(DatabaseProblem) {
        let cursor = try store.state("cursor")?.fields(separatedBy: " ").compactMap { Int($0) } ?? []
        if !isResumed, !cursor.isEmpty {
            sessionsLost.add()
            intake.forgetEndings()
            log.warning(
                "tracks: the broker has not kept the recorder's session, so what was sent while it was away is lost (mqtt.backlog)"
            )
        }
        let resumed = isResumed && cursor.count == 3 ? cursor : [0, 0, broker.loop.wall.milliseconds]
        (storedUpTo, numbering, intake.clock) = (
            resumed[0], Numbering(confirmed: resumed[1]), Timestamp(milliseconds: resumed[2])
        )
        let subscriptions = intake.subscriptions
        let filters = subscriptions.map(\.filter)
        for former in try store.state("filters")?.fields(separatedBy: "\n") ?? [] where !filters.contains(former) {
            connection?.unsubscribe(former)
        }
        for subscription in subscriptions { connection?.subscribe(subscription) }
        // The numbers of a new session begin again, and must not be taken for those of the old.
        try store.apply(
            [],
            state: [
                "filters": filters.joined(separator: "\n"), "cursor": resumed.map(String.init).joined(separator: " "),
            ])
        isOpen = true
    }

    private func store(_ messages: [MQTTMessage]) {
        guard !upkeep.isSwamped else {
            return fail(because: upkeep.problem ?? "fixes come faster than the disk can file them")
        }
        var changes: [TrackStore.Change] = []
        let moment = broker.loop.moment
        for message in messages {
            if message.id > 0, case let missed = numbering.take(id: message.id), missed > 0 {
                noteLoss(of: missed, at: moment.now)
            }
            intake.read(
                message.content, hasComeAgain: message.id > 0 && numbering.count <= storedUpTo, at: moment,
                into: &changes)
        }
        storedUpTo = max(storedUpTo, numbering.count)
        // Where ids do not tell a repeat, the next connection must take every message for new.
        let confirmed = numbering.isConsecutiveSinceConfirmed ? numbering.confirmed : storedUpTo
        do {
            let cursor = "\(storedUpTo) \(confirmed) \(intake.clock.milliseconds)"
            noteRefusal(of: try store.apply(changes, state: ["cursor": cursor]), at: moment.now)
        } catch {
            return fail(because: error.description)
        }
        stored.add(changes.count { if case .fix = $0 { true } else { false } })
        if problem.take() != nil { log.info("tracks: recording again") }
        backoff.reset()
        acknowledge()
    }

    private func noteRefusal(of count: Int, at now: Seconds) {
        refused.add(count)
        guard count > 0, reminders.isDue(about: "devices", at: now) else { return }
        log.warning("tracks: as many users have a track as limits.positions allows, so no new one is recorded")
    }

    private func noteLoss(of count: Int, at now: Seconds) {
        lost.add(count)
        intake.forgetEndings()
        guard reminders.isDue(about: "losses", at: now) else { return }
        log.warning("tracks: the broker has dropped \(count) of the recorder's messages. Raise its max_queued_messages")
    }

    private func acknowledge() {
        connection?.acknowledge()
        guard confirming == nil, isOpen else { return }
        confirming = numbering.count
        connection?.confirm()
    }

    private func fail(because reason: String) {
        if problem != reason { log.error("tracks: not recording, so fixes wait on the broker: \(reason)") }
        problem = reason
        intake.forgetEvents()
        close()
        reconnecting.start(after: backoff.next())
    }
}

import MQTT
import Rooms
import Signals
import Text
import Time

/// One gateway's side of the protocol between gateways, with no socket or log. Above it is the hub, whose backend it is.
/// Below it are the connections to the broker, which tell it what happened and carry out its actions.
///
/// It only joins its parts up, and hands each call to the one whose business it is.
package final class Node {
    private static let admissionsInStep = 8

    package weak var listener: (any BackendListener)?
    package var perform: (NodeAction) -> Void = { _ in }
    package let topics: Topics
    /// Says whether the outbox has room for bulk work.
    package let backpressure = Backpressure()

    /// Called when all has been done that a message from the broker caused.
    var afterMessage: () -> Void = {}
    let steps: Steps
    let occupancy: Occupancy
    let inbound: Inbound
    private let sessionTurn: SessionTurn
    private let outbound: Outbound
    private let runs = RunTable()
    private let proofs: Proofs
    private let upkeep: Upkeep
    private let coverage: Coverage
    private let leadership: Leadership
    private let monitor: RunMonitor
    private let errors: ErrorTopic
    private var admittedInStep = 0
    private var isAdmittingLater = false

    /// `eventIDPrefix` must be one that no other process has.
    package init(settings: PresenceSettings, eventIDPrefix: String, scheduler: any Scheduler) {
        topics = Topics(root: settings.root)
        steps = Steps(on: scheduler)
        proofs = Proofs(runs: runs)
        upkeep = Upkeep(on: scheduler, backpressure: backpressure)
        errors = ErrorTopic(topics: topics, runs: runs, steps: steps)
        occupancy = Occupancy(settings, runs: runs, topics: topics, upkeep: upkeep, steps: steps)
        coverage = Coverage(Session(topics: topics, runs: runs, decisions: steps.decisions, upkeep: upkeep))
        let liveness = Liveness(runs: runs, proofs: proofs, topics: topics, decisions: steps.decisions)
        liveness.identity = settings.identity
        leadership = Leadership(runs: runs, liveness: liveness, coverage: coverage, steps: steps)
        monitor = RunMonitor(
            runs: runs, proofs: proofs, liveness: liveness, coverage: coverage, occupancy: occupancy,
            leadership: leadership, steps: steps)
        inbound = Inbound(
            settings, proofs: proofs, coverage: coverage, occupancy: occupancy, monitor: monitor,
            leadership: leadership,
            errors: errors, steps: steps)
        outbound = Outbound(
            settings, eventIDPrefix: eventIDPrefix, coverage: coverage, occupancy: occupancy, leadership: leadership,
            steps: steps)
        sessionTurn = SessionTurn(runs: runs, liveness: liveness, outbound: outbound, topics: topics, steps: steps)
        coverage.delegate = self
        occupancy.graces.lengths = { [unowned self] in listener?.grace(in: $0) ?? 0 }
        occupancy.positions.rules = { [unowned self] in listener?.locationRules(in: $0) ?? LocationRules() }
        for work in upkeep.all { work.surround = { [weak self] body in self?.steps.take(body) } }
        steps.carryOut = { [unowned self] in carryOut($0) }
        steps.onIdle = { [unowned self] in advance() }
        steps.onEnd = { [unowned self] in endStep() }
    }

    package var run: RunID? { runs.own }
    package var standing: Standing { leadership.standing }
    package var isRosterComplete: Bool { coverage.rounds.isComplete }
    package var hearsEverything: Bool { coverage.watches.hearsEverything }
    package var watchCount: Int { coverage.watches.count }
    package var evictedEventIDs: Int { inbound.recentEvents.evicted }
    /// Oldest first.
    package var onlineRuns: [RunID] { runs.online }
    package var leader: RunID? { runs.leader }
    package var identity: RootIdentity { settings.identity }
    /// A gateway without Pusher may lead others that have it.
    package var servedAppID: String? { identity.appID ?? runs.peersAppID }
    var settings: PresenceSettings { inbound.settings }

    /// When the user's position was taken, by the loop's clock. One with no date counts from when it was last heard.
    package func instant(ofPosition key: RoomUser) -> Seconds? {
        occupancy.positions.table[key].flatMap { $0.isShown ? $0.datedAt : nil }
    }

    /// The root stays as it is.
    package func apply(_ settings: PresenceSettings) {
        steps.take {
            inbound.settings = settings
            outbound.settings = settings
            monitor.liveness.identity = settings.identity
            occupancy.apply(settings)
        }
    }

    /// Call it every `Timing.tick`.
    package func tick() {
        steps.take {
            inbound.tick()
            occupancy.admissions.timePassed(to: steps.now)
            guard !leadership.hasWithdrawn else { return }
            sessionTurn.tick()
            coverage.tick()
            guard runs.own != nil, monitor.tick() else { return }
            occupancy.tick()
            leadership.review()
            if standing == .leading, steps.now >= runs.startedAt + Timing.warmUp { occupancy.sweep(where: isDead) }
        }
    }

    /// A run that we never heard of is dead only if we have heard everything.
    private func isDead(_ run: RunID) -> Bool { runs.hasEnded(run) || coverage.rounds.isSettled && !runs.isOnline(run) }

    private func carryOut(_ decision: Decisions.Decision) {
        switch decision {
        case .act(let action): perform(action)
        case .announce(let event): listener?.hear(event)
        }
    }

    /// Takes the steps that only wait for the rest to be done. False if there was none.
    private func advance() -> Bool {
        if !leadership.hasWithdrawn { coverage.advance() }
        guard steps.decisions.isEmpty else { return true }
        guard admittedInStep < Self.admissionsInStep else { return false }
        // Another gateway's claim is not enough: the user may close that socket as soon as this one is admitted.
        let next = occupancy.admissions.next {
            runs.own == nil || leadership.isReady && occupancy.claims.hasHeardWhatIsHeld(about: $0)
        }
        guard case .member(let place, let user) = next else { return false }
        admittedInStep += 1
        listener?.hear(.claimed(user, place))
        return true
    }

    private func endStep() {
        inbound.isRereading = false
        admittedInStep = 0
        guard occupancy.admissions.hasDue, !isAdmittingLater else { return }
        // Every step admits some of the waiting sockets, so scheduling an empty step is enough to admit more.
        isAdmittingLater = true
        upkeep.local.later { [self] in isAdmittingLater = false }
    }
}

// MARK: - Stopping

extension Node {
    package func prepareToStop() {
        steps.take {
            leadership.prepareToStop()
            leadership.review()
        }
    }

    /// Takes back all that this run has on the broker, and does nothing more afterwards.
    package func withdrawEverything() {
        steps.take {
            // We will not hear our own apps leave, and the next leader will not have heard it as a leader.
            occupancy.claims.announceOwnLeaving { occupancy.graces.length(in: $0) > 0 }
            occupancy.claims.copies.restateAll()
            occupancy.positions.copies.restateAll()
            for work in upkeep.all { work.cancelAll() }
            leadership.withdraw()
        }
        // A step later, so that the next leader has what the tasks wrote in stopping before it hears that it leads.
        steps.take(outbound.withdrawEverything)
    }
}

// MARK: - What a kept session asks of it

extension Node {
    var guarantees: BrokerGuarantees { coverage.session.guarantees }
    package var hasSuccessor: Bool { runs.hasSuccessor }
    var writeCount: Int { outbound.writeCount }
    /// False once the others must have given this run up.
    package var isAlive: Bool { runs.own != nil && monitor.liveness.isAlive(at: upkeep.now) }

    var mayUseSessions: Bool { sessionTurn.hasCome }

    func claimSessions() { steps.takeLater(sessionTurn.claim) }

    /// A run that has withdrawn deletes its heartbeat instead.
    func giveUpSessions() { if !leadership.hasWithdrawn { steps.takeLater(sessionTurn.giveUp) } }

    func publishForTask(_ message: Publication) { steps.takeLater { outbound.write(message, in: nil) } }

    func endRun(because reason: String) { steps.take { steps.decisions.act(.restart(reason: reason)) } }
}

// MARK: - What the connections tell it

extension Node {
    /// What must be done to every publication last of all.
    package func sealed(_ publication: Publication) -> Publication { proofs.sealed(publication) }

    /// The broker's limit on a packet, if it has named one.
    package var largestPacket: Int? {
        get { outbound.largestPacket }
        set { outbound.largestPacket = newValue }
    }

    package func runStarted(_ run: RunID, on guarantees: BrokerGuarantees, nodes: Int) {
        steps.take {
            coverage.session.guarantees = guarantees
            // A broker that numbers packets as Mosquitto does is one process. Its other addresses are fallbacks and not
            // nodes of a cluster, so loads do not ask them.
            coverage.session.nodeCount = guarantees.numbersPackets ? 1 : nodes
            monitor.runStarted(run)
        }
    }

    package func runStopped() {
        outbound.runStopped()
        sessionTurn.runStopped()
        steps.take(monitor.runStopped)
    }

    /// A new listening connection, which has no subscription yet. Comes after `runStarted`.
    package func listenerOpened() { steps.take(monitor.startedListening) }

    package func listenerClosed() { steps.take(monitor.stoppedListening) }

    package func subscribed(to filter: String, isGranted: Bool) {
        steps.take { coverage.subscribed(to: filter, isGranted: isGranted) }
    }

    package func readerClosed(_ reader: Reader) { steps.take { coverage.readerClosed(reader) } }

    package func willOpened(for subject: Subject) {
        steps.take { occupancy.ownClaims.willOpened(for: subject, at: steps.now) }
    }

    package func willClosed(for subject: Subject) {
        steps.take { occupancy.ownClaims.willClosed(for: subject, at: steps.now) }
    }

    package func acknowledged(_ receipt: Receipt) {
        steps.take {
            switch receipt {
            case .heartbeat(let sentAt): monitor.liveness.acknowledged(sentAt: sentAt)
            case .withdrawal(let subject): occupancy.ownClaims.withdrawalAcknowledged(subject)
            case .write(let number): outbound.answered(write: number)
            case .claim: break
            }
        }
    }

    /// Sending it again would change nothing.
    package func refusedForGood(_ receipt: Receipt, because reason: Refusal) {
        guard case .claim(.member(let place, let user)) = receipt else { return }
        steps.take { steps.decisions.announce(.claimRefused(user, place, reason)) }
    }

    /// Every message on the listening connection, whoever subscribed to it, since a gap in their ids may show a loss.
    package func received(_ message: MQTTMessage) {
        guard !leadership.hasWithdrawn else { return }
        steps.take {
            if message.id > 0 { monitor.noteArrival(of: message.id) }
            coverage.receivedLive(message)
        }
        afterMessage()
    }

    package func received(_ message: MQTTMessage, on reader: Reader) {
        if !leadership.hasWithdrawn { steps.take { coverage.received(message, on: reader) } }
        afterMessage()
    }
}

// MARK: - What the hub asks of it

extension Node: Backend {
    package var isSettled: Bool { coverage.rounds.isSettled }

    package func confirm(_ inquiry: Inquiry, then work: @escaping () -> Void) {
        coverage.confirm(topics.filters(for: inquiry), then: work)
    }

    package func watch(_ scope: Scope) { steps.takeLater { coverage.hold(scope) } }

    package func unwatch(_ scope: Scope) { steps.takeLater { coverage.release(scope) } }

    package func hears(_ scope: Scope) -> Bool { coverage.watches.hears(scope) }

    package func survey(_ room: RoomName, for user: UserID?, then work: @escaping ([Publication]) -> Void) {
        steps.takeLater { coverage.survey(room, for: user, then: work) }
    }

    package func forget(_ key: RoomUser) { steps.takeLater { occupancy.forget(key) } }

    package func empty(_ room: RoomName, members: [UserID]) {
        steps.takeLater { occupancy.empty(room, members: members) }
    }

    package func ask(_ question: Publication) { steps.takeLater { outbound.ask(question) } }

    package func answer(_ question: Publication, with payload: Bytes) {
        steps.takeLater { outbound.answer(question, with: payload) }
    }

    package func publish(_ message: Outgoing, in place: Place?, _ delivery: Delivery) throws(Refusal) {
        try steps.takeLater { () throws(Refusal) in try outbound.publish(message, in: place, delivery) }
    }

    package func retain(_ message: Publication, in place: Place?, then done: (() -> Void)?) {
        steps.takeLater { outbound.retain(message, in: place, then: done) }
    }

    package func relay(_ message: Relayed, in room: RoomName, from origin: TaskFeed.Origin?) {
        steps.takeLater { outbound.relay(message, in: room, from: origin) }
    }

    package func claims(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)> {
        occupancy.claims.all(ofInput: name)
    }

    package func lastPosition(of key: RoomUser) -> KnownPosition? { occupancy.positions.last(of: key) }

    package func claim(_ member: SharedSignal, in place: Place) throws(Refusal) {
        try steps.takeLater { () throws(Refusal) in try outbound.claim(member, in: place) }
    }

    package func release(_ user: UserID, in place: Place, _ departure: Departure) {
        steps.takeLater { outbound.release(user, in: place, departure) }
    }

    package func abandonPosition(of key: RoomUser) {
        steps.takeLater { occupancy.positions.senderLeft(key, at: steps.now) }
    }

    package func setSubscriberCount(_ count: Int, at address: DoorAddress) {
        steps.takeLater { outbound.setSubscriberCount(count, at: address) }
    }

    package func subscribersElsewhere(at address: DoorAddress) -> Int {
        occupancy.claims.subscribers.elsewhere(at: address)
    }

    package func replayRecords(of door: DoorID, in folder: String) {
        steps.takeLater { coverage.replay(topics.records(of: door, in: folder)) }
    }

    package func report(_ refusal: Refusal, at address: DoorAddress, path: [String], isFromApp: Bool) {
        let topic = topics.door(address, path)
        steps.takeLater {
            if isFromApp {
                errors.report(refusal, on: topic, isHeardByAll: false)
            } else {
                inbound.refuse(topic, refusal)
            }
        }
    }

    package func report(_ refusal: Refusal, on topic: String) {
        steps.takeLater { inbound.refuse(topics.topic(below: topic), refusal) }
    }

    package func report(_ refusal: Refusal, onForeign topic: String) {
        steps.takeLater { inbound.refuse(topic, refusal) }
    }

    package func warn(_ reason: Refusal, about topic: String) {
        steps.takeLater { errors.warn(reason, about: topics.topic(below: topic)) }
    }

    package func reportLostState() { steps.takeLater { steps.decisions.act(.notice(.stateLost)) } }
}

// MARK: - What it does as its coverage changes

extension Node: CoverageDelegate {
    var scopesLookedAfter: [Scope] { occupancy.positions.table.rooms.map { .place(.room($0)) }.filter(isLookingAfter) }

    func hear(_ message: Publication, isReplay: Bool) { inbound.hear(message, isReplay: isReplay) }

    func isManaged(_ room: RoomName) -> Bool { listener?.rules.isManaged(room) == true }

    func isLookingAfter(_ scope: Scope) -> Bool {
        guard case .place(.room(let room)) = scope else { return false }
        return occupancy.positions.isLookingAfterAny(in: room)
    }

    func forget(_ scopes: [Scope]) { occupancy.forget(scopes, unheardBy: coverage) }

    func gatewaysLoaded() { leadership.review() }

    func loadEnded() { if !coverage.isLoading { occupancy.positions.loadFinished() } }

    func roundStarted() {
        runs.passStarted()
        occupancy.passStarted()
        steps.decisions.announce(.load(.started))
    }

    func roundEnded(wasRepairing: Bool) {
        let isWhole = coverage.rounds.isComplete
        let isProved = isWhole && coverage.session.method.provesAbsence
        steps.decisions.announce(.load(.ended(isWhole: isWhole, isProved: isProved)))
        occupancy.positions.sweep(where: runs.wasOwn)
        if wasRepairing, standing == .leading { steps.decisions.act(.assertStatus) }
        occupancy.admissions.reviewAll()
        leadership.review()
    }

    func roundSettled(_ absence: Absence) {
        if absence.onlyOfRuns == nil {
            monitor.follow(monitor.liveness.removeAbsent(at: steps.now))
            steps.decisions.announce(.load(.settled(hadGap: absence.includesUnretained)))
        }
        let watches = coverage.watches
        occupancy.claims.remove(absence) { $0.scopes.contains(where: watches.knows) }
        occupancy.positions.remove(absence)
    }

    func listenerIsSpent() { monitor.renewListener() }
}

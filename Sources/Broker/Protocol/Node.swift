import MQTT
import Rooms
import Signals
import Time

/// One gateway's side of the presence protocol, with no socket or log. Above it is the hub, whose backend it is. Below
/// it are the connections to the broker, which tell it what happened and carry out its actions.
package final class Node {
    /// Its own subscriptions have no higher id.
    package static let lastSubscriptionID = Filters.Breadth.scopes.rawValue

    private static let admissionsInStep = 8

    package weak var listener: (any BackendListener)?
    package var perform: (NodeAction) -> Void = { _ in }
    package let topics: Topics
    package private(set) var standing = Standing.unready
    /// Says whether the outbox has room for bulk work.
    package let backpressure = Backpressure()
    /// The broker's limit on a packet, if it has named one.
    package var largestPacket: Int?

    private(set) var settings: PresenceSettings
    let decisions = Decisions()
    let runs = RunTable()
    let proofs: Proofs
    let upkeep: Upkeep
    let quotas: Quotas
    let liveness: Liveness
    let ownClaims: OwnClaims
    let graces: Graces
    let rosters: Rosters
    let claims: Claims
    let positions: Positions
    let coverage: Coverage
    var admissions = Admissions()
    var recentEvents: RecentEvents
    var eventIDs: EventIDs
    var errorBudget = RateLimit(perSecond: 10)
    /// A device with a wrong clock has it in every report.
    var clockComplaints = Reminders()
    /// The clocks, as read at the start of the present step.
    private(set) var moment: Moment
    /// When a QoS 1 message last came; nil while there is no listening connection.
    var lastHeard: Seconds?
    var isHoldingEverything = false
    /// It has been told to stop.
    var isLeaving = false
    /// When it found that it is to take over from a leader that is stopping.
    var heirSince: Seconds?
    /// Set for the rest of a step by a replayed message of a scope that was believed to be current.
    var isRereading = false
    private(set) var hasWithdrawn = false

    private let scheduler: any Scheduler
    private var isScheduled = false
    private var isCarryingOut = false
    private var isAdmittingLater = false

    /// `eventIDPrefix` must be one that no other process has.
    package init(settings: PresenceSettings, eventIDPrefix: String, scheduler: any Scheduler) {
        self.settings = settings
        self.scheduler = scheduler
        moment = scheduler.moment
        topics = Topics(root: settings.root)
        quotas = Quotas(settings.limits)
        proofs = Proofs(runs: runs)
        upkeep = Upkeep(on: scheduler, backpressure: backpressure)
        liveness = Liveness(runs: runs, proofs: proofs, topics: topics, decisions: decisions)
        ownClaims = OwnClaims(willLimit: settings.wills, topics: topics, decisions: decisions, upkeep: upkeep)
        graces = Graces(runs: runs, quotas: quotas, topics: topics, decisions: decisions, upkeep: upkeep)
        rosters = Rosters(graces: graces, quotas: quotas, decisions: decisions)
        claims = Claims(
            runs: runs, own: ownClaims, rosters: rosters, quotas: quotas, topics: topics, decisions: decisions,
            upkeep: upkeep)
        positions = Positions(
            runs: runs, rosters: rosters, quotas: quotas, topics: topics, decisions: decisions, upkeep: upkeep)
        coverage = Coverage(Session(topics: topics, runs: runs, decisions: decisions, upkeep: upkeep))
        recentEvents = RecentEvents(capacity: settings.limits.eventIDs)
        eventIDs = EventIDs(prefix: eventIDPrefix)
        for slicedWork in upkeep.all { slicedWork.surround = { [weak self] work in self?.step(work) } }
        coverage.delegate = self
        graces.lengths = settings.graces
        liveness.appKeys = settings.appKeys
        positions.setDefaultTTL(settings.locationTTL)
        rosters.onChange = { [unowned self] key, change in positions.rosterChanged(change, for: key, at: moment.now) }
    }

    package var run: RunID? { runs.own }
    package var isRosterComplete: Bool { coverage.rounds.isComplete }
    package var hearsEverything: Bool { coverage.watches.hearsEverything }
    package var watchCount: Int { coverage.watches.count }
    package var evictedEventIDs: Int { recentEvents.evicted }
    /// Oldest first.
    package var onlineRuns: [RunID] { runs.online }
    package var leader: RunID? { runs.leader }

    var isReady: Bool { runs.own != nil && coverage.rounds.hasLoaded && !hasWithdrawn }

    /// What must be done to every publication last of all.
    package func sealed(_ publication: Publication) -> Publication { proofs.sealed(publication) }

    /// The root stays as it is.
    package func apply(_ settings: PresenceSettings) {
        step {
            self.settings = settings
            quotas.limits = settings.limits
            ownClaims.willLimit = settings.wills
            graces.lengths = settings.graces
            liveness.appKeys = settings.appKeys
            recentEvents.capacity = settings.limits.eventIDs
            positions.setDefaultTTL(settings.locationTTL)
        }
    }

    /// Call it every `Timing.tick`.
    package func tick() {
        step {
            let now = moment.now
            recentEvents.forget(at: now)
            admissions.timePassed(to: now)
            if !hasWithdrawn { coverage.tick() }
            guard runs.own != nil, !hasWithdrawn else { return }
            guard liveness.isAlive(at: now) else {
                decisions.act(.restart(reason: "no heartbeat was acknowledged for 15 s"))
                return
            }
            follow(liveness.tick(isListening: lastHeard != nil, hasLoaded: coverage.rounds.hasLoaded, at: moment))
            ownClaims.tick(hearing: coverage.hears)
            guard isStillHearing() else { return }
            // Where losses cannot be seen, a run may only seem silent, and its retained heartbeat would show that.
            if !coverage.session.guarantees.numbersPackets, runs.hasSilence(at: now + Timing.heartbeat) {
                coverage.replay(topics.heartbeats)
            }
            claims.tick()
            upkeep.local.drain { [self] in graces.popOver().map(endGrace) != nil }
            positions.tick()
            reviewStanding()
            sweep()
        }
    }

    /// Takes back all that this run has on the broker, and does nothing more afterwards.
    package func withdrawEverything() {
        step {
            // We will not hear our own apps leave, and the next leader will not have heard it as a leader.
            claims.announceOwnLeaving { graces.length(in: $0) > 0 }
            isLeaving = true
            hasWithdrawn = true
            for slicedWork in upkeep.all { slicedWork.cancelAll() }
            reviewStanding()
            positions.withdrawAll { graces.length(in: $0.room) > 0 && rosters.isMember($0) }
            for subject in Array(ownClaims.walkSubjects()) { release(subject, .lost) }
            if let run = runs.own { decisions.act(.publish(.deletion(of: topics.heartbeat(run)).by(run), in: nil)) }
        }
    }

    /// Carries out what `body` decides before it returns, unless it is itself called from an action or an event.
    func step(_ body: () -> Void) {
        moment = scheduler.moment
        body()
        guard !isCarryingOut else { return }
        isCarryingOut = true
        defer { (isCarryingOut, isRereading) = (false, false) }
        var admitted = 0
        repeat {
            repeat {
                decisions.drain(carryOut)
                if !hasWithdrawn { coverage.advance() }
            } while !decisions.isEmpty
            admitted += 1
        } while admitted <= Self.admissionsInStep && admitNext()
        if admissions.hasDue && !isAdmittingLater { admitLater() }
    }

    /// For a call from the hub, which must not be called back before it returns.
    func stepLater<Failure>(_ body: () throws(Failure) -> Void) throws(Failure) {
        moment = scheduler.moment
        if !isScheduled && !isCarryingOut {
            isScheduled = true
            scheduler.atEndOfTurn { [self] in
                isScheduled = false
                step {}
            }
        }
        try body()
    }

    func reviewStanding() {
        if !hasWithdrawn { liveness.setReadiness(isReady, at: moment) }
        reviewBreadth()
        reviewHandover()
        let fresh: Standing =
            if hasWithdrawn {
                .stopping
            } else if !isReady {
                .unready
            } else if runs.mayLead(at: moment.now), coverage.watches.knowsEverything {
                .leading
            } else {
                runs.leader == runs.own ? .undecided : .following
            }
        guard fresh != standing else { return }
        let isTakingOver = fresh == .leading && runs.role == .standingBy && runs.hasResignedPeer
        if standing == .leading, runs.hasResigned {
            decisions.act(.handOverStatus)
            decisions.announce(.handover)
        } else if fresh == .leading || standing == .leading {
            decisions.act(.holdStatus(fresh == .leading ? runs.own : nil))
            if isTakingOver { decisions.announce(.handover) }
        }
        standing = fresh
        runs.isLeading = fresh == .leading
        decisions.announce(.standing(fresh))
        if runs.isLeading, !graces.isEmpty { graces.recordAll() }
    }

    private func carryOut(_ decision: Decisions.Decision) {
        switch decision {
        case .act(let action): perform(action)
        case .announce(let event): listener?.hear(event)
        }
    }

    /// Another gateway's claim is not enough: the user may close that socket as soon as this one is admitted.
    private func admitNext() -> Bool {
        let next = admissions.next { runs.own == nil || isReady && claims.hasHeardWhatIsHeld(about: $0) }
        guard case .member(let place, let user) = next else { return false }
        listener?.hear(.claimed(user, place))
        return true
    }

    /// Every step admits some, so this one needs only to be taken.
    private func admitLater() {
        isAdmittingLater = true
        upkeep.local.later { [self] in isAdmittingLater = false }
    }

    /// The user may be back here, with a claim that is not heard yet.
    private func endGrace(of key: RoomUser) {
        rosters.endGrace(of: key, attachedHere: ownClaims.contains(.member(.room(key.room), key.user)))
    }

    private func isStillHearing() -> Bool {
        guard let lastHeard else { return false }
        guard moment.now >= lastHeard + Timing.silence else { return true }
        // Not even our own heartbeats are coming.
        decisions.act(.notice(.heardNothing))
        listenerIsSpent()
        return false
    }

    private func sweep() {
        guard standing == .leading, moment.now >= runs.startedAt + Timing.warmUp else { return }
        guard upkeep.sweeps.isEmpty else { return }
        claims.sweep(where: isDead)
        positions.sweep(where: isDead)
    }

    /// A run that we never heard of is dead only if we have heard everything.
    private func isDead(_ run: RunID) -> Bool { runs.hasEnded(run) || coverage.rounds.isSettled && !runs.isOnline(run) }
}

import Rooms
import Signals
import Time

/// One gateway's side of the presence protocol, with no socket or log. Above it is the hub, whose backend it is. Below
/// it are the connections to the broker, which tell it what happened and carry out its actions.
package final class Node {
    /// The ids of its two kinds of subscription. A replay's also repeats live messages for a moment.
    package static let (live, replay) = (1, 2)

    package weak var listener: (any BackendListener)?
    package var perform: (NodeAction) -> Void = { _ in }
    package let topics: Topics
    package private(set) var standing = Standing.unready

    private(set) var settings: PresenceSettings
    let decisions = Decisions()
    let runs = RunTable()
    let quotas: Quotas
    let liveness: Liveness
    let ownClaims: OwnClaims
    let rosters: Rosters
    let claims: ClaimLedger
    let positions: PositionLedger
    var admissions = Admissions()
    var loader: Loader
    var recentEvents: RecentEvents
    var eventIDs: EventIDs
    var errorBudget = RateLimit(perSecond: 10)
    /// The clocks, as read at the start of the present step.
    private(set) var moment: Moment
    /// When a QoS 1 message last came; nil while there is no listening connection.
    var lastHeard: Seconds?
    var sequence = PacketSequence()
    private(set) var hasWithdrawn = false

    private let scheduler: any Scheduler
    private var isScheduled = false
    private var isCarryingOut = false

    /// `eventIDPrefix` must be one that no other process has.
    package init(settings: PresenceSettings, eventIDPrefix: String, scheduler: any Scheduler) {
        self.settings = settings
        self.scheduler = scheduler
        moment = scheduler.moment
        topics = Topics(root: settings.root)
        quotas = Quotas(settings.limits)
        liveness = Liveness(runs: runs, topics: topics, decisions: decisions)
        ownClaims = OwnClaims(willLimit: settings.wills, topics: topics, decisions: decisions)
        rosters = Rosters(quotas: quotas, decisions: decisions)
        claims = ClaimLedger(
            runs: runs, own: ownClaims, rosters: rosters, quotas: quotas, topics: topics, decisions: decisions)
        positions = PositionLedger(runs: runs, rosters: rosters, quotas: quotas, topics: topics, decisions: decisions)
        loader = Loader(stageCount: topics.retainedState.count)
        recentEvents = RecentEvents(capacity: settings.limits.eventIDs)
        eventIDs = EventIDs(prefix: eventIDPrefix)
        positions.setDefaultTTL(settings.locationTTL, at: moment.now)
        rosters.onChange = { [unowned self] key, change in positions.rosterChanged(change, for: key, at: moment.now) }
    }

    package var run: RunID? { runs.own }
    package var isRosterComplete: Bool { loader.isComplete }
    package var evictedEventIDs: Int { recentEvents.evicted }
    /// Oldest first.
    package var onlineRuns: [RunID] { runs.online }
    package var leader: RunID? { runs.leader }

    var isReady: Bool { runs.own != nil && loader.hasLoaded && !hasWithdrawn }

    /// The root stays as it is.
    package func apply(_ settings: PresenceSettings) {
        step {
            self.settings = settings
            quotas.limits = settings.limits
            ownClaims.willLimit = settings.wills
            recentEvents.capacity = settings.limits.eventIDs
            positions.setDefaultTTL(settings.locationTTL, at: moment.now)
        }
    }

    /// Call it every `Timing.tick`.
    package func tick() {
        step {
            let now = moment.now
            recentEvents.forget(at: now)
            admissions.timePassed(to: now)
            guard runs.own != nil, !hasWithdrawn else { return }
            guard liveness.isAlive(at: now) else {
                return decisions.act(.restart(reason: "no heartbeat was acknowledged for 15 s"))
            }
            follow(liveness.tick(isListening: lastHeard != nil, at: moment))
            ownClaims.tick(at: now)
            guard isStillHearing() else { return }
            follow(loader.tick(at: now))
            claims.tick(at: now)
            positions.tick(at: now)
            reviewStanding()
            sweep()
        }
    }

    /// Takes back all that this run has on the broker, and does nothing more afterwards.
    package func withdrawEverything() {
        step {
            // We will not hear our own apps leave, and the next leader will not have heard it as a leader.
            claims.announceOwnLeaving()
            hasWithdrawn = true
            reviewStanding()
            positions.withdrawAll()
            for subject in ownClaims.subjects { ownClaims.release(subject) }
            if let run = runs.own { decisions.act(.publish(.deletion(of: topics.heartbeat(run)).by(run))) }
        }
    }

    /// Carries out what `body` decides before it returns, unless it is itself called from an action or an event.
    func step(_ body: () -> Void) {
        moment = scheduler.moment
        body()
        guard !isCarryingOut else { return }
        isCarryingOut = true
        defer { isCarryingOut = false }
        repeat { decisions.drain(carryOut) } while admitNext()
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
        let fresh: Standing =
            if hasWithdrawn {
                .stopping
            } else if !isReady {
                .unready
            } else if runs.mayLead(at: moment.now) {
                .leading
            } else {
                runs.leader == runs.own ? .undecided : .following
            }
        guard fresh != standing else { return }
        if fresh == .leading || standing == .leading { decisions.act(.holdStatus(fresh == .leading ? runs.own : nil)) }
        standing = fresh
        decisions.announce(.standing(fresh))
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

    private func isStillHearing() -> Bool {
        guard let lastHeard else { return false }
        guard moment.now >= lastHeard + Timing.silence else { return true }
        // Not even our own heartbeats are coming.
        decisions.act(.notice(.heardNothing))
        stoppedListening()
        decisions.act(.renewListener)
        return false
    }

    private func sweep() {
        guard standing == .leading, moment.now >= runs.startedAt + Timing.warmUp else { return }
        // A run that we never heard of is dead only if we have heard everything.
        func isDead(_ run: RunID) -> Bool { runs.hasEnded(run) || loader.isSettled && !runs.isOnline(run) }
        claims.sweep(at: moment.now, where: isDead)
        positions.sweep(at: moment.now, where: isDead)
    }
}

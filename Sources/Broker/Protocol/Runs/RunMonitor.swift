import Time

/// Watches over this gateway's run and its listening connection, and tells the rest what the runs' lives and deaths mean.
final class RunMonitor {
    let liveness: Liveness
    private let runs: RunTable
    private let proofs: Proofs
    private let coverage: Coverage
    private let occupancy: Occupancy
    private let leadership: Leadership
    private let steps: Steps
    /// When a QoS 1 message last came; nil while there is no listening connection.
    private var lastHeard: Seconds?

    init(
        runs: RunTable, proofs: Proofs, liveness: Liveness, coverage: Coverage, occupancy: Occupancy,
        leadership: Leadership, steps: Steps
    ) {
        self.runs = runs
        self.proofs = proofs
        self.liveness = liveness
        self.coverage = coverage
        self.occupancy = occupancy
        self.leadership = leadership
        self.steps = steps
    }

    func runStarted(_ run: RunID) {
        runs.start(run, at: steps.now)
        proofs.runStarted(run)
        liveness.runStarted(at: steps.moment)
        occupancy.ownClaims.runStarted(run)
        occupancy.positions.mayBeOutOfStep = false
    }

    func runStopped() {
        stoppedListening()
        occupancy.ownClaims.runStopped()
        follow(liveness.runStopped(at: steps.now))
    }

    func startedListening() {
        lastHeard = steps.now
        runs.startedListening(at: steps.now)
        occupancy.claims.startedListening()
        coverage.listenerOpened()
    }

    func stoppedListening() {
        lastHeard = nil
        liveness.stoppedListening()
        // The next load shows which of them reached the broker, and the causes of the rest are delivered again.
        occupancy.positions.relayed = RelayedFixes()
        occupancy.positions.mayBeOutOfStep = true
        coverage.stoppedListening()
        leadership.review()
    }

    func renewListener() {
        stoppedListening()
        steps.decisions.act(.renewListener)
    }

    func noteArrival(of id: Int) {
        lastHeard = steps.now
        let missed = coverage.noteArrival(of: id)
        guard missed > 0 else { return }
        steps.decisions.act(.notice(.dropped(count: missed)))
        runs.forgiveSilence(at: steps.now)
        occupancy.positions.mayBeOutOfStep = true
    }

    /// False if the run is over, or is not hearing the broker.
    func tick() -> Bool {
        guard liveness.isAlive(at: steps.now) else {
            steps.decisions.act(.restart(reason: "no heartbeat was acknowledged for 15 s"))
            return false
        }
        follow(liveness.tick(isListening: lastHeard != nil, hasLoaded: coverage.rounds.hasLoaded, at: steps.moment))
        occupancy.ownClaims.tick(hearing: coverage.hears)
        guard let lastHeard else { return false }
        guard steps.now < lastHeard + Timing.silence else {
            // Not even our own heartbeats are coming.
            steps.decisions.act(.notice(.heardNothing))
            renewListener()
            return false
        }
        // Where losses cannot be seen, a run may only seem silent, and its retained heartbeat would show that.
        if !coverage.session.guarantees.numbersPackets, runs.hasSilence(at: steps.now + Timing.heartbeat) {
            coverage.replay(coverage.session.topics.heartbeats)
        }
        return true
    }

    func follow(_ changes: [Liveness.Change]) {
        for change in changes {
            switch change {
            case .appeared(let run):
                occupancy.claims.recount(run)
                coverage.appeared(run)
            case .ended(let run): occupancy.claims.recount(run)
            case .missedOwnBeat:
                // Where packet ids show losses, they have shown this one.
                guard !coverage.session.guarantees.numbersPackets else { break }
                coverage.suspectLoss()
                occupancy.positions.mayBeOutOfStep = true
            }
        }
    }
}

import Rooms
import Time

/// Where this gateway stands among the others, and how the lead passes.
///
/// A leader that is stopping hands over before it goes, so that no message falls between two leaders or to both. Its
/// heartbeat says `leaving`. The next in line subscribes to what a leader needs, and says `standing-by`. The leader then
/// says `resigned`, and both change at that heartbeat.
final class Leadership {
    enum Phase {
        case serving
        /// It has been told to stop.
        case leaving
        /// It has taken back all that it had on the broker, and does nothing more.
        case withdrawn
    }

    var phase = Phase.serving
    private(set) var standing = Standing.unready
    private let runs: RunTable
    private let liveness: Liveness
    private let coverage: Coverage
    private let steps: Steps
    private var isHoldingEverything = false
    /// When it found that it is to take over from a leader that is stopping.
    private var heirSince: Seconds?

    init(runs: RunTable, liveness: Liveness, coverage: Coverage, steps: Steps) {
        self.runs = runs
        self.liveness = liveness
        self.coverage = coverage
        self.steps = steps
    }

    var hasWithdrawn: Bool { phase == .withdrawn }
    var isReady: Bool { runs.own != nil && coverage.rounds.hasLoaded && !hasWithdrawn }
    /// True while it still leads, and there is a gateway that could take over.
    var isAwaitingSuccessor: Bool { phase != .serving && standing == .leading && runs.hasStayingPeer }

    func review() {
        if !hasWithdrawn {
            liveness.setReadiness(isReady, at: steps.moment)
            reviewBreadth()
            reviewHandover()
        }
        let fresh = currentStanding
        guard fresh != standing else { return }
        let decisions = steps.decisions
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
    }

    private var currentStanding: Standing {
        guard !hasWithdrawn else { return .stopping }
        guard isReady else { return .unready }
        if runs.mayLead(at: steps.now), coverage.watches.knowsEverything { return .leading }
        return runs.leader == runs.own ? .undecided : .following
    }

    /// The leader hears everything, and so does the next in line, so that it can take over with no gap.
    private func reviewBreadth() {
        guard coverage.knowsGateways else { return }
        let isInLine = runs.olderCount < 2 || runs.mayLead(at: steps.now)
        guard isInLine != isHoldingEverything else { return }
        isHoldingEverything = isInLine
        if isInLine { coverage.hold(.everything) } else { coverage.release(.everything) }
    }

    private func reviewHandover() {
        guard runs.own != nil else { return }
        let isHeir = phase == .serving && isReady && runs.isHeir && coverage.watches.knowsEverything
        if !isHeir {
            heirSince = nil
        } else if heirSince == nil {
            heirSince = steps.now
            steps.decisions.announce(.handoverExpected)
        }
        let role = currentRole
        guard role != runs.role else { return }
        runs.role = role
        runs.hasResigned = false
        liveness.beat(at: steps.moment)
    }

    private var currentRole: HandoverRole? {
        guard phase == .serving else {
            let isRelieved = runs.role == .resigned && runs.hasPeerThatCouldLead || runs.hasStandby
            return isRelieved ? .resigned : .leaving
        }
        // Its subscriptions go by another connection, and must be there first.
        guard let heirSince, steps.now >= heirSince + Timing.tick else { return nil }
        return .standingBy
    }
}

import Rooms
import Time

/// Where this gateway stands among the others. The oldest run that is ready leads until it ends, however that comes about.
final class Leadership {
    enum Phase {
        case serving
        /// It has been told to stop.
        case leaving
        /// It has taken back all that it had on the broker, and does nothing more.
        case withdrawn
    }

    private(set) var phase = Phase.serving
    private(set) var standing = Standing.unready
    private let runs: RunTable
    private let liveness: Liveness
    private let coverage: Coverage
    private let steps: Steps
    private var isHoldingEverything = false

    init(runs: RunTable, liveness: Liveness, coverage: Coverage, steps: Steps) {
        self.runs = runs
        self.liveness = liveness
        self.coverage = coverage
        self.steps = steps
    }

    var hasWithdrawn: Bool { phase == .withdrawn }
    var isReady: Bool { runs.own != nil && coverage.rounds.hasLoaded && !hasWithdrawn }

    /// The others are told, so that one more of them begins to hear everything.
    func prepareToStop() {
        guard phase == .serving else { return }
        phase = .leaving
        runs.isStopping = true
        liveness.beat(at: steps.moment)
    }

    func withdraw() {
        phase = .withdrawn
        review()
    }

    func review() {
        if !hasWithdrawn {
            liveness.setReadiness(isReady, at: steps.moment)
            reviewBreadth()
        }
        let fresh = currentStanding
        guard fresh != standing else { return }
        if fresh == .leading {
            steps.decisions.act(.holdStatus(runs.own))
        } else if standing == .leading {
            steps.decisions.act(hasWithdrawn && runs.hasSuccessor ? .handOverStatus : .holdStatus(nil))
        }
        standing = fresh
        runs.isLeading = fresh == .leading
        steps.decisions.announce(.standing(fresh))
    }

    private var currentStanding: Standing {
        guard !hasWithdrawn else { return .stopping }
        guard isReady else { return .unready }
        if runs.mayLead(at: steps.now), coverage.watches.knowsEverything { return .leading }
        return runs.leader == runs.own ? .undecided : .following
    }

    /// The leader hears everything, and so does the next in line, so that it can take over with nothing to load.
    private func reviewBreadth() {
        guard coverage.knowsGateways else { return }
        let isInLine = runs.olderCount < 2 || runs.mayLead(at: steps.now)
        guard isInLine != isHoldingEverything else { return }
        isHoldingEverything = isInLine
        if isInLine { coverage.hold(.everything) } else { coverage.release(.everything) }
    }
}

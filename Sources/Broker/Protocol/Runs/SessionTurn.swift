import MQTT
import Time

/// Keeps two living runs from using the kept sessions at once, as when an older one becomes ready and takes the lead back.
///
/// A run's heartbeat says `session` from when it takes the lead until all that it wrote as the leader is on the broker.
/// So once nobody else's says so, the tables are as the last leader left them.
final class SessionTurn {
    /// A run that has not finished by then ends, which drops the rest.
    private static let longestFinishing: Seconds = 3

    private let runs: RunTable
    private let liveness: Liveness
    private let outbound: Outbound
    private let topics: Topics
    private let steps: Steps
    private var isWanted = false
    private var finishingUntil: Seconds?

    init(runs: RunTable, liveness: Liveness, outbound: Outbound, topics: Topics, steps: Steps) {
        self.runs = runs
        self.liveness = liveness
        self.outbound = outbound
        self.topics = topics
        self.steps = steps
    }

    var hasCome: Bool {
        isWanted && finishingUntil == nil && runs.hasHeardOwnClaimToSession && !runs.isSessionClaimedByPeer
    }

    func claim() {
        isWanted = true
        guard finishingUntil == nil else { return }
        say(claimsSession: true)
    }

    func giveUp() {
        isWanted = false
        guard runs.own != nil, runs.claimsSession, finishingUntil == nil else { return }
        finishingUntil = steps.now + Self.longestFinishing
        // A heartbeat would overtake what is waiting, so it is sent only when a message behind that has been answered.
        outbound.write(Publication(topics.topic(below: Marker.path), []), in: nil) { [self] in
            finishingUntil = nil
            say(claimsSession: isWanted)
        }
    }

    func runStopped() {
        finishingUntil = nil
        runs.claimsSession = false
    }

    func tick() {
        guard let finishingUntil, steps.now >= finishingUntil else { return }
        steps.decisions.act(.restart(reason: "it could not send what it had written as the leader"))
    }

    private func say(claimsSession: Bool) {
        runs.claimsSession = claimsSession
        runs.claimedSessionAt = steps.now
        runs.hasHeardOwnClaimToSession = false
        liveness.beat(at: steps.moment)
    }
}

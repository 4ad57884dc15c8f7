/// A leader that is stopping hands over before it goes, so that no message falls between two leaders or to both.
///
/// Its heartbeat says `leaving`. The next in line subscribes to what a leader needs, and says `standing-by`. The leader
/// then says `resigned`, and both change at that heartbeat.
extension Node {
    /// True while it still leads, and there is a gateway that could take over.
    package var isAwaitingSuccessor: Bool { isLeaving && standing == .leading && runs.hasStayingPeer }

    /// Whether the heartbeats sent so far have come back, and with them all that the broker had taken before.
    package var hasHeardItself: Bool { liveness.hasHeardEveryBeat }

    /// They have not, but the messages before them are still coming.
    package var isCatchingUp: Bool { !hasHeardItself && lastHeard.map { upkeep.now < $0 + 1 } == true }

    package func prepareToStop() {
        step {
            isLeaving = true
            reviewStanding()
        }
    }

    package func beat() { step { liveness.beat(at: moment) } }

    func reviewHandover() {
        guard runs.own != nil, !hasWithdrawn else { return }
        let isHeir = !isLeaving && isReady && runs.isHeir && coverage.watches.knowsEverything
        if isHeir, heirSince == nil { decisions.announce(.handoverExpected) }
        heirSince = isHeir ? heirSince ?? moment.now : nil
        let role: HandoverRole? =
            if isLeaving {
                runs.role == .resigned && runs.hasPeerThatCouldLead || runs.hasStandby ? .resigned : .leaving
            } else {
                // Its subscriptions go by another connection, and must be there first.
                heirSince.flatMap { moment.now >= $0 + Timing.tick ? .standingBy : nil }
            }
        guard role != runs.role else { return }
        runs.role = role
        runs.hasResigned = false
        liveness.beat(at: moment)
    }
}

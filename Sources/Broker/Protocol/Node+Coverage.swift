import Rooms
import Signals

/// Which parts of the broker's state a node holds.
extension Node: CoverageDelegate {
    func isLookingAfter(_ scope: Scope) -> Bool {
        guard case .place(.room(let room)) = scope else { return false }
        return positions.isLookingAfterAny(in: room)
    }

    var scopesLookedAfter: [Scope] { positions.table.rooms.map { .place(.room($0)) }.filter(isLookingAfter) }

    func forget(_ scopes: [Scope]) {
        var places: [Place] = []
        for scope in scopes {
            switch scope {
            case .place(let place): places.append(place)
            case .subscriberCounts: places += claims.places.filter { $0.room == nil }
            case .everything: places += claims.places + positions.table.rooms.map(Place.room)
            }
        }
        let coverage = coverage
        claims.forget(in: places) { !coverage.hears($0) }
        let isUnheard = { (room: RoomName) in !coverage.watches.hears(.place(.room(room))) }
        if !graces.isEmpty {
            upkeep.forgetting.forEach(graces.walk()) { [self] in if isUnheard($0.room) { rosters.endGrace(of: $0) } }
        }
        positions.forget(in: places.compactMap(\.room), where: isUnheard)
    }

    func gatewaysLoaded() { reviewStanding() }

    func loadEnded() { if !coverage.isLoading { positions.loadFinished() } }

    func roundStarted() {
        runs.passStarted()
        claims.passStarted()
        positions.passStarted()
        decisions.announce(.load(.started))
    }

    func roundEnded(wasRepairing: Bool) {
        decisions.announce(.load(.ended(isWhole: coverage.rounds.isComplete)))
        positions.sweep(where: runs.wasOwn)
        if wasRepairing, standing == .leading { decisions.act(.assertStatus) }
        admissions.reviewAll()
        reviewStanding()
    }

    func roundSettled(_ absence: Absence) {
        if absence.onlyOfRuns == nil { follow(liveness.removeAbsent(at: moment.now)) }
        let watches = coverage.watches
        claims.remove(absence) { $0.scopes.contains(where: watches.knows) }
        positions.remove(absence)
        if absence.onlyOfRuns == nil { decisions.announce(.load(.settled(hadGap: absence.includesUnretained))) }
    }

    func listenerIsSpent() {
        stoppedListening()
        decisions.act(.renewListener)
    }

    /// The leader hears everything, and so does the next in line, so that it can take over with no gap.
    func reviewBreadth() {
        guard coverage.knowsGateways, !hasWithdrawn else { return }
        let isInLine = runs.olderCount < 2 || runs.mayLead(at: moment.now)
        guard isInLine != isHoldingEverything else { return }
        isHoldingEverything = isInLine
        if isInLine { coverage.hold(.everything) } else { coverage.release(.everything) }
    }
}

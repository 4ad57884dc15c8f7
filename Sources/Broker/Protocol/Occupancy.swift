import Rooms
import Signals
import Time

/// Who is where, as far as this gateway hears: claims, graces, rosters and positions, kept in step with each other.
final class Occupancy {
    let quotas: Quotas
    let ownClaims: OwnClaims
    let graces: Graces
    let rosters: Rosters
    let claims: Claims
    let positions: Positions
    var admissions = Admissions()
    private let upkeep: Upkeep
    private let steps: Steps

    init(_ settings: PresenceSettings, runs: RunTable, topics: Topics, upkeep: Upkeep, steps: Steps) {
        self.upkeep = upkeep
        self.steps = steps
        let decisions = steps.decisions
        quotas = Quotas(settings.limits)
        ownClaims = OwnClaims(willLimit: settings.wills, topics: topics, decisions: decisions, upkeep: upkeep)
        graces = Graces(quotas: quotas, decisions: decisions, upkeep: upkeep)
        rosters = Rosters(graces: graces, quotas: quotas, decisions: decisions)
        claims = Claims(
            runs: runs, own: ownClaims, rosters: rosters, quotas: quotas, topics: topics, decisions: decisions,
            upkeep: upkeep)
        positions = Positions(
            runs: runs, rosters: rosters, quotas: quotas, topics: topics, decisions: decisions, upkeep: upkeep)
        rosters.onChange = { [unowned self] key, change in positions.rosterChanged(change, for: key, at: steps.now) }
        apply(settings)
    }

    func apply(_ settings: PresenceSettings) {
        quotas.limits = settings.limits
        ownClaims.willLimit = settings.wills

        positions.setDefaultTTL(settings.locationTTL)
    }

    func tick() {
        claims.tick()
        upkeep.local.drain(next: { [self] in graces.popOver() }, endGrace)
        positions.tick()
    }

    func passStarted() {
        claims.passStarted()
        positions.passStarted()
    }

    /// Deletes what dead runs have left, unless the last sweep is still under way.
    func sweep(where isDead: @escaping (RunID) -> Bool) {
        guard upkeep.sweeps.isEmpty else { return }
        claims.sweep(where: isDead)
        positions.sweep(where: isDead)
    }

    /// Drops what is held of these scopes and no longer heard.
    func forget(_ scopes: [Scope], unheardBy coverage: Coverage) {
        let places = scopes.flatMap { scope -> [Place] in
            switch scope {
            case .place(let place): [place]
            case .subscriberCounts: claims.places.filter { $0.room == nil }
            case .everything: claims.places + positions.table.rooms.map(Place.room)
            }
        }
        claims.forget(in: places) { !coverage.hears($0) }
        let isUnheard = { (room: RoomName) in !coverage.watches.hears(.place(.room(room))) }
        if !graces.isEmpty {
            upkeep.forgetting.forEach(graces.walk()) { [self] in if isUnheard($0.room) { rosters.endGrace(of: $0) } }
        }
        positions.forget(in: places.compactMap(\.room), where: isUnheard)
    }

    /// For a room that has ended. Its apps' claims go as each gateway puts them out.
    func empty(_ room: RoomName, members: [UserID]) {
        positions.removeAll(in: room)
        claims.removeDevices(in: room)
        upkeep.local.forEach(members) { [self] in rosters.endGrace(of: RoomUser($0, in: room)) }
    }

    /// The same for a user who is being erased.
    func forget(_ key: RoomUser) {
        positions.remove(key)
        claims.removeDevices(in: key.room, of: key.user)
        rosters.endGrace(of: key)
    }

    /// The user may be back here, with a claim that is not heard yet.
    private func endGrace(of key: RoomUser) {
        rosters.endGrace(of: key, attachedHere: ownClaims.contains(.member(.room(key.room), key.user)))
    }
}

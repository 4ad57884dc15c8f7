import MQTT
import Signals
import Time

/// What the broker retains about a room's users, beside their claims and positions.
struct Ledgers {
    let sanctions: RetainedLedger<RoomUser, Sanction>
    let seen: RetainedLedger<RoomUser, LastSeen>
    let visits: RetainedLedger<ZoneVisit, ZoneCrossing>
    private let decisions: Decisions

    init(runs: RunTable, topics: Topics, decisions: Decisions, upkeep: Upkeep) {
        self.decisions = decisions
        sanctions = RetainedLedger(runs: runs, decisions: decisions, upkeep: upkeep, topic: topics.sanction)
        sanctions.onChange = { decisions.announce(.sanction($1, $0)) }
        sanctions.onLoss = { decisions.act(.notice(.sanctionGone($0))) }
        seen = RetainedLedger(runs: runs, decisions: decisions, upkeep: upkeep, topic: topics.seen)
        seen.onChange = { decisions.announce(.seen($1, $0)) }
        visits = RetainedLedger(runs: runs, decisions: decisions, upkeep: upkeep, topic: topics.zone)
        visits.onChange = { decisions.announce(.zone($1 ?? $0.leaving(at: nil), $0.room)) }
    }

    var all: [any Ledger] { [sanctions, seen, visits] }

    func hear(
        _ sanction: Sanction?, on key: RoomUser, _ message: Publication, limits: PresenceLimits, at moment: Moment
    ) throws(Refusal) {
        guard sanction == nil || sanctions.hasRoom(for: key, under: limits.members) else {
            throw .limit(limits.members, of: "bans", key: "members")
        }
        sanctions.heard(sanction, at: key, until: sanction?.until, message, at: moment)
    }

    func checkRoomToRemember(_ key: RoomUser, limits: PresenceLimits) throws(Refusal) {
        guard !seen.hasRoom(for: key, under: limits.seen) else { return }
        throw .limit(limits.seen, of: "remembered users", key: "seen")
    }

    func hear(
        _ lastSeen: LastSeen?, of key: RoomUser, _ message: Publication, limits: PresenceLimits, at moment: Moment
    )
        throws(Refusal)
    {
        if lastSeen != nil { try checkRoomToRemember(key, limits: limits) }
        seen.heard(lastSeen, at: key, message, at: moment)
    }

    func checkRoom(for visit: ZoneVisit, limits: PresenceLimits) throws(Refusal) {
        guard !visits.hasRoom(for: visit, under: limits.positions) else { return }
        throw .limit(limits.positions, of: "users in zones", key: "positions")
    }

    func hear(
        _ crossing: ZoneCrossing, in room: RoomName, _ message: Publication, limits: PresenceLimits, at moment: Moment
    ) throws(Refusal) {
        let visit = crossing.visit(in: room)
        guard crossing.isInside else {
            if visits.drop(visit) { decisions.announce(.zone(crossing, room)) }
            return
        }
        try checkRoom(for: visit, limits: limits)
        visits.heard(crossing, at: visit, message, at: moment)
    }
}

import Containers
import Rooms
import Signals
import Time

/// The users who went without a goodbye, and are members for a little longer.
///
/// Each gateway starts a grace by itself, and puts it in a table for the gateways that load the room meanwhile.
final class Graces {
    var lengths: (RoomName) -> Seconds = { _ in 0 }
    private let quotas: Quotas
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var table = ShardedDictionary<RoomUser, GraceRecord.Value>()
    private var ends = Deadlines<RoomUser>()

    init(quotas: Quotas, decisions: Decisions, upkeep: Upkeep) {
        self.quotas = quotas
        self.decisions = decisions
        self.upkeep = upkeep
    }

    var isEmpty: Bool { table.isEmpty }

    func length(in room: RoomName) -> Seconds { lengths(room) }

    func contains(_ key: RoomUser) -> Bool { table[key] != nil }

    func walk() -> some Sequence<RoomUser> { ShardedDictionary.walkKeys { self.table } }

    /// What a member who went now would get. There is none for an id that cannot come back.
    func grace(for presence: SharedSignal, in room: RoomName) -> GraceRecord.Value? {
        guard length(in: room) > 0, !presence.outline.isTransient else { return nil }
        return GraceRecord.Value(presence, from: upkeep.wall, lasting: length(in: room))
    }

    /// False if there is no grace for them.
    func begin(for key: RoomUser, as presence: SharedSignal) -> Bool {
        guard let grace = grace(for: presence, in: key.room), keep(grace, of: key) else { return false }
        decisions.announce(.grace(grace, key))
        return true
    }

    /// Also for one that is on record already. False if it is over, or there is no room for it.
    func keep(_ grace: GraceRecord.Value, of key: RoomUser) -> Bool {
        let rest = min(grace.end - upkeep.wall.seconds, length(in: key.room))
        guard rest > 0 else { return false }
        if let known = table[key] {
            guard grace.end > known.end else { return true }
            quotas.claimBytes += grace.presence.weight - known.presence.weight
        } else {
            guard quotas.claimCount < quotas.limits.members, (try? quotas.addTopic(of: key.user)) != nil else {
                return false
            }
            quotas.claimCount += 1
            quotas.claimBytes += grace.presence.weight
        }
        table[key] = grace
        ends.set(key, at: upkeep.now + rest)
        return true
    }

    func end(for key: RoomUser) {
        guard let grace = table.removeValue(forKey: key) else { return }
        quotas.removeTopic(of: key.user)
        quotas.claimCount -= 1
        quotas.claimBytes -= grace.presence.weight
        ends.cancel(key)
        erase(key)
    }

    func erase(_ key: RoomUser) { decisions.announce(.grace(nil, key)) }

    func popOver() -> RoomUser? { ends.popExpired(at: upkeep.now) }
}

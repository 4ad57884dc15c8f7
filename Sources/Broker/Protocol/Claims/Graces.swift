import Containers
import Formats
import JSON
import MQTT
import Signals
import Time

/// The users who went without a goodbye, and are members for a little longer.
///
/// Each gateway starts a grace by itself. The leader also retains it, for gateways that load the room meanwhile.
final class Graces {
    private struct Grace {
        let presence: SharedSignal
        var end: Seconds
        var isOnRecord: Bool
    }

    var lengths = RoomCatalog<Seconds>()
    private let runs: RunTable
    private let quotas: Quotas
    private let topics: Topics
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var table = ShardedDictionary<RoomUser, Grace>()
    private var ends = Deadlines<RoomUser>()

    init(runs: RunTable, quotas: Quotas, topics: Topics, decisions: Decisions, upkeep: Upkeep) {
        self.runs = runs
        self.quotas = quotas
        self.topics = topics
        self.decisions = decisions
        self.upkeep = upkeep
    }

    var isEmpty: Bool { table.isEmpty }

    func length(in room: RoomName) -> Seconds { lengths[room] ?? 0 }

    func contains(_ key: RoomUser) -> Bool { table[key] != nil }

    func walk() -> some Sequence<RoomUser> { ShardedDictionary.walkKeys { self.table } }

    /// `recordedEnd` is for one that is heard of from the broker. False if there is no grace for it.
    func begin(for key: RoomUser, as presence: SharedSignal, recordedEnd: Seconds? = nil) -> Bool {
        let end = min(recordedEnd ?? .infinity, upkeep.now + length(in: key.room))
        guard end > upkeep.now, !presence.outline.isTransient else { return false }
        if table[key] == nil {
            guard quotas.claimCount < quotas.limits.members else { return false }
            quotas.claimCount += 1
            quotas.claimBytes += presence.weight
        }
        var grace = table[key] ?? Grace(presence: presence, end: end, isOnRecord: false)
        grace.end = max(grace.end, end)
        grace.isOnRecord = recordedEnd != nil
        table[key] = grace
        ends.set(key, at: grace.end)
        record(key)
        return true
    }

    func end(for key: RoomUser) {
        guard let grace = table.removeValue(forKey: key) else { return }
        quotas.claimCount -= 1
        quotas.claimBytes -= grace.presence.weight
        ends.cancel(key)
        if grace.isOnRecord { erase(key) }
    }

    func popOver() -> RoomUser? { ends.popExpired(at: upkeep.now) }

    /// For a new leader, since the broker may have lost them and those of the last one's own users are not on record.
    func recordAll() {
        upkeep.sweeps.forEach(walk()) { [self] key in
            table[key]?.isOnRecord = false
            record(key)
        }
    }

    /// For a gateway that is stopping, which may be the last.
    func leaveBehind(_ presence: SharedSignal, of key: RoomUser) {
        guard length(in: key.room) > 0, !presence.outline.isTransient else { return }
        write(presence, of: key, lasting: length(in: key.room))
    }

    func erase(_ key: RoomUser) {
        if runs.isLeading { decisions.act(.publish(.deletion(of: topics.grace(key)), in: .room(key.room))) }
    }

    private func record(_ key: RoomUser) {
        guard runs.isLeading, let grace = table[key], !grace.isOnRecord, grace.end > upkeep.now else { return }
        table[key]?.isOnRecord = true
        write(grace.presence, of: key, lasting: grace.end - upkeep.now)
    }

    private func write(_ presence: SharedSignal, of key: RoomUser, lasting rest: Seconds) {
        var dated = presence.signal
        dated.time = upkeep.wall
        dated.ttl = JSONNumber((rest * 1000).rounded(.up) / 1000)
        let payload = SignalPayload.write(dated, room: key.room)
        let message = Publication(topics.grace(key), payload, retained: true, expiry: Int(rest) + 2)
        // Only a gateway's word says which door a member came by.
        decisions.act(.publish(message.by(dated.door == nil ? nil : runs.own), in: .room(key.room)))
    }
}

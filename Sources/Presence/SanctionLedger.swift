import Containers
import MQTT
import Signals
import Time

/// The bans and mutes that the broker retains.
final class SanctionLedger {
    private struct Entry {
        let sanction: Sanction
        let isRetained: Bool
        /// The pass over the retained state in which it was last heard.
        let pass: Int
    }

    private let runs: RunTable
    private let topics: Topics
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var entries = ShardedDictionary<RoomUser, Entry>()
    private var byRoom = Groups<RoomName, RoomUser>()
    private var ends = Deadlines<RoomUser>()
    private var pass = 0

    init(runs: RunTable, topics: Topics, decisions: Decisions, upkeep: Upkeep) {
        self.runs = runs
        self.topics = topics
        self.decisions = decisions
        self.upkeep = upkeep
    }

    var rooms: [RoomName] { byRoom.keys }

    func heard(_ sanction: Sanction?, on key: RoomUser, _ message: Publication, limit: Int, at moment: Moment)
        throws(Refusal)
    {
        let known = entries[key]
        let rest = min(
            sanction?.until.map { $0.seconds - moment.wall.seconds } ?? .infinity,
            message.expiry.map(Seconds.init) ?? .infinity)
        guard let sanction, rest > 0 else { return remove(key) }
        guard known != nil || entries.count < limit else { throw .limit(limit, of: "bans", key: "members") }
        entries[key] = Entry(sanction: sanction, isRetained: message.isRetained, pass: pass)
        byRoom.insert(key, under: key.room)
        ends.set(key, at: rest.isFinite ? moment.now + rest : nil)
        if sanction != known?.sanction { decisions.announce(.sanction(sanction, key)) }
    }

    func passStarted() { pass += 1 }

    func tick() { upkeep.local.drain { [self] in ends.popExpired(at: upkeep.now).map(expire) != nil } }

    func forget(in rooms: [RoomName], where isUnheard: @escaping (RoomName) -> Bool) {
        upkeep.forgetting.forEach(rooms.lazy.flatMap { self.byRoom[$0] }) { [self] in
            if isUnheard($0.room) { remove($0) }
        }
    }

    /// What the last pass did not bring has been lifted.
    func remove(_ absence: Absence) {
        let pass = pass
        upkeep.local.forEach(ShardedDictionary.walkKeys { self.entries }) { [self] key in
            guard let entry = entries[key], entry.pass < pass else { return }
            guard absence.tells(of: nil, isRetained: entry.isRetained) else { return }
            decisions.act(.notice(.sanctionGone(key)))
            remove(key)
        }
    }

    private func expire(_ key: RoomUser) {
        remove(key)
        if runs.isLeading { decisions.act(.publish(topics.publication(of: nil, on: key), in: .room(key.room))) }
    }

    private func remove(_ key: RoomUser) {
        guard entries.removeValue(forKey: key) != nil else { return }
        byRoom.remove(key, from: key.room)
        ends.cancel(key)
        decisions.announce(.sanction(nil, key))
    }
}

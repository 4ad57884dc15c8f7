import Containers
import MQTT
import Signals
import Time

/// Something of one room's that has a retained topic of its own.
protocol RoomKey: Hashable {
    var room: RoomName { get }
}

extension RoomUser: RoomKey {}
extension ZoneVisit: RoomKey {}

/// A `RetainedLedger` of any kind.
protocol Ledger: AnyObject {
    var rooms: [RoomName] { get }

    func passStarted()
    func tick()
    func forget(in rooms: [RoomName], where isUnheard: @escaping (RoomName) -> Bool)
    func remove(_ absence: Absence)
}

/// One kind of retained message that no run owns, such as bans: which of them the broker has, and when each is over.
final class RetainedLedger<Key: RoomKey, Value: Equatable>: Ledger {
    private struct Entry {
        let value: Value
        let isRetained: Bool
        /// The pass over the retained state in which it was last heard.
        let pass: Int
    }

    /// Nil when it has gone.
    var onChange: (Key, Value?) -> Void = { _, _ in }
    /// The broker no longer has it, though nobody was heard to delete it.
    var onLoss: (Key) -> Void = { _ in }

    private let topic: (Key) -> String
    private let runs: RunTable
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var entries = ShardedDictionary<Key, Entry>()
    private var byRoom = Groups<RoomName, Key>()
    private var ends = Deadlines<Key>()
    private var pass = 0

    init(runs: RunTable, decisions: Decisions, upkeep: Upkeep, topic: @escaping (Key) -> String) {
        self.runs = runs
        self.decisions = decisions
        self.upkeep = upkeep
        self.topic = topic
    }

    var rooms: [RoomName] { byRoom.keys }

    subscript(key: Key) -> Value? { entries[key]?.value }

    func hasRoom(for key: Key, under limit: Int) -> Bool { entries[key] != nil || entries.count < limit }

    func heard(_ value: Value?, at key: Key, until end: Timestamp? = nil, _ message: Publication, at moment: Moment) {
        let known = self[key]
        let rest = min(
            end.map { $0.seconds - moment.wall.seconds } ?? .infinity, message.expiry.map(Seconds.init) ?? .infinity)
        guard let value, rest > 0 else { return remove(key) }
        entries[key] = Entry(value: value, isRetained: message.isRetained, pass: pass)
        byRoom.insert(key, under: key.room)
        ends.set(key, at: rest.isFinite ? moment.now + rest : nil)
        if value != known { onChange(key, value) }
    }

    func passStarted() { pass += 1 }

    func tick() { upkeep.local.drain { [self] in ends.popExpired(at: upkeep.now).map(expire) != nil } }

    func forget(in rooms: [RoomName], where isUnheard: @escaping (RoomName) -> Bool) {
        upkeep.forgetting.forEach(rooms.lazy.flatMap { self.byRoom[$0] }) { [self] in
            if isUnheard($0.room) { remove($0) }
        }
    }

    /// What the last pass did not bring has gone.
    func remove(_ absence: Absence) {
        let pass = pass
        upkeep.local.forEach(ShardedDictionary.walkKeys { self.entries }) { [self] key in
            guard let entry = entries[key], entry.pass < pass else { return }
            guard absence.tells(of: nil, isRetained: entry.isRetained) else { return }
            onLoss(key)
            remove(key)
        }
    }

    /// Takes it out and tells nobody. False if it was not there.
    @discardableResult func drop(_ key: Key) -> Bool {
        guard entries.removeValue(forKey: key) != nil else { return false }
        byRoom.remove(key, from: key.room)
        ends.cancel(key)
        return true
    }

    /// Mosquitto keeps an expired message in memory until somebody subscribes to it.
    private func expire(_ key: Key) {
        remove(key)
        if runs.isLeading { decisions.act(.publish(.deletion(of: topic(key)), in: .room(key.room))) }
    }

    private func remove(_ key: Key) { if drop(key) { onChange(key, nil) } }
}

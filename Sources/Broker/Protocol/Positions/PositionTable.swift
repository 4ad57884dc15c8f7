import Containers
import Signals
import Time

/// The entries of all positions, with their indexes. Every change of state goes through here, which keeps the quotas,
/// the deadlines and what the rooms are told in step with it.
final class PositionTable {
    private let quotas: Quotas
    private let decisions: Decisions
    private var entries = ShardedDictionary<RoomUser, PositionEntry>()
    private var byOwner = Groups<RunID, PositionEntry>()
    private var byRoom = Groups<RoomName, PositionEntry>()
    private var deadlines = Deadlines<PositionEntry>()

    init(quotas: Quotas, decisions: Decisions) {
        self.quotas = quotas
        self.decisions = decisions
    }

    var all: [PositionEntry] { entries.values }
    var owners: [RunID] { byOwner.keys }
    var rooms: [RoomName] { byRoom.keys }

    subscript(key: RoomUser) -> PositionEntry? { entries[key] }

    /// For a walk over many turns.
    func walk() -> some Sequence<PositionEntry> {
        ShardedDictionary.walkKeys { self.entries }.lazy.compactMap { self.entries[$0] }
    }

    func all(ownedBy run: RunID) -> Set<PositionEntry> { byOwner[run] }

    func all(in room: RoomName) -> Set<PositionEntry> { byRoom[room] }

    /// The user's entry, with room in it for this location. Throws at a limit. A user who has an entry may always move,
    /// unless they bring more data than before.
    func entry(for location: SharedSignal, of key: RoomUser, at now: Seconds) throws(Refusal) -> PositionEntry {
        let known = entries[key]
        let growth = location.weight - Int(known?.weight ?? 0)
        try quotas.checkPositionBytes(growingBy: growth)
        let entry = if let known { known } else { try add(location, for: key, at: now) }
        entry.weight += Int32(growth)
        quotas.positionBytes += growth
        return entry
    }

    private func add(_ location: SharedSignal, for key: RoomUser, at now: Seconds) throws(Refusal) -> PositionEntry {
        try quotas.checkRoomForPosition(in: key.room)
        try quotas.addTopic(of: key.user)
        quotas.positionCount += 1
        let entry = PositionEntry(key, location: location, forgottenAt: now + Double(Timing.lease))
        entries[key] = entry
        byRoom.insert(entry, under: key.room)
        return entry
    }

    func remove(_ entry: PositionEntry) {
        guard entries.removeValue(forKey: entry.key) != nil else { return }
        byRoom.remove(entry, from: entry.key.room)
        quotas.removeTopic(of: entry.key.user)
        quotas.positionCount -= 1
        quotas.positionBytes -= Int(entry.weight)
        hand(entry, to: nil)
        entry.sending = nil
        entry.isRemoved = true
        move(entry, to: .ended)
    }

    /// That a position is shown is for the caller to announce, who knows whether it is news.
    func move(_ entry: PositionEntry, to state: PositionEntry.State) {
        let wasShown = entry.isShown
        entry.state = state
        schedule(entry)
        guard entry.isShown != wasShown else { return }
        guard wasShown else { return quotas.occupants.add(.room(entry.key.room)) }
        quotas.occupants.remove(.room(entry.key.room))
        decisions.announce(.positionEnded(entry.key))
    }

    func hand(_ entry: PositionEntry, to owner: RunID?, renewingAt renewal: Seconds = .infinity) {
        entry.renewAt = renewal
        guard owner != entry.owner else { return }
        if let previous = entry.owner { byOwner.remove(entry, from: previous) }
        if let owner { byOwner.insert(entry, under: owner) }
        entry.owner = owner
    }

    /// Must follow any change to an entry's times.
    func schedule(_ entry: PositionEntry) {
        let deadline = entry.nextDeadline
        guard deadline != entry.scheduledFor else { return }
        entry.scheduledFor = deadline
        deadlines.set(entry, at: deadline == .infinity ? nil : deadline)
    }

    func popDue(at now: Seconds) -> PositionEntry? {
        let due = deadlines.popExpired(at: now)
        due?.scheduledFor = .infinity
        return due
    }
}

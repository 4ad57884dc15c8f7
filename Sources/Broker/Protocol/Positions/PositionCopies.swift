import MQTT
import Signals
import Time

/// Keeps what the broker retains of devices' positions true. Every gateway notes what misleads, and the leader restates it.
final class PositionCopies {
    private let runs: RunTable
    private let topics: Topics
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var due = Deadlines<PositionEntry>()

    init(runs: RunTable, topics: Topics, decisions: Decisions, upkeep: Upkeep) {
        self.runs = runs
        self.topics = topics
        self.decisions = decisions
        self.upkeep = upkeep
    }

    /// The broker has this message on the user's own topic, and it is the truth.
    func stored(_ message: Publication, of entry: PositionEntry) {
        entry.copy.replace(with: message)
        entry.isEndOnRecord = message.marksEnd
        settle(entry)
    }

    /// The broker has this message on the user's own topic, and it is not.
    func overwritten(_ entry: PositionEntry, by message: Publication) {
        entry.copy.replace(with: message)
        entry.isEndOnRecord = false
        overtaken(entry)
    }

    /// Marks the broker's copy as out of date, so that the leader restates it. If the device retained nothing, we
    /// retain nothing on its behalf.
    func overtaken(_ entry: PositionEntry) {
        guard entry.owner == nil, entry.retainedUntil > upkeep.now, entry.copy.standing != .misleading else { return }
        entry.copy.standing = .misleading
        due.set(entry, at: entry.copy.nextRestating)
    }

    /// The position can never be shown again, so the leader deletes it.
    func clearAway(_ entry: PositionEntry) {
        entry.isSpent = true
        entry.retainedUntil = upkeep.now + Double(Timing.lease)
        overtaken(entry)
    }

    /// For a restatement that has told us nothing. It may have landed on top of the device's next fix.
    func passOver(_ restatement: Publication, of entry: PositionEntry, saysTheSame: Bool) {
        if !restatement.isDeletion, !entry.isSpent { entry.retainedUntil = max(entry.retainedUntil, entry.expiresAt) }
        let isTrue = !restatement.isDeletion && !entry.isSpent && restatement.marksEnd == entry.hasEnded
        guard isTrue, saysTheSame || entry.copy.isNamed(by: restatement) else {
            return overwritten(entry, by: restatement)
        }
        entry.copy.replace(with: restatement)
        entry.isEndOnRecord = restatement.marksEnd
        // What has come since the leader wrote it is for the leader's next one.
        if entry.copy.standing == .beingRestated || saysTheSame && !runs.isLeading { settle(entry) }
    }

    /// It is an app's now, or gone.
    func forget(_ entry: PositionEntry) {
        guard !entry.copy.isEmpty || entry.copy.standing != .accurate else { return }
        settle(entry)
        entry.copy = RetainedCopy()
        entry.isEndOnRecord = false
    }

    /// For a restatement that landed after its device had deleted the position.
    func takeBack(_ restatement: Publication, of key: RoomUser) {
        var copy = RetainedCopy()
        copy.replace(with: restatement)
        let deletion = Publication.deletion(of: restatement.topic)
        decisions.act(.publish(copy.restatement(deletion, at: upkeep.now), in: .room(key.room)))
    }

    func tick() {
        guard due.count > 0, upkeep.positionCopies.isEmpty else { return }
        upkeep.positionCopies.drain { [self] in restateNext(dueBy: upkeep.now) }
    }

    /// For a leader that stops, and cannot wait for the throttle.
    func restateAll() { while restateNext(dueBy: .infinity) {} }

    private func settle(_ entry: PositionEntry) {
        if entry.copy.standing == .misleading { due.cancel(entry) }
        entry.copy.standing = .accurate
    }

    private func restateNext(dueBy time: Seconds) -> Bool {
        guard runs.isLeading, let entry = due.popExpired(at: time) else { return false }
        let message = entry.copy.restatement(truth(of: entry), at: upkeep.now)
        decisions.act(.publish(message, in: .room(entry.key.room)))
        return true
    }

    private func truth(of entry: PositionEntry) -> Publication {
        let key = entry.key
        if entry.isSpent { return .deletion(of: topics.signal(.location, key.room, key.user)) }
        var location = entry.location.signal
        let isUndated = location.time == nil
        // With no date, its `ttl` would start again for whoever loads the room next.
        if isUndated { location.time = Timestamp(seconds: upkeep.wall.seconds - (upkeep.now - entry.datedAt)) }
        var message = topics.publication(ofDevice: location, in: key.room, needsMember: entry.needsMember)
        if entry.expiresAt.isFinite { message.expiry = max(Int(entry.expiresAt - upkeep.now), 0) + 1 }
        return message.marking(end: entry.hasEnded, dateOfArrival: isUndated)
    }
}

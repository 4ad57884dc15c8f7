import MQTT
import Signals
import Time

/// What time does to positions, and the care of those that apps sent: renewed, restored, taken over and deleted.
extension Positions {
    func tick() {
        upkeep.local.drain(next: { [self] in table.popDue(at: upkeep.now) }, { [self] in tend($0, at: upkeep.now) })
        copies.tick()
        relayed.forgetOld(at: upkeep.now)
    }

    func isLookingAfterAny(in room: RoomName) -> Bool { table.all(in: room).contains(where: isLookedAfter) }

    func forget(in rooms: [RoomName], where isUnheard: @escaping (RoomName) -> Bool) {
        upkeep.forgetting.forEach(rooms.lazy.flatMap(table.all)) { [self] entry in
            if table[entry.key] === entry, !isLookedAfter(entry), isUnheard(entry.key.room) { remove(entry) }
        }
    }

    func removeAll(in room: RoomName) {
        upkeep.local.forEach(table.all(in: room)) { [self] in if table[$0.key] === $0 { remove($0.key) } }
    }

    func remove(_ key: RoomUser) {
        sorter.forget(key)
        relayed.forget(key)
        guard let entry = table[key] else { return }
        if isLookedAfter(entry) { decisions.act(.publish(deletion(of: key).by(runs.own), in: .room(key.room))) }
        remove(entry)
    }

    /// What the last pass did not bring is not on the broker: ours is published again, and the rest is gone.
    func remove(_ absence: Absence) {
        let pass = pass
        let wasOutOfStep = mayBeOutOfStep
        mayBeOutOfStep = false
        upkeep.local.forEach(table.walk()) { [self] entry in
            guard entry.heard != nil, absence.tells(of: entry.owner, isRetained: !entry.isUnretained) else { return }
            if entry.pass < pass, !(entry.isShown && isOwn(entry)) {
                forget(entry, at: upkeep.now)
            } else if isOwn(entry), wasOutOfStep || entry.pass < pass {
                upkeep.renewals.forEach([entry]) { [self] in if isOwn($0) { writeAgain($0) } }
            }
        }
    }

    /// Takes over what dead runs left: all that was ours, and another's if its user is still here. The rest goes.
    func sweep(where isDead: @escaping (RunID) -> Bool) {
        let dead = table.owners.filter(isDead)
        guard !dead.isEmpty else { return }
        upkeep.sweeps.forEach(dead.lazy.flatMap(table.all)) { [self] entry in
            guard runs.own != nil, let run = entry.owner, isDead(run) else { return }
            if !runs.wasOwn(run), !rosters.isMember(entry.key), !isKept(entry) { table.move(entry, to: .ended) }
            if entry.isShown { writeAgain(entry) } else { delete(entry, as: run) }
            hand(entry, to: runs.own, leasedAt: upkeep.now)
            table.schedule(entry)
        }
    }

    /// On shutdown. The leader takes over the position of a user who is also somewhere else, or who `stays`.
    func withdrawAll(unless stays: (RoomUser) -> Bool) {
        guard let run = runs.own else { return }
        let own = table.all.filter { isOwn($0) || $0.sending != nil }
        for entry in own where isKept(entry) && entry.isShown { setFree(entry) }
        for key in own.filter({ !isKept($0) }).map(\.key)
        where !stays(key) && !rosters.isPresent(.member(.room(key.room), key.user), apartFrom: run) {
            decisions.act(.publish(deletion(of: key).by(run), in: .room(key.room)))
        }
    }

    func hand(_ entry: PositionEntry, to owner: RunID?, leasedAt start: Seconds) {
        let isOurs = owner != nil && owner == runs.own
        table.hand(entry, to: owner, renewingAt: isOurs ? start + Double(Timing.lease) * Timing.renewal : .infinity)
    }

    /// Makes the broker agree with us. Like `delete`, it waits while a newer position of ours is on its way.
    func writeAgain(_ entry: PositionEntry) {
        guard entry.sending == nil, let run = runs.own else { return }
        if hasLostItsSender(entry) { table.move(entry, to: .ended) }
        guard entry.isShown else { return delete(entry, as: run) }
        guard !isKept(entry) else { return setFree(entry) }
        let room = entry.key.room
        let renewal = topics.publication(of: entry.location.signal, in: room).with("renewal", "true")
        decisions.act(.publish(renewal.by(run), in: .room(room)))
    }

    /// An app's position that is to outlast its sender becomes one that no gateway looks after, as a device's is.
    func setFree(_ entry: PositionEntry) {
        let room = entry.key.room
        let location = (entry.sending?.location ?? entry.location).signal
        let message = topics.publication(ofDevice: location, in: room, needsMember: false).with("renewal", "true")
        decisions.act(.publish(message, in: .room(room)))
    }

    func delete(_ entry: PositionEntry, as run: RunID?) {
        if entry.sending == nil { decisions.act(.publish(deletion(of: entry.key).by(run), in: .room(entry.key.room))) }
    }

    func deletion(of key: RoomUser) -> Publication {
        .deletion(of: topics.signal(.location, key.room, key.user))
    }

    /// One that we sent and have not heard may be on the broker all the same.
    private func isLookedAfter(_ entry: PositionEntry) -> Bool {
        entry.sending != nil || entry.heard == nil || runs.isOrWasOwn(entry.owner)
    }

    private func tend(_ entry: PositionEntry, at now: Seconds) {
        // Its echo may be among what we have missed, and then writing the one before would undo it. The load will tell.
        if mayBeOutOfStep, let until = entry.sending?.until, until > 0, until <= now { entry.sending?.until = now + 1 }
        let isOverdue = entry.sending?.until ?? .infinity <= now
        // Its upkeep was put off for a position that may never have arrived.
        let needsWriting = isOverdue || entry.renewAt <= now
        if isOverdue { entry.sending = nil }
        if entry.renewAt <= now { entry.renewAt = .infinity }
        if entry.stateDeadline <= now { stateTimedOut(entry, at: now) }
        if needsWriting, isOwn(entry) { writeAgain(entry) }
        table.schedule(entry)
    }

    private func stateTimedOut(_ entry: PositionEntry, at now: Seconds) {
        switch entry.state {
        case .shown:
            // With no date, its `ttl` would start again for whoever loads the room next.
            if entry.location.outline.time == nil { copies.overtaken(entry) }
            end(entry, as: .expired)
        case .unheard: forget(entry, at: now)
        case .expired, .ended:
            if entry.isSpent || entry.copy.isEmpty { return forget(entry, at: now) }
            // A broker keeps a message whose `ttl` is over, and Mosquitto keeps even one that has expired.
            copies.clearAway(entry)
        case .returning:
            guard let owner = entry.owner, owner != runs.own, runs.isOnline(owner) else {
                return table.move(entry, to: .ended)
            }
            show(entry, isNews: true, except: nil, at: now)
        case .stray:
            table.move(entry, to: .ended)
            delete(entry, as: runs.own)
        }
    }
}

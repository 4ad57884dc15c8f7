import MQTT
import Signals
import Time

/// What time does to positions, and the care of those that apps sent: renewed, restored, taken over and deleted.
extension PositionLedger {
    func tick(at now: Seconds) {
        for entry in table.takeDue(at: now) {
            let isOverdue = entry.sending?.until ?? .infinity <= now
            // Its upkeep was put off for a position that may never have arrived.
            let needsWriting = isOverdue || entry.renewAt <= now
            if isOverdue { entry.sending = nil }
            if entry.renewAt <= now { entry.renewAt = .infinity }
            if entry.stateDeadline <= now { stateTimedOut(entry, at: now) }
            if needsWriting, isOwn(entry) { writeAgain(entry) }
            table.schedule(entry)
        }
    }

    /// What the last pass did not bring is not on the broker: ours is published again, and the rest is gone.
    func removeAbsent(at now: Seconds) {
        for entry in table.all where entry.heard != nil {
            if entry.pass < pass, !(entry.isShown && isOwn(entry)) {
                forget(entry, at: now)
            } else if isOwn(entry), mayBeOutOfStep || entry.pass < pass {
                writeAgain(entry)
            }
        }
        mayBeOutOfStep = false
    }

    /// Takes over what dead runs left: all that was ours, and another's if its user is still here. The rest goes.
    func sweep(at now: Seconds, where isDead: (RunID) -> Bool) {
        for run in table.owners where isDead(run) {
            for entry in table.all(ownedBy: run) {
                if !runs.wasOwn(run) && !rosters.isMember(entry.key) { table.move(entry, to: .ended) }
                if entry.isShown { writeAgain(entry) } else { delete(entry, as: run) }
                hand(entry, to: runs.own, at: now)
                table.schedule(entry)
            }
        }
    }

    /// On shutdown. The leader takes over the position of a user who is also somewhere else.
    func withdrawAll() {
        guard let run = runs.own else { return }
        for key in table.all.filter({ isOwn($0) || $0.sending != nil }).map(\.key)
        where !rosters.isPresent(.member(.room(key.room), key.user), apartFrom: run) {
            decisions.act(.publish(deletion(of: key).by(run)))
        }
    }

    func hand(_ entry: PositionEntry, to owner: RunID?, at now: Seconds) {
        let isOurs = owner != nil && owner == runs.own
        table.hand(entry, to: owner, renewingAt: isOurs ? now + Double(Timing.lease) * Timing.renewal : .infinity)
    }

    /// Makes the broker agree with us. Like `delete`, it waits while a newer position of ours is on its way.
    func writeAgain(_ entry: PositionEntry) {
        guard entry.sending == nil, let run = runs.own else { return }
        if hasLostItsSender(entry) { table.move(entry, to: .ended) }
        guard entry.isShown else { return delete(entry, as: run) }
        decisions.act(.publish(topics.publication(of: entry.location.signal, in: entry.key.room).by(run)))
    }

    func delete(_ entry: PositionEntry, as run: RunID?) {
        if entry.sending == nil { decisions.act(.publish(deletion(of: entry.key).by(run))) }
    }

    private func deletion(of key: RoomUser) -> Publication {
        .deletion(of: topics.signal(.location, key.room, key.user))
    }

    private func stateTimedOut(_ entry: PositionEntry, at now: Seconds) {
        switch entry.state {
        case .shown: end(entry, as: .expired)
        case .unheard, .expired, .ended: forget(entry, at: now)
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

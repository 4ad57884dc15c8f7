import MQTT
import Signals
import Time

/// Decides which of the positions heard from the broker are shown, and which of an app's are worth sending.
final class Positions {
    /// Set when we may have missed a user's leaving, at which the other gateways ended the position.
    var mayBeOutOfStep = false

    let table: PositionTable
    let runs: RunTable
    let rosters: Rosters
    let topics: Topics
    let decisions: Decisions
    let upkeep: Upkeep
    private(set) var defaultTTL: Seconds?
    private(set) var pass = 0
    /// Users whose retained claim says offline, for as long as their positions may still be replayed.
    private var replayedOffline: Set<RoomUser> = []

    init(runs: RunTable, rosters: Rosters, quotas: Quotas, topics: Topics, decisions: Decisions, upkeep: Upkeep) {
        self.upkeep = upkeep
        self.runs = runs
        self.rosters = rosters
        self.topics = topics
        self.decisions = decisions
        table = PositionTable(quotas: quotas, decisions: decisions)
    }

    /// Ended or not.
    func last(of key: RoomUser) -> KnownPosition? {
        guard let entry = table[key], let location = entry.heard else { return nil }
        return KnownPosition(location, isShown: entry.isShown, needsMember: entry.needsMember)
    }

    func passStarted() { pass += 1 }

    func loadFinished() { replayedOffline = [] }

    // MARK: Sending

    /// False if an app is only saying again what the broker has, or is about to have.
    func isWorthSending(_ location: Signal, in room: RoomName, at now: Seconds) -> Bool {
        guard let entry = table[RoomUser(location.user, in: room)], !entry.isAbandoned else { return true }
        if let sent = entry.sending { return !location.novelty(after: sent.location.signal).isUnchanged }
        guard entry.isShown, isOwn(entry), location.novelty(after: entry.location.signal).isUnchanged else {
            return true
        }
        return now - entry.datedAt > min((location.ttl?.value ?? defaultTTL ?? .infinity) / 2, Timing.parked)
    }

    func willSend(_ location: Signal, in room: RoomName, at now: Seconds) throws(Refusal) {
        let (key, shared) = (RoomUser(location.user, in: room), SharedSignal(location))
        let entry = try table.entry(for: shared, of: key, at: now)
        entry.sending = PositionEntry.Sending(location: shared, until: now + Timing.outboxWait)
        entry.isAbandoned = false
        table.schedule(entry)
    }

    func sendingFailed(_ key: RoomUser) {
        guard let entry = table[key] else { return }
        entry.sending?.until = 0
        table.schedule(entry)
    }

    func senderLeft(_ key: RoomUser, at now: Seconds) {
        guard let entry = table[key], entry.owner != nil || entry.sending != nil || entry.heard == nil else { return }
        entry.isAbandoned = true
        if entry.isShown, hasLostItsSender(entry) { end(entry, as: .ended) }
    }

    // MARK: Hearing

    func heard(_ location: Signal, in room: RoomName, _ message: Publication, isReplay: Bool, at moment: Moment)
        throws(Refusal)
    {
        let key = RoomUser(location.user, in: room)
        let (owner, known) = (message.run, table[key])
        let wasAwaited = known?.sending != nil
        if owner != nil, let sent = known?.sending, location.novelty(after: sent.location.signal) == .repeated {
            known?.sending = nil
        }
        guard location.position != nil else {
            if let known { heardDeletion(of: known, by: owner, at: moment.now) }
            return
        }
        // One of ours that we have long deleted, which a bridge between brokers has brought back.
        if known == nil, owner != nil, owner == runs.own {
            decisions.act(.publish(deletion(of: key).by(owner), in: .room(room)))
            return
        }
        // We restated it just as its device deleted it.
        if known == nil, message.isRestated, !isReplay, runs.isLeading {
            return decisions.act(.publish(deletion(of: key), in: .room(room)))
        }
        if owner == nil, let known,
            isOutdated(location, by: known, isRestated: message.isRestated && !isReplay, at: moment)
        {
            return keep(known, against: message, at: moment.now)
        }
        let novelty = owner == nil && !message.isRestated ? nil : known?.heard.map(location.novelty)
        // A broker restored from an old save has an older position of our app's, and we are about to restore the newer.
        if isReplay, novelty == .older, known?.owner.map(runs.wasOwn) == true { return }
        // Or a bridge has brought one back.
        if let known, novelty == .older, !wasAwaited, isOwn(known), runs.isOrWasOwn(owner) {
            return writeAgain(known)
        }

        let shared = SharedSignal(location)
        let entry = try table.entry(for: shared, of: key, at: moment.now)
        // A gateway that still keeps a position knows better than we do whether its user has left.
        let isVouchedFor = owner != nil && !entry.isShown && (!isReplay || rosters.isMember(key))
        // Such a bridge also sends a device's retained fix again, which its date gives away.
        let isResent = message.isRetained && location.time != nil && entry.state == .ended && !rosters.isMember(key)
        let isRepeat =
            (isReplay || isResent || owner != nil) && !isVouchedFor && entry.heard == location
            || message.isRestated && entry.state == .ended && novelty?.isUnchanged == true
        note(message, in: entry, isReplay: isReplay, at: moment.now)
        guard !isRepeat else { return table.schedule(entry) }

        entry.location = shared
        entry.datedAt = moment.instant(of: location.time)
        // An app's expiry is only its lease, which its owner renews.
        entry.expiresAt = owner == nil ? message.expiry.map { moment.now + Double($0) } ?? .infinity : .infinity
        entry.hasLostItsOwner = false
        if hasLostItsSender(entry) || (isReplay || message.isRestated) && isLeftBehind(entry) {
            if location.isTransient { decisions.announce(.guestLeftBehind(key)) }
            return end(entry, as: .ended)
        }
        show(
            entry, isNews: !entry.isShown || novelty?.isUnchanged != true, except: message.exceptedSocket,
            at: moment.now)
    }

    func rosterChanged(_ change: Rosters.Change, for key: RoomUser, at now: Seconds) {
        guard let entry = table[key], entry.heard != nil else { return }
        switch change {
        case .strippedClaimEnded: entry.hasLostItsOwner = entry.owner == nil
        case .left:
            if !entry.hasLostItsOwner { noteLeaving(entry, at: now) }
            end(entry, as: entry.hasLostItsOwner ? .stray(deletedAt: now + Timing.willGrace) : .ended)
        case .joined:
            if !entry.isShown, entry.state != .expired { table.move(entry, to: .returning(at: now + Timing.warmUp)) }
        }
    }

    /// The user's retained claim says offline, and their position may yet be replayed.
    func expectLeftBehind(by key: RoomUser) { if !rosters.isMember(key) { replayedOffline.insert(key) } }

    /// `isOnRecord` says that the broker retains the word, and so tells whoever loads the room next.
    func userSaidOffline(_ key: RoomUser, isOnRecord: Bool, at now: Seconds) {
        guard !rosters.isMember(key), let entry = table[key] else { return }
        if entry.isShown || entry.state == .expired {
            noteLeaving(entry, at: now)
            end(entry, as: .ended)
        }
        if isOnRecord { entry.needsRestating = false }
    }

    /// A device's position stays on the broker, which must then say that it ended with its user.
    private func noteLeaving(_ entry: PositionEntry, at now: Seconds) {
        guard entry.owner == nil, entry.isShown, !entry.needsMember, entry.retainedUntil > now else { return }
        entry.needsMember = true
        entry.needsRestating = true
        upkeep.local.later { [self] in restate(entry, at: upkeep.now) }
    }

    func keepsUnretained(for key: RoomUser) -> Bool { table[key]?.isUnretained == true }

    /// It holds for the positions that are there already too.
    func setDefaultTTL(_ ttl: Seconds?) {
        guard ttl != defaultTTL else { return }
        defaultTTL = ttl
        // An app's position is deleted when it expires, so only a device's can come back.
        upkeep.local.forEach(table.walk()) { [self] entry in
            guard entry.isShown || entry.state == .expired && entry.owner == nil else { return }
            show(entry, isNews: !entry.isShown, except: nil, at: upkeep.now)
        }
    }

    // MARK: States

    func isOwn(_ entry: PositionEntry) -> Bool { entry.owner != nil && entry.owner == runs.own }

    func hasLostItsSender(_ entry: PositionEntry) -> Bool {
        entry.isAbandoned && runs.isOrWasOwn(entry.owner) && !rosters.isMember(entry.key)
    }

    /// Unless it is too old.
    func show(_ entry: PositionEntry, isNews: Bool, except socket: String?, at now: Seconds) {
        let deadline = entry.end(underDefault: defaultTTL)
        guard deadline > now else { return end(entry, as: .expired) }
        table.move(entry, to: .shown(until: deadline))
        let room = entry.key.room
        decisions.announce(
            isNews ? .moved(entry.location, room, except: socket) : .positionRenewed(entry.location, room))
    }

    func end(_ entry: PositionEntry, as state: PositionEntry.State) {
        table.move(entry, to: state)
        if isOwn(entry) { delete(entry, as: entry.owner) }
    }

    /// The broker has nothing on its topic.
    func forget(_ entry: PositionEntry, at now: Seconds) {
        guard entry.sending != nil else { return table.remove(entry) }
        table.hand(entry, to: nil)
        entry.retainedUntil = -.infinity
        table.move(entry, to: .unheard(until: now + Double(Timing.lease)))
    }

    /// A fix that is too old to show ends nothing, even where the one that is shown has no date. Nor does one that was
    /// restated just as its device sent the next.
    private func isOutdated(_ fix: Signal, by entry: PositionEntry, isRestated: Bool, at moment: Moment) -> Bool {
        if isRestated { return entry.heard.map { [.older, .changed].contains(fix.novelty(after: $0)) } ?? false }
        guard let time = fix.time, entry.isHeard else { return false }
        if let shownTime = entry.location.outline.time { return time < shownTime }
        if let earlier = entry.earlierDate, time < earlier { return true }
        return entry.isShown && moment.instant(of: time) + (fix.ttl?.value ?? defaultTTL ?? .infinity) <= moment.now
    }

    /// The newer is written again, or whoever loads the room next would find the older. A device that is catching up
    /// sends many, so that waits for a tick.
    private func keep(_ entry: PositionEntry, against older: Publication, at now: Seconds) {
        entry.pass = pass
        guard older.isRetained, !entry.needsRestating else { return }
        entry.needsRestating = true
        entry.renewAt = min(entry.renewAt, now)
        table.schedule(entry)
    }

    private func note(_ message: Publication, in entry: PositionEntry, isReplay: Bool, at now: Seconds) {
        let owner = message.run
        entry.pass = pass
        entry.isUnretained = !message.isRetained
        entry.needsMember = message.needsMember
        if message.isRetained {
            entry.needsRestating = false
            entry.retainedUntil = owner == nil ? message.expiry.map { now + Double($0) } ?? .infinity : .infinity
        }
        // A replay renews no lease, and one whose writing we did not hear may be nearly over.
        if !isReplay || owner != entry.owner || entry.renewAt == .infinity {
            hand(entry, to: owner, leasedAt: isReplay ? -.infinity : now)
        }
        if entry.isAbandoned, entry.sending == nil, !runs.isOrWasOwn(owner) { entry.isAbandoned = false }
    }

    private func heardDeletion(of entry: PositionEntry, by writer: RunID?, at now: Seconds) {
        guard entry.heard != nil else { return }
        guard let writer, let owner = entry.owner, writer != owner, runs.isOnline(owner), entry.isShown,
            rosters.isMember(entry.key)
        else { return forget(entry, at: now) }
        // One gateway cleared up after a user just as they sent a position through another.
        if isOwn(entry) { writeAgain(entry) }
    }

    /// Whether a replayed position is of a user who has gone, or of a run that has.
    private func isLeftBehind(_ entry: PositionEntry) -> Bool {
        (entry.owner.map { !runs.isOnline($0) } ?? (entry.needsMember || replayedOffline.contains(entry.key)))
            && !rosters.isMember(entry.key)
    }
}

import MQTT
import Rooms
import Signals
import Time

/// Decides which of the positions heard from the broker are shown, and which of an app's are worth sending.
final class Positions {
    /// Set when we may have missed a user's leaving, at which the other gateways ended the position.
    var mayBeOutOfStep = false
    var relayed = RelayedFixes()
    var sorter = FixSorter()
    var rules: (RoomName) -> LocationRules = { _ in LocationRules() }

    let table: PositionTable
    let copies: PositionCopies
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
        copies = PositionCopies(runs: runs, topics: topics, decisions: decisions, upkeep: upkeep)
    }

    /// The user's last position, even if it has ended.
    func last(of key: RoomUser) -> KnownPosition? {
        if let sent = relayed[key] { return sent }
        guard let entry = table[key], !entry.isSpent, let fix = entry.lastFix else { return nil }
        return KnownPosition(
            fix, needsMember: entry.needsMember, isEndOnRecord: entry.isEndOnRecord, cause: entry.cause)
    }

    func passStarted() { pass += 1 }

    func loadFinished() { replayedOffline = [] }

    // MARK: Sending

    /// Whether a fix that an app wants to send is too late to become its user's position.
    func isLate(_ location: Signal, in room: RoomName) -> Bool {
        guard let entry = table[RoomUser(location.user, in: room)], location.time != nil else { return false }
        let last = entry.sending.map { LastFix($0.location.signal) } ?? entry.lastFix
        return Verdict(of: location, after: last, ttl: defaultTTL, now: upkeep.wall) == .late
    }

    /// False if an app's fix is late, or only says again what the broker has or is about to have.
    func isWorthSending(_ location: Signal, in room: RoomName, at now: Seconds) -> Bool {
        guard let entry = table[RoomUser(location.user, in: room)] else { return true }
        let sent = entry.sending?.location.signal
        switch Verdict(of: location, after: sent.map { LastFix($0) } ?? entry.lastFix, now: upkeep.wall) {
        case .newest: return true
        case .late: return false
        case .noFix: return entry.isAbandoned || sent?.body != location.body
        case .renewal, .repeated:
            if entry.isAbandoned { return true }
            guard sent == nil else { return false }
            guard entry.isShown, isOwn(entry) else { return true }
            return now - entry.datedAt > min((location.ttl?.value ?? defaultTTL ?? .infinity) / 2, Timing.parked)
        }
    }

    func willSend(_ location: Signal, in room: RoomName, at now: Seconds) throws(Refusal) {
        let key = RoomUser(location.user, in: room)
        let shared = SharedSignal(location)
        let entry = try table.entry(for: shared, of: key, at: now)
        entry.sending = PositionEntry.Sending(location: shared, until: now + Timing.outboxWait)
        entry.isAbandoned = false
        table.schedule(entry)
    }

    /// For an input's fix, or with no position its deletion.
    func willRelay(_ fix: Signal, in room: RoomName, needsMember: Bool, cause: MessageNumber?, at now: Timestamp) {
        let key = RoomUser(fix.user, in: room)
        guard fix.position != nil else { return relayed.remember(nil, of: key) }
        // Only a fix with no date needs the one before it.
        let earlier = fix.time == nil ? last(of: key)?.fix : nil
        var sent = earlier?.followed(by: fix, now: now) ?? LastFix(fix)
        sent.isShown = true
        relayed.remember(KnownPosition(sent, needsMember: needsMember, cause: cause), of: key)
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
        if isOwn(entry), isKept(entry) { writeAgain(entry) }
    }

    // MARK: Hearing

    /// One user's fixes from one message, in order. Only with `isNews` are they held to the room's limits.
    func sort(_ fixes: [Signal], of key: RoomUser, isNews: Bool, at moment: Moment) -> FixSorter.Outcome {
        let entry = table[key].flatMap { $0.isSpent ? nil : $0 }
        let arrival = entry.flatMap { Timestamp(seconds: moment.wall.seconds - (moment.now - $0.datedAt)) }
        return sorter.sort(
            fixes, of: key, after: isNews ? entry?.lastFix : nil,
            arrivals: (arrival, fixes.count == 1 ? moment.wall : nil),
            under: isNews ? rules(key.room) : LocationRules(), ttl: defaultTTL, now: moment.wall)
    }

    /// For a fix that is beyond the room's limits.
    func setAside(_ fix: Signal, of key: RoomUser, _ message: Publication) {
        relayed.heard(fix, of: key, cause: message.cause)
        if let entry = table[key], message.run != nil, isEcho(fix, of: entry) { sendingFailed(key) }
    }

    /// True if it is too old to be shown: older than the pin, or past its `ttl`.
    func heard(_ location: Signal, in room: RoomName, _ message: Publication, isReplay: Bool, at moment: Moment)
        throws(Refusal) -> Bool
    {
        let key = RoomUser(location.user, in: room)
        var fix = location
        if message.hasDateOfArrival { fix.time = nil }
        let known = table[key]
        var verdict = Verdict(of: fix, after: known?.lastFix, ttl: defaultTTL, now: moment.wall)
        let isLate = verdict == .late || verdict != .repeated && fix.isPast(ttl: defaultTTL, at: moment.wall)
        let cause = isReplay ? nil : message.cause
        if !isReplay, !message.isRestated { relayed.heard(fix, of: key, cause: cause) }
        // A leader whose link had stalled may yet send what the next has sent again.
        var isSentAgain = false
        if let cause, let last = known?.cause {
            if cause == last, verdict.isUnchanged { return false }
            isSentAgain = last.isAfter(cause) && verdict != .noFix
            if isSentAgain { verdict = .late }
        }
        try take(fix, dated: location.time, verdict, of: key, known: known, message, isReplay: isReplay, at: moment)
        return isLate && !isSentAgain
    }

    private func take(
        _ fix: Signal, dated time: Timestamp?, _ verdict: Verdict, of key: RoomUser, known: PositionEntry?,
        _ message: Publication, isReplay: Bool, at moment: Moment
    ) throws(Refusal) {
        if let known {
            if message.run != nil, isEcho(fix, of: known) { known.sending = nil }
            if holds(known, against: fix, verdict, in: message, isReplay: isReplay) { return }
            if verdict == .noFix { return heardDeletion(message, of: known, at: moment.now) }
        } else if verdict == .noFix || takesBack(message, of: key, isReplay: isReplay) {
            return
        }

        let shared = SharedSignal(fix)
        let entry = try table.entry(for: shared, of: key, at: moment.now)
        let isRepeat = isRepeat(fix, verdict, in: message, of: entry, isReplay: isReplay)
        note(message, in: entry, isReplay: isReplay, at: moment.now)
        if isRepeat {
            // This repeat has replaced the retained message which said that the position had ended, so that must be
            // restated.
            if entry.hasEnded, !entry.isEndOnRecord, !isReplay || rosters.isMember(key) { copies.overtaken(entry) }
            return table.schedule(entry)
        }
        let isStored = isReplay || message.isRestated
        entry.location = shared
        entry.isFromReplay = isStored
        entry.datedAt = moment.instant(of: time)
        // An app's expiry is only its lease, which its owner renews.
        entry.expiresAt = message.run == nil ? message.expiry.map { moment.now + Double($0) } ?? .infinity : .infinity
        entry.hasLostItsOwner = false
        if message.marksEnd || hasLostItsSender(entry) || isStored && isLeftBehind(entry) {
            if fix.isTransient { decisions.announce(.guestLeftBehind(key)) }
            return end(entry, as: .ended)
        }
        // Apps hear all that a device itself says, even where it stands still.
        let isByGateway = message.run != nil || message.isRestated || message.isRenewal
        let isNews = !entry.isShown || !isByGateway || !verdict.isUnchanged
        show(entry, isNews: isNews, except: message.exceptedSocket, at: moment.now)
        if entry.isAbandoned, isOwn(entry), isKept(entry) { writeAgain(entry) }
    }

    /// A retained message that was refused, or dropped as a repeat, has taken the position's place on the broker.
    func heardUnusable(_ message: Publication, of key: RoomUser) {
        guard let entry = table[key], entry.isHeard, entry.retainedUntil > upkeep.now, !message.isRestated else {
            return
        }
        if !entry.copy.holds(message) || entry.copy.standing != .accurate { keep(entry, against: message) }
    }

    func rosterChanged(_ change: Rosters.Change, for key: RoomUser, at now: Seconds) {
        guard let entry = table[key], entry.heard != nil else { return }
        switch change {
        case .strippedClaimEnded: entry.hasLostItsOwner = entry.owner == nil
        case .left where isKept(entry): if isOwn(entry) { writeAgain(entry) }
        case .left:
            if !entry.hasLostItsOwner { noteLeaving(entry) }
            end(entry, as: entry.hasLostItsOwner ? .stray(deletedAt: now + Timing.willGrace) : .ended)
        case .joined:
            guard !entry.isShown, entry.state != .expired else { return }
            // One that a load found left behind would now pass for a member's.
            if !entry.isEndOnRecord, !entry.hasLostItsOwner, entry.copy.standing == .accurate {
                copies.overtaken(entry)
            }
            table.move(entry, to: .returning(at: now + Timing.warmUp))
        }
    }

    /// The user's retained claim says offline, and their position may yet be replayed.
    func expectLeftBehind(by key: RoomUser) { if !rosters.isMember(key) { replayedOffline.insert(key) } }

    func userSaidOffline(_ key: RoomUser) {
        guard !rosters.isMember(key), let entry = table[key], entry.isShown || entry.state == .expired, !isKept(entry)
        else { return }
        noteLeaving(entry)
        end(entry, as: .ended)
    }

    /// The same for one who said so while no gateway was listening. A fix that has been heard since is later than that.
    func userLeftUnheard(_ key: RoomUser) {
        guard let entry = table[key], entry.isFromReplay, entry.owner == nil, !entry.isEndOnRecord, !entry.isSpent,
            !isKept(entry)
        else { return }
        entry.needsMember = true
        copies.overtaken(entry)
        if entry.isShown { end(entry, as: .ended) }
    }

    /// A device's position stays on the broker, which must then say that it ended with its user.
    private func noteLeaving(_ entry: PositionEntry) {
        guard entry.owner == nil, !entry.hasEnded else { return }
        if entry.isShown { entry.needsMember = true }
        copies.overtaken(entry)
    }

    func keepsUnretained(for key: RoomUser) -> Bool { table[key]?.isUnretained == true }

    /// It holds for the positions that are there already too.
    func setDefaultTTL(_ ttl: Seconds?) {
        guard ttl != defaultTTL else { return }
        defaultTTL = ttl
        // An app's position is deleted when it expires, so only a device's can come back.
        upkeep.local.forEach(table.walk()) { [self] entry in
            guard entry.isShown || entry.state == .expired && entry.owner == nil && !entry.isSpent else { return }
            show(entry, isNews: !entry.isShown, except: nil, at: upkeep.now)
        }
    }

    // MARK: States

    func isOwn(_ entry: PositionEntry) -> Bool { entry.owner != nil && entry.owner == runs.own }

    func hasLostItsSender(_ entry: PositionEntry) -> Bool {
        entry.isAbandoned && runs.isOrWasOwn(entry.owner) && !rosters.isMember(entry.key) && !isKept(entry)
    }

    /// It stays when its user leaves. Anyone can make up guests, so theirs never do.
    func isKept(_ entry: PositionEntry) -> Bool { rules(entry.key.room).keeps && !entry.location.outline.isGuest }

    /// Shows the position, or ends it as expired if its time has already run out.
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
        guard entry.sending != nil else { return remove(entry) }
        copies.forget(entry)
        table.hand(entry, to: nil)
        entry.retainedUntil = -.infinity
        table.move(entry, to: .unheard(until: now + Double(Timing.lease)))
    }

    func remove(_ entry: PositionEntry) {
        copies.forget(entry)
        table.remove(entry)
    }

    // MARK: Weighing a message

    private func isEcho(_ location: Signal, of entry: PositionEntry) -> Bool {
        guard let sent = entry.sending?.location.signal, location.saysTheSame(as: sent) else { return false }
        return location.position == nil || location.time == sent.time
    }

    /// For a position that we know nothing of. True if it should not be on the broker, and is being deleted.
    private func takesBack(_ message: Publication, of key: RoomUser, isReplay: Bool) -> Bool {
        if let owner = message.run, owner == runs.own {
            // We deleted it long ago, and a bridge between brokers has brought it back.
            decisions.act(.publish(deletion(of: key).by(owner), in: .room(key.room)))
            return true
        }
        guard message.isRestated, !isReplay, runs.isLeading else { return false }
        copies.takeBack(message, of: key)
        return true
    }

    /// True if what we have stands, and the broker is brought to agree.
    private func holds(
        _ entry: PositionEntry, against fix: Signal, _ verdict: Verdict, in message: Publication, isReplay: Bool
    ) -> Bool {
        guard entry.isHeard else { return false }
        if message.isRestated, !isReplay {
            guard !believes(message, saying: fix, verdict, over: entry) else { return false }
            if entry.owner == nil {
                copies.passOver(message, of: entry, saysTheSame: verdict == .repeated)
            } else {
                keep(entry, against: message)
            }
            return true
        }
        if isReplay, entry.copy.standing != .accurate, entry.copy.holds(message) {
            keep(entry, against: message)
            return true
        }
        guard verdict == .late else { return false }
        if message.run != nil {
            // A broker restored from an old save has an older position of our app's, and we are about to restore the newer.
            if isReplay, entry.owner.map(runs.wasOwn) == true { return true }
            // Nobody would write the newer again for a run that has ended, and its end may be what we have missed.
            if !isOwn(entry), isReplay || entry.owner.map(runs.isOnline) == false { return false }
        }
        keep(entry, against: message)
        return true
    }

    /// A restatement tells something only to a gateway that knows no more than the message which it replaces.
    private func believes(_ restatement: Publication, saying fix: Signal, _ verdict: Verdict, over entry: PositionEntry)
        -> Bool
    {
        guard entry.owner == nil else { return false }
        if verdict == .noFix, entry.isSpent { return true }
        if entry.isFromReplay, entry.copy.standing == .accurate, entry.copy.isNamed(by: restatement) { return true }
        guard verdict != .late, let time = fix.time, let ownTime = entry.location.outline.time else { return false }
        return time > ownTime
    }

    /// Whether it is only the broker's or a gateway's copy of what we have.
    private func isRepeat(
        _ fix: Signal, _ verdict: Verdict, in message: Publication, of entry: PositionEntry, isReplay: Bool
    ) -> Bool {
        guard message.run == nil else {
            // A gateway that still keeps a position knows better than we do whether its user has left.
            let isVouchedFor = !entry.isShown && (!isReplay || rosters.isMember(entry.key))
            return !isVouchedFor && entry.heard == fix
        }
        if message.marksEnd { return entry.hasEnded && verdict == .repeated }
        // One that is believed may bring the position back, or give it a later date of arrival.
        if message.isRestated, !isReplay { return false }
        guard entry.hasEnded, !entry.isSpent else { return isReplay && entry.heard == fix }
        if message.isRenewal { return verdict.isUnchanged }
        // A bridge between brokers sends a device's retained fix again, which its date gives away.
        let isResent = message.isRetained && fix.time != nil && !rosters.isMember(entry.key)
        return (isReplay || isResent) && verdict == .repeated
    }

    /// Ours is written again, or whoever loads the room next would find the other. A device that is catching up sends
    /// many, so that waits for a tick.
    private func keep(_ entry: PositionEntry, against other: Publication) {
        entry.pass = pass
        guard other.isRetained else { return }
        if isOwn(entry) {
            entry.renewAt = min(entry.renewAt, upkeep.now)
            table.schedule(entry)
        } else if entry.owner == nil, topics.namesUser(other.topic) {
            entry.retainedUntil = max(entry.retainedUntil, other.expiry.map { upkeep.now + Double($0) } ?? .infinity)
            copies.overwritten(entry, by: other)
        } else {
            copies.overtaken(entry)
        }
    }

    private func note(_ message: Publication, in entry: PositionEntry, isReplay: Bool, at now: Seconds) {
        let owner = message.run
        entry.pass = pass
        entry.isUnretained = !message.isRetained
        entry.needsMember = message.needsMember
        entry.cause = message.cause ?? entry.cause
        entry.isSpent = false
        if message.isRetained {
            entry.retainedUntil = owner == nil ? message.expiry.map { now + Double($0) } ?? .infinity : .infinity
        }
        if owner != nil {
            copies.forget(entry)
        } else if message.isRetained, topics.namesUser(message.topic) {
            copies.stored(message, of: entry)
        } else if !isReplay, !entry.copy.isEmpty {
            entry.isEndOnRecord = false
            copies.overtaken(entry)
        }
        // A replay renews no lease, and one whose writing we did not hear may be nearly over.
        if !isReplay || owner != entry.owner || entry.renewAt == .infinity {
            hand(entry, to: owner, leasedAt: isReplay ? -.infinity : now)
        }
        if entry.isAbandoned, entry.sending == nil, !runs.isOrWasOwn(owner) { entry.isAbandoned = false }
    }

    private func heardDeletion(_ message: Publication, of entry: PositionEntry, at now: Seconds) {
        guard entry.isHeard else { return }
        guard message.isRetained || entry.copy.isEmpty else {
            copies.clearAway(entry)
            return table.move(entry, to: .ended)
        }
        guard let writer = message.run, let owner = entry.owner, writer != owner, runs.isOnline(owner), entry.isShown,
            rosters.isMember(entry.key)
        else { return forget(entry, at: now) }
        // One gateway cleared up after a user just as they sent a position through another.
        if isOwn(entry) { writeAgain(entry) }
    }

    /// Whether a replayed position is of a user who has gone, or of a run that has.
    private func isLeftBehind(_ entry: PositionEntry) -> Bool {
        (entry.owner.map { !runs.isOnline($0) } ?? (entry.needsMember || replayedOffline.contains(entry.key)))
            && !rosters.isMember(entry.key) && !isKept(entry)
    }
}

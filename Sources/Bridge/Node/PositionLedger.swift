import Containers
import Formats
import MQTT
import Signals
import Time

/// Every position heard from the broker, and the upkeep of those that apps sent. The current ones are in the rooms.
final class PositionLedger {
    private struct Key: Hashable {
        let room: RoomName
        let user: UserID
    }

    private final class Entry {
        var signal: Signal
        /// The run that looks after it; nil for a device's, which we never delete.
        var owner: RunID?
        /// An ended position is remembered while the broker has it, so that a replay does not bring it back.
        var hasEnded = true
        var heardAt: Seconds = 0
        var pass = 0

        init(_ signal: Signal) { self.signal = signal }

        /// An app's, whose owner and expiry were lost on the way, as over an MQTT 3.1.1 bridge between brokers.
        var isStray: Bool { owner == nil && signal.via.flatMap(Door.init) != nil }
    }

    private let context: NodeContext
    private let holdings: Holdings
    private var entries = ShardedDictionary<Key, Entry>()
    private var keysByOwner: [RunID: Set<Key>] = [:]
    private var ends = Deadlines<Key>()
    private var renewals = Deadlines<Key>()
    private var returns = Deadlines<Key>()
    /// Strays whose user has left. A living owner deletes them first, and nobody else would.
    private var strays = Deadlines<Key>()
    /// What we have sent and not yet heard back.
    private var unheard: [Key: Signal] = [:]
    private var unheardDeadlines = Deadlines<Key>()
    /// Users whose retained claim says offline, for as long as their positions may still be replayed.
    private var replayedOffline: Set<Key> = []

    /// Our positions that came from a socket, and so cannot outlast their user. One sent by HTTP needs no presence.
    private var fromSockets: Set<Key> = []
    /// Set when we may have missed a user's leaving, at which the other gateways ended the position.
    var mayBeOutOfStep = false

    init(_ context: NodeContext, holdings: Holdings) { (self.context, self.holdings) = (context, holdings) }

    /// A user who has a position may always move.
    func admit(_ user: UserID, in room: RoomName) throws(Refusal) {
        if entries[Key(room: room, user: user)] == nil { try admit(room) }
    }

    /// False if an app is only saying again what the broker has, or is about to have.
    func shouldSend(_ signal: Signal, in room: RoomName) throws(Refusal) -> Bool {
        let key = Key(room: room, user: signal.user)
        let entry = entries[key]
        if entry == nil { try admit(room) }
        if let sent = unheard[key] { return !sent.isAtSamePlace(as: signal) }
        guard let entry, !entry.hasEnded, entry.owner == context.runs.own, entry.signal.isAtSamePlace(as: signal) else {
            return true
        }
        return (signal.ttl?.value ?? context.settings.locationTTL).map { context.now - entry.heardAt > $0 / 2 } ?? false
    }

    func sending(_ signal: Signal, in room: RoomName) {
        let key = Key(room: room, user: signal.user)
        unheard[key] = signal
        unheardDeadlines.set(key, at: context.now + Timing.outboxWait)
        if isSeated(key) { fromSockets.insert(key) } else { fromSockets.remove(key) }
    }

    /// Ended or not.
    func last(of user: UserID, in room: RoomName) -> Signal? { entries[Key(room: room, user: user)]?.signal }

    func sendingFailed(for user: UserID, in room: RoomName) {
        unheardDeadlines.set(Key(room: room, user: user), at: context.now)
    }

    func heard(_ signal: Signal, in room: RoomName, _ message: Publication, isReplay: Bool) throws(Refusal) {
        let key = Key(room: room, user: signal.user)
        let (owner, known) = (message.run, entries[key])
        if owner != nil, unheard[key]?.isAtSamePlace(as: signal) == true { unheard[key] = nil }
        guard signal.position != nil else { return heardDeletion(key, by: owner) }
        // A broker restored from an old save has an older position of our app's, and we are about to restore the newer.
        if isReplay, owner != nil, let known, known.owner.map(context.runs.wasOwn) == true, let old = signal.time,
            let new = known.signal.time,
            old < new
        {
            return
        }
        if known == nil { try admit(room) }
        let entry = known ?? Entry(signal)
        if known == nil {
            try context.topicsByUser.add(for: key.user, limit: context.settings.limits.topicsPerUser)
            entries[key] = entry
        }
        // A gateway that still keeps a position knows better than we do whether its user has left.
        let isVouchedFor = owner != nil && entry.hasEnded && (!isReplay || isMember(key))
        let isRepeat = (isReplay || owner != nil) && known?.signal == signal && !isVouchedFor
        let isUnmoved = owner != nil && !entry.hasEnded && entry.signal.isAtSamePlace(as: signal)
        (entry.signal, entry.pass) = (signal, context.pass)
        hand(key, entry, to: owner)
        guard !isRepeat else { return }
        entry.heardAt = context.now

        // An app's expiry is only its lease, which its owner renews.
        let deadline = deadline(of: signal, expiry: owner == nil ? message.expiry : nil)
        guard deadline ?? .infinity > context.now, !(isReplay && isAbandoned(key, owner: owner)) else {
            return end(key)
        }
        show(key, entry, until: deadline)
        if !isUnmoved { context.announce(.signal(signal, room: room, except: message.exceptedSocket)) }
    }

    /// The doors hear of this as the user's leaving.
    func userLeft(_ user: UserID, _ room: RoomName) {
        let key = Key(room: room, user: user)
        end(key, announcing: false)
        if entries[key]?.isStray == true { strays.set(key, at: context.now + Timing.willGrace) }
    }

    /// If the position's owner saw the user leave too, its deletion is on its way. If none comes, only we did.
    func userJoined(_ user: UserID, _ room: RoomName) {
        let key = Key(room: room, user: user)
        if entries[key]?.hasEnded == true { returns.set(key, at: context.now + Timing.warmUp) }
    }

    func userSaidOffline(_ user: UserID, in room: RoomName, isReplay: Bool) {
        if isReplay { replayedOffline.insert(Key(room: room, user: user)) } else { end(Key(room: room, user: user)) }
    }

    func loadFinished() { replayedOffline = [] }

    func tick() {
        for key in ends.takeExpired(at: context.now) { end(key) }
        for key in unheardDeadlines.takeExpired(at: context.now) {
            guard unheard.removeValue(forKey: key) != nil else { continue }
            if entries[key] == nil { fromSockets.remove(key) }
            // Its upkeep was put off for a position that may never have arrived.
            if let owner = entries[key]?.owner, owner == context.runs.own { keep(key) }
        }
        for key in returns.takeExpired(at: context.now) where isMember(key) {
            guard let entry = entries[key], entry.hasEnded, let owner = entry.owner, owner != context.runs.own,
                context.runs.isOnline(owner), case let end = deadline(of: entry.signal, expiry: nil),
                end ?? .infinity > context.now
            else { continue }
            show(key, entry, until: end)
            context.announce(.signal(entry.signal, room: key.room, except: nil))
        }
        for key in strays.takeExpired(at: context.now) where !isMember(key) {
            if let entry = entries[key], entry.isStray, entry.hasEnded, let run = context.runs.own {
                delete(key, of: run)
            }
        }
        for key in renewals.takeExpired(at: context.now) where entries[key]?.owner == context.runs.own { keep(key) }
    }

    func removeAbsent() {
        let own = context.runs.own.flatMap { keysByOwner[$0] } ?? []
        for (key, entry) in entries.filter({ $0.value.pass < context.pass }) where entry.hasEnded || !own.contains(key)
        { forget(key) }
        for key in own where mayBeOutOfStep || entries[key]?.pass != context.pass { keep(key) }
        mayBeOutOfStep = false
    }

    /// Takes over what dead runs left: all that was ours, and another's if its user is still here. The rest goes.
    func sweep(where isDead: (RunID) -> Bool) {
        for (run, keys) in keysByOwner where isDead(run) {
            for key in keys {
                guard let entry = entries[key] else { continue }
                if !context.runs.wasOwn(run) && !isMember(key) { end(key) }
                if entry.hasEnded { delete(key, of: run) } else { keep(key) }
                hand(key, entry, to: context.runs.own)
            }
        }
    }

    /// On shutdown. The leader takes over the position of a user who is also somewhere else.
    func withdrawAll(ownClaimCounts: (Subject) -> Bool) {
        guard let run = context.runs.own else { return }
        for key in (keysByOwner[run] ?? []).union(unheard.keys) {
            let ownClaims = ownClaimCounts(.member(.room(key.room), key.user)) ? 1 : 0
            guard context.rooms.claimCount(of: key.user, in: .room(key.room)) <= ownClaims else { continue }
            context.act(.publish(.deletion(of: context.topics.signal(.location, key.room, key.user)).by(run)))
        }
    }

    private func heardDeletion(_ key: Key, by writer: RunID?) {
        guard let writer, let owner = entries[key]?.owner, writer != owner, context.runs.isOnline(owner),
            entries[key]?.hasEnded == false, isMember(key)
        else { return forget(key) }
        // One gateway cleared up after a user just as they sent a position through another.
        if owner == context.runs.own { keep(key) }
    }

    private func isSeated(_ key: Key) -> Bool { holdings.contains(.member(.room(key.room), key.user)) }

    private func isMember(_ key: Key) -> Bool { context.rooms.member(key.user, of: .room(key.room)) != nil }

    private func isAbandoned(_ key: Key, owner: RunID?) -> Bool {
        (owner.map { !context.runs.isOnline($0) } ?? replayedOffline.contains(key)) && !isMember(key)
    }

    private func admit(_ room: RoomName) throws(Refusal) {
        try context.admit(.room(room))
        let limit = context.settings.limits.positions
        guard entries.count < limit else { throw Refusal("there are \(limit) positions already (limits.positions)") }
    }

    private func hand(_ key: Key, _ entry: Entry, to owner: RunID?) {
        if owner != nil && owner == context.runs.own {
            renewals.set(key, at: context.now + Double(Timing.lease) * Timing.renewal)
        }
        guard owner != entry.owner else { return }
        if let previous = entry.owner {
            keysByOwner[previous]?.remove(key)
            if keysByOwner[previous]?.isEmpty == true { keysByOwner[previous] = nil }
        }
        entry.owner = owner
        if let owner { keysByOwner[owner, default: []].insert(key) }
    }

    private func deadline(of signal: Signal, expiry: Int?) -> Seconds? {
        context.deadline(of: signal, from: signal.time, defaultTTL: context.settings.locationTTL, expiry: expiry)
    }

    private func show(_ key: Key, _ entry: Entry, until deadline: Seconds?) {
        ends.set(key, at: deadline)
        entry.hasEnded = false
        context.rooms.setPosition(entry.signal, in: key.room)
    }

    private func end(_ key: Key, announcing: Bool = true) {
        guard let entry = entries[key] else { return }
        hide(key, entry, announcing: announcing)
        if let run = context.runs.own, entry.owner == run { delete(key, of: run) }
    }

    private func forget(_ key: Key) {
        guard let entry = entries.removeValue(forKey: key) else { return }
        context.topicsByUser.remove(for: key.user)
        hide(key, entry, announcing: true)
        hand(key, entry, to: nil)
        renewals.cancel(key)
        if unheard[key] == nil { fromSockets.remove(key) }
    }

    private func hide(_ key: Key, _ entry: Entry, announcing: Bool) {
        guard !entry.hasEnded else { return }
        entry.hasEnded = true
        ends.cancel(key)
        context.rooms.removePosition(of: key.user, in: key.room)
        if announcing { context.announce(.signal(Signal(.location(nil), user: key.user), room: key.room, except: nil)) }
    }

    // Neither writes while a newer position of ours is on its way.

    private func keep(_ key: Key) {
        guard unheard[key] == nil, let entry = entries[key], let run = context.runs.own else { return }
        if fromSockets.contains(key) && !isMember(key) && !isSeated(key) { hide(key, entry, announcing: true) }
        guard !entry.hasEnded else { return delete(key, of: run) }
        context.act(.publish(context.topics.publication(of: entry.signal, in: key.room).by(run)))
    }

    private func delete(_ key: Key, of run: RunID) {
        guard unheard[key] == nil else { return }
        context.act(.publish(.deletion(of: context.topics.signal(.location, key.room, key.user)).by(run)))
    }
}

extension Signal {
    fileprivate func isAtSamePlace(as other: Signal) -> Bool { body == other.body && data == other.data }
}

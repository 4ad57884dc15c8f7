import Containers
import Formats
import MQTT
import Rooms
import Signals
import Text
import Time

/// The claims and subscriber counts that this gateway keeps on the broker: published under each new run, renewed before
/// they expire, and withdrawn when they are let go.
final class OwnClaims {
    private enum Will { case opening, open }

    /// After a will's connection fails, joins do not wait for another for this long.
    private static let willPause: Seconds = 30

    /// While channels open faster than `newCounts` allows, each waits this long, and most of a flood is never published.
    private static let countDelay: Seconds = 1

    var willLimit: Int
    /// Of all that is held, heard back or not.
    private(set) var weight = 0
    private let upkeep: Upkeep
    private let topics: Topics
    private let decisions: Decisions
    private var run: RunID?
    /// Names this gateway across its runs, so that others count its subscribers once.
    private var firstRun: RunID?
    private var contents = ShardedDictionary<Subject, Claim.Content>()
    private var wills: [Subject: Will] = [:]
    private var willsResumeAt = -Seconds.infinity
    private var renewals = Deadlines<Subject>()
    private var newCounts = RateLimit(perSecond: 100, burst: 1000)
    private var unpublished: Set<Subject> = []
    /// Those that have yet to come back from the broker.
    private var withdrawals = Counts<Subject>()
    private var nextReview: Seconds = 0

    init(willLimit: Int, topics: Topics, decisions: Decisions, upkeep: Upkeep) {
        self.willLimit = willLimit
        self.topics = topics
        self.decisions = decisions
        self.upkeep = upkeep
    }

    func walkSubjects() -> some Sequence<Subject> { ShardedDictionary.walkKeys { self.contents } }

    func contains(_ subject: Subject) -> Bool { contents[subject] != nil }

    /// Gives the stored key and presence themselves, so that the caller can share their memory and need not keep a
    /// copy.
    func claim(about subject: Subject) -> (subject: Subject, presence: SharedSignal)? {
        guard let (key, content) = contents.entry(for: subject), case .presence(let presence) = content else {
            return nil
        }
        return (key, presence)
    }

    /// Whether a message of ours about it, just heard, is one that we have sent lately. A bridge between brokers can
    /// bring an old one back.
    func expects(_ subject: Subject, stored: Bool) -> Bool {
        let isWithdrawing = withdrawals[subject] > 0
        if !stored { withdrawals.remove(subject) }
        return isWithdrawing || stored && contains(subject)
    }

    func forgetLostWithdrawals() { withdrawals = Counts() }

    /// A change to what is held already goes out on the next tick, so a crowd that subscribes makes few counts.
    func hold(_ subject: Subject, as content: Claim.Content, at now: Seconds) {
        let before = contents.updateValue(content, forKey: subject)
        weight += content.weight - (before?.weight ?? 0)
        if before != nil {
            if !unpublished.contains(subject) { renewals.set(subject, at: now) }
        } else if case .subscribers = content, !newCounts.admits(at: now) {
            unpublished.insert(subject)
            renewals.set(subject, at: now + Self.countDelay)
        } else {
            publish(subject, at: now)
        }
    }

    /// Unless it must go `atOnce`, a count waits until the broker has room.
    func release(_ subject: Subject, _ departure: Departure, atOnce: Bool) {
        guard let content = contents.removeValue(forKey: subject) else { return }
        weight -= content.weight
        renewals.cancel(subject)
        if wills[subject] == .opening { closeWill(of: subject) }
        guard case .subscribers = subject, !atOnce else { return withdraw(subject, departure) }
        guard unpublished.remove(subject) == nil else { return }
        upkeep.renewals.forEach([subject]) { [self] in if !contains($0) || unpublished.contains($0) { withdraw($0) } }
    }

    /// Someone else has written or deleted our topic, or the broker has lost it.
    func repair(_ subject: Subject, isStored: Bool, at now: Seconds) {
        guard contains(subject) && !unpublished.contains(subject) || isStored else { return }
        decisions.act(.notice(.repaired))
        if contains(subject) { publish(subject, at: now) } else { withdraw(subject) }
    }

    func runStarted(_ run: RunID) {
        self.run = run
        firstRun = firstRun ?? run
        willsResumeAt = -.infinity
        forgetLostWithdrawals()
        upkeep.renewals.forEach(walkSubjects()) { [self] in publish($0, at: upkeep.now) }
    }

    func runStopped() {
        run = nil
        wills = [:]
    }

    func willOpened(for subject: Subject, at now: Seconds) {
        guard wills[subject] == .opening else { return }
        wills[subject] = .open
        publish(subject, at: now)
    }

    func willClosed(for subject: Subject, at now: Seconds) {
        guard wills.removeValue(forKey: subject) != nil else { return }
        willsResumeAt = now + Self.willPause
        publish(subject, at: now)
    }

    func withdrawalAcknowledged(_ subject: Subject) {
        if !contains(subject) && wills[subject] != nil { closeWill(of: subject) }
    }

    func tick(hearing hears: @escaping (Subject) -> Bool) {
        if upkeep.now >= nextReview {
            nextReview = upkeep.now + Watches.linger
            // A withdrawal in a scope that is not heard never comes back.
            upkeep.local.forEach(withdrawals.keys) { [self] in if !hears($0) { withdrawals.removeAll($0) } }
        }
        upkeep.local.drain(next: { [self] in renewals.popExpired(at: upkeep.now) }, renew)
    }

    /// A claim's lease is too short for it to wait until the broker has room.
    private func renew(_ subject: Subject) {
        guard case .subscribers = subject else { return publish(subject, at: upkeep.now) }
        upkeep.renewals.forEach([subject]) { [self] in publish($0, at: upkeep.now) }
    }

    private func publish(_ subject: Subject, at now: Seconds) {
        guard let run, let content = contents[subject], wills[subject] != .opening else { return }
        var publication = Publication.deletion(of: topics.topic(of: subject, run: run))
        let lease: Int
        switch content {
        case .presence where wills[subject] == nil && wills.count < willLimit && now >= willsResumeAt:
            // The claim waits for the will, so that there is no moment in which a crash leaves a ghost.
            wills[subject] = .opening
            return decisions.act(.openWill(subject, publication))
        case .presence(let presence):
            lease = Timing.lease
            publication.payload = SignalPayload.write(presence.signal, room: subject.room)
            publication = publication.describingSender(of: presence.outline)
        case .subscribers(let count):
            unpublished.remove(subject)
            lease = Timing.countLease
            publication.payload = Bytes(String(count))
            publication = publication.with("gateway", firstRun?.description)
        }
        publication.expiry = lease
        decisions.act(.publish(publication.by(run), in: subject.place, .claim(subject)))
        renewals.set(subject, at: now + Double(lease) * Timing.renewal)
    }

    private func withdraw(_ subject: Subject, _ departure: Departure = .goodbye) {
        guard let run else { return }
        withdrawals.add(subject)
        let deletion = Publication.deletion(of: topics.topic(of: subject, run: run)).by(run)
        decisions.act(.publish(deletion.marking(departure), in: subject.place, .withdrawal(subject)))
    }

    private func closeWill(of subject: Subject) {
        wills[subject] = nil
        decisions.act(.closeWill(subject))
    }
}

import Formats
import MQTT
import Signals
import Text
import Time

/// The claims and subscriber counts that this gateway keeps on the broker: published under each new run, renewed before
/// they expire, and withdrawn when they are let go.
final class OwnClaims {
    private enum Will { case opening, open }

    /// After a will's connection fails, joins do not wait for another for this long.
    private static let willPause: Seconds = 30

    var willLimit: Int
    private let topics: Topics
    private let decisions: Decisions
    private var run: RunID?
    /// Names this gateway across its runs, so that others count its subscribers once.
    private var firstRun: RunID?
    private var contents: [Subject: Claim.Content] = [:]
    private var wills: [Subject: Will] = [:]
    private var willsResumeAt = -Seconds.infinity
    private var renewals = Deadlines<Subject>()

    init(willLimit: Int, topics: Topics, decisions: Decisions) {
        (self.willLimit, self.topics, self.decisions) = (willLimit, topics, decisions)
    }

    var subjects: [Subject] { Array(contents.keys) }

    func contains(_ subject: Subject) -> Bool { contents[subject] != nil }

    /// The very objects that are held, for others to share.
    func claim(about subject: Subject) -> (subject: Subject, presence: SharedSignal)? {
        guard let index = contents.index(forKey: subject), case .presence(let presence) = contents[index].value else {
            return nil
        }
        return (contents[index].key, presence)
    }

    /// A change to what is held already goes out on the next tick, so a crowd that subscribes makes few counts.
    func hold(_ subject: Subject, as content: Claim.Content, at now: Seconds) {
        if contents.updateValue(content, forKey: subject) == nil {
            publish(subject, at: now)
        } else {
            renewals.set(subject, at: now)
        }
    }

    func release(_ subject: Subject) {
        guard contents.removeValue(forKey: subject) != nil else { return }
        renewals.cancel(subject)
        if wills[subject] == .opening { closeWill(of: subject) }
        withdraw(subject)
    }

    /// Someone else has written or deleted our topic, or the broker has lost it.
    func repair(_ subject: Subject, isStored: Bool, at now: Seconds) {
        guard contains(subject) || isStored else { return }
        decisions.act(.notice(.repaired))
        if contains(subject) { publish(subject, at: now) } else { withdraw(subject) }
    }

    func runStarted(_ run: RunID, at now: Seconds) {
        self.run = run
        firstRun = firstRun ?? run
        willsResumeAt = -.infinity
        for subject in contents.keys { publish(subject, at: now) }
    }

    func runStopped() { (run, wills) = (nil, [:]) }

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

    func tick(at now: Seconds) { for subject in renewals.takeExpired(at: now) { publish(subject, at: now) } }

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
        case .subscribers(let count):
            lease = Timing.countLease
            publication.payload = Bytes(String(count))
            publication = publication.with("gateway", firstRun?.description)
        }
        publication.expiry = lease
        decisions.act(.publish(publication.by(run)))
        renewals.set(subject, at: now + Double(lease) * Timing.renewal)
    }

    private func withdraw(_ subject: Subject) {
        guard let run else { return }
        decisions.act(.publish(.deletion(of: topics.topic(of: subject, run: run)).by(run), .withdrawal(subject)))
    }

    private func closeWill(of subject: Subject) {
        wills[subject] = nil
        decisions.act(.closeWill(subject))
    }
}

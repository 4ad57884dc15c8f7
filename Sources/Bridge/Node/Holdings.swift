import Formats
import MQTT
import Rooms
import Text
import Time

/// The claims and tallies that this gateway keeps on the broker: published under each new run, renewed before
/// they expire, and withdrawn when they are let go.
final class Holdings {
    enum Content {
        case claim(SharedSignal)
        case tally(Int)
    }

    private enum Will { case opening, open }

    /// After a will's connection fails, joins do not wait for another for this long.
    private static let willPause: Seconds = 30

    private let context: NodeContext
    private var contents: [Subject: Content] = [:]
    private var wills: [Subject: Will] = [:]
    /// Names this gateway across its runs, so that others count its tallies once.
    private var firstRun: RunID?
    private var willsResumeAt: Seconds = 0
    private var renewals = Deadlines<Subject>()

    init(_ context: NodeContext) { self.context = context }

    var subjects: [Subject] { Array(contents.keys) }

    func contains(_ subject: Subject) -> Bool { contents[subject] != nil }

    /// The very objects that are held, for others to share.
    func claim(about subject: Subject) -> (subject: Subject, presence: SharedSignal)? {
        guard let index = contents.index(forKey: subject), case .claim(let presence) = contents[index].value else {
            return nil
        }
        return (contents[index].key, presence)
    }

    /// A change to what is held already goes out on the next tick, so a crowd that subscribes makes few tallies.
    func hold(_ subject: Subject, as content: Content) {
        if contents.updateValue(content, forKey: subject) == nil {
            publish(subject)
        } else {
            renewals.set(subject, at: context.now)
        }
    }

    func release(_ subject: Subject) {
        guard contents.removeValue(forKey: subject) != nil else { return }
        renewals.cancel(subject)
        if wills[subject] == .opening { closeWill(of: subject) }
        withdraw(subject)
    }

    /// Someone else has written or deleted our topic, or the broker has lost it.
    func repair(_ subject: Subject, isStored: Bool) {
        guard contains(subject) || isStored else { return }
        context.act(.notice(.repaired))
        if contains(subject) { publish(subject) } else { withdraw(subject) }
    }

    func runStarted() {
        (wills, willsResumeAt, firstRun) = ([:], 0, firstRun ?? context.runs.own)
        for subject in contents.keys { publish(subject) }
    }

    func willOpened(for subject: Subject) {
        guard wills[subject] == .opening else { return }
        wills[subject] = .open
        publish(subject)
    }

    func willClosed(for subject: Subject) {
        guard wills.removeValue(forKey: subject) != nil else { return }
        willsResumeAt = context.now + Self.willPause
        publish(subject)
    }

    func withdrawalAcknowledged(_ subject: Subject) {
        if !contains(subject) && wills[subject] != nil { closeWill(of: subject) }
    }

    func tick() {
        for subject in renewals.takeExpired(at: context.now) { publish(subject) }
    }

    private func publish(_ subject: Subject) {
        guard let run = context.runs.own, let content = contents[subject], wills[subject] != .opening else { return }
        let topic = context.topics.holding(subject, run: run)
        var lease = Timing.tallyLease
        if case .member = subject {
            lease = Timing.lease
            if wills[subject] == nil, wills.count < context.settings.wills, context.now >= willsResumeAt {
                // The claim waits for the will, so that there is no moment in which a crash leaves a ghost.
                wills[subject] = .opening
                return context.act(.openWill(subject, .deletion(of: topic)))
            }
        }
        let payload = payload(of: content, about: subject)
        let publication = Publication(topic, payload, retained: true, expiry: lease).by(run)
        context.act(
            .publish(lease == Timing.tallyLease ? publication.with("gateway", firstRun?.description) : publication))
        renewals.set(subject, at: context.now + Double(lease) * Timing.renewal)
    }

    private func payload(of content: Content, about subject: Subject) -> Bytes {
        switch content {
        case .claim(let presence): SignalPayload.write(presence.signal, room: subject.room)
        case .tally(let count): Bytes(String(count))
        }
    }

    private func withdraw(_ subject: Subject) {
        guard let run = context.runs.own else { return }
        context.act(.publish(.deletion(of: context.topics.holding(subject, run: run)).by(run), .withdrawal(subject)))
    }

    private func closeWill(of subject: Subject) {
        wills[subject] = nil
        context.act(.closeWill(subject))
    }
}

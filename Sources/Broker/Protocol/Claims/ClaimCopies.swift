import Containers
import Formats
import MQTT
import Signals
import Text
import Time

/// Keeps what the broker retains of devices' claims true. Every gateway notes what misleads, and the leader restates it.
final class ClaimCopies {
    /// A topic whose claim has just ended, or whose retained message is not the truth.
    private struct Watched {
        let place: Place
        var copy: RetainedCopy
        var saysOnline: Bool
    }

    /// The claim that counts on a topic, if any.
    var claim: (ExactText) -> Claim? = { _ in nil }

    private let runs: RunTable
    private let quotas: Quotas
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var watched = ShardedDictionary<ExactText, Watched>()
    private var ends = Deadlines<ExactText>()
    private var due = Deadlines<ExactText>()

    init(runs: RunTable, quotas: Quotas, decisions: Decisions, upkeep: Upkeep) {
        self.runs = runs
        self.quotas = quotas
        self.decisions = decisions
        self.upkeep = upkeep
    }

    /// Whether the broker still has an `online` that has been taken back, with no restatement on its way.
    func hasGhost(on name: ExactText) -> Bool {
        watched[name].map { $0.saysOnline && $0.copy.standing == .misleading } ?? false
    }

    /// Whether a replay of this topic brings only what we know to be overtaken.
    func isOvertaken(_ name: ExactText) -> Bool { watched[name].map { $0.copy.standing != .accurate } ?? false }

    /// Only a gateway that knows no more than the replaced message has anything to learn from a restatement.
    func believes(_ restatement: Publication, on name: ExactText) -> Bool {
        guard let claim = claim(name) else { return watched[name] == nil && !runs.isLeading }
        return claim.isFromReplay && claim.copy.isNamed(by: restatement)
    }

    /// The broker has this message, and it is the truth.
    func stored(_ message: Publication, on name: ExactText, saysOnline: Bool) {
        claim(name)?.copy.replace(with: message)
        guard var topic = watched[name] else { return }
        topic.copy.replace(with: message)
        topic.saysOnline = saysOnline
        watch(topic, named: name, as: .accurate)
    }

    /// The broker has this message, and it is not.
    func overwritten(by message: Publication, on name: ExactText, in place: Place, saysOnline: Bool) {
        claim(name)?.copy.replace(with: message)
        var copy = watched[name]?.copy ?? RetainedCopy()
        copy.replace(with: message)
        watch(Watched(place: place, copy: copy, saysOnline: saysOnline), named: name, as: .misleading)
    }

    /// It is remembered even if nothing is retained, since a restatement that says `online` may be on its way.
    func ended(_ claim: Claim) {
        var topic = watched[claim.name] ?? Watched(place: claim.subject.place, copy: claim.copy, saysOnline: false)
        topic.saysOnline = claim.isRetained
        watch(topic, named: claim.name, as: claim.isRetained ? .misleading : .accurate)
    }

    /// For a restatement that has told us nothing. It may have landed on top of the device's next word.
    func passOver(_ restatement: Publication, on name: ExactText, in place: Place) {
        let saysOnline = !restatement.isDeletion
        let isTrue = claim(name).map { saysOnline ? $0.copy.isNamed(by: restatement) : !$0.isRetained } ?? !saysOnline
        if isTrue {
            stored(restatement, on: name, saysOnline: saysOnline)
        } else {
            overwritten(by: restatement, on: name, in: place, saysOnline: saysOnline)
        }
    }

    func tick() {
        upkeep.local.drain(next: { [self] in ends.popExpired(at: upkeep.now) }, forget)
        guard due.count > 0, upkeep.claimCopies.isEmpty else { return }
        upkeep.claimCopies.drain { [self] in restateNext(dueBy: upkeep.now) }
    }

    /// For a leader that stops, and cannot wait for the throttle.
    func restateAll() { while restateNext(dueBy: .infinity) {} }

    private func watch(_ topic: Watched, named name: ExactText, as standing: RetainedCopy.Standing) {
        // Users who are named only in the payload share a topic, which cannot be true of them all.
        guard name.text.isTopicName, watched[name] != nil || watched.count < quotas.limits.members else { return }
        var topic = topic
        topic.copy.standing = standing
        watched[name] = topic
        due.set(name, at: standing == .misleading ? topic.copy.nextRestating : nil)
        ends.set(name, at: upkeep.now + (standing == .accurate ? Timing.outboxWait : Double(Timing.lease)))
    }

    private func forget(_ name: ExactText) {
        watched[name] = nil
        due.cancel(name)
    }

    private func restateNext(dueBy time: Seconds) -> Bool {
        guard runs.isLeading, let name = due.popExpired(at: time) else { return false }
        guard var topic = watched[name] else { return true }
        let truth = truth(on: name)
        if truth.isDeletion, topic.copy.isEmpty {
            watch(topic, named: name, as: .accurate)
        } else {
            decisions.act(.publish(topic.copy.restatement(truth, at: upkeep.now), in: topic.place))
            watch(topic, named: name, as: .beingRestated)
        }
        return true
    }

    /// An `online` that its device did not retain has no will to end it, so it is never retained.
    private func truth(on name: ExactText) -> Publication {
        guard let claim = claim(name), claim.isRetained, let presence = claim.presence else {
            return .deletion(of: name.text)
        }
        let expiry = claim.end.isFinite ? max(Int(min(claim.end - upkeep.now, 1e9)), 0) + 1 : nil
        let payload = SignalPayload.write(presence.signal, room: claim.subject.room)
        return Publication(name.text, payload, retained: true, expiry: expiry)
    }
}

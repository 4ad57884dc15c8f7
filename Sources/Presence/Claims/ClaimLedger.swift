import Containers
import MQTT
import Signals
import Text
import Time

/// Every claim and subscriber count heard from the broker. A device's counts until it expires, and a gateway's while its
/// run is online.
final class ClaimLedger {
    enum DeviceOutcome {
        case counted
        /// With a ghost, the broker still retains the `online`.
        case withdrawn(leavesGhost: Bool)
    }

    let subscribers: SubscriberCounts
    private let runs: RunTable
    private let own: OwnClaims
    private let rosters: Rosters
    private let quotas: Quotas
    private let topics: Topics
    private let decisions: Decisions
    private var claims = ShardedDictionary<ExactText, Claim>()
    private var byRun = Groups<RunID, Claim>()
    private var byInput = Groups<String, Claim>()
    private var expiries = Deadlines<Claim>()
    /// Deleted by someone other than their owner, who has a moment to repair them.
    private var doubts = Deadlines<Claim>()
    private var sweptAt: [RunID: Seconds] = [:]
    private var pass = 0

    init(runs: RunTable, own: OwnClaims, rosters: Rosters, quotas: Quotas, topics: Topics, decisions: Decisions) {
        self.runs = runs
        self.own = own
        self.rosters = rosters
        self.quotas = quotas
        self.topics = topics
        self.decisions = decisions
        subscribers = SubscriberCounts(decisions: decisions)
    }

    // MARK: Hearing

    func heardDevice(_ word: DeviceClaim, _ message: Publication, at moment: Moment) throws(Refusal) -> DeviceOutcome {
        let presence = word.presence
        let byTTL = presence.ttl.map { moment.instant(of: presence.time) + $0.value } ?? .infinity
        let deadline = min(byTTL, message.expiry.map { moment.now + Double($0) } ?? .infinity)
        guard presence.body == .presence(online: true), deadline > moment.now else {
            let known = claims[word.name]
            if let known { remove(known) }
            return .withdrawn(leavesGhost: known?.isRetained == true && !message.isRetained)
        }
        let subject = Subject.member(word.place, presence.user)
        let claim = try record(.presence(SharedSignal(presence)), named: word.name, about: subject, by: word.claimant)
        claim.isRetained = claim.isRetained || message.isRetained
        expiries.set(claim, at: deadline.isFinite ? deadline : nil)
        count(claim, hasChanged: true)
        return .counted
    }

    func heardGateway(
        _ message: Publication, about subject: Subject, run: RunID, limits: AppLimits, at now: Seconds
    ) throws(Refusal) {
        let name = ExactText(message.topic)
        let isByOwner = message.run == run
        if run == runs.own && !isByOwner { return own.repair(subject, isStored: !message.payload.isEmpty, at: now) }
        guard var content = try Self.content(of: message.payload, about: subject, limits: limits) else {
            guard let claim = claims[name] else { return }
            if isByOwner || !runs.isOnline(run) { return remove(claim) }
            if !doubts.contains(claim) { doubts.set(claim, at: now + Timing.willGrace) }
            return
        }
        // Our own claim comes back as we hold it, and need not be kept twice.
        let held = run == runs.own ? own.claim(about: subject) : nil
        if case .presence(let heard) = content, let held, held.presence.signal == heard.signal {
            content = .presence(held.presence)
        }
        let before = claims[name]?.presence
        let claim = try record(content, named: name, about: held?.subject ?? subject, by: .run(run))
        claim.gateway = message[property: "gateway"]
        claim.isStripped = message.run == nil
        if runs.isOnline(run) { count(claim, hasChanged: claim.presence !== before) }
    }

    func runAppeared(_ run: RunID) { for claim in byRun[run] { count(claim, hasChanged: false) } }

    func runEnded(_ run: RunID) { byRun[run].forEach(discount) }

    // MARK: Questions

    func all(ofInput name: String) -> [(room: RoomName, presence: Signal)] {
        byInput[name].compactMap { claim in
            guard let room = claim.subject.room, let presence = claim.presence else { return nil }
            return (room, presence.signal)
        }
    }

    /// False while all that we have heard is an earlier claim, whose withdrawal is still on its way.
    func hasHeardWhatIsHeld(about subject: Subject) -> Bool {
        guard let heard = ownClaim(about: subject)?.presence else { return false }
        return heard.signal.time == own.claim(about: subject)?.presence.signal.time
    }

    // MARK: Loading and clearing up

    /// A deletion that was in doubt when we stopped listening is settled by the load.
    func startedListening() { doubts = Deadlines() }

    func passStarted() { pass += 1 }

    func tick(at now: Seconds) { (expiries.takeExpired(at: now) + doubts.takeExpired(at: now)).forEach(remove) }

    /// What the last pass did not bring is not on the broker: ours is published again, and the rest is gone.
    func removeAbsent(at now: Seconds) {
        for claim in claims.values where claim.pass < pass && !(isOwn(claim) && own.contains(claim.subject)) {
            remove(claim)
        }
        for subject in own.subjects where ownClaim(about: subject)?.pass != pass {
            own.repair(subject, isStored: false, at: now)
        }
    }

    /// Deletes what dead runs left. A claim stays until its deletion is heard, so the next leader can finish the job.
    func sweep(at now: Seconds, where isDead: (RunID) -> Bool) {
        sweptAt = sweptAt.filter { now < $0.value + Timing.settling }
        for run in byRun.keys where sweptAt[run] == nil && isDead(run) {
            sweptAt[run] = now
            for claim in byRun[run] { decisions.act(.publish(.deletion(of: claim.name.text))) }
        }
    }

    /// On shutdown, for the users who are members through this gateway alone.
    func announceOwnLeaving() {
        guard let run = runs.own else { return }
        for claim in byRun[run] where !rosters.isPresent(claim.subject, apartFrom: run) {
            if case .member(let place, let user) = claim.subject { decisions.announce(.absent(user, place)) }
        }
    }

    // MARK: The table

    private func isOwn(_ claim: Claim) -> Bool { runs.own.map { claim.claimant == .run($0) } ?? false }

    private func ownClaim(about subject: Subject) -> Claim? {
        runs.own.flatMap { claims[ExactText(topics.topic(of: subject, run: $0))] }
    }

    /// Nil for a withdrawal.
    private static func content(of payload: Bytes, about subject: Subject, limits: AppLimits) throws(Refusal) -> Claim
        .Content?
    {
        guard !payload.isEmpty else { return nil }
        switch subject {
        case .member(_, let user):
            let presence = try Signal(payload, as: .presence, user: user, isByGateway: true, limits: limits)
            return presence.body == .presence(online: true) ? .presence(SharedSignal(presence)) : nil
        case .subscribers:
            guard let count = payload.text.flatMap({ UInt32($0) }) else {
                throw Refusal("a subscriber count is a whole number")
            }
            return count > 0 ? .subscribers(Int(count)) : nil
        }
    }

    private func record(
        _ content: Claim.Content, named name: ExactText, about subject: Subject, by claimant: Claimant
    ) throws(Refusal) -> Claim {
        let claim: Claim
        if let known = claims[name] {
            claim = known
            claim.content = content
            doubts.cancel(claim)
        } else {
            claim = Claim(name, about: subject, by: claimant, content: content)
            try add(claim)
        }
        claim.pass = pass
        return claim
    }

    private func add(_ claim: Claim) throws(Refusal) {
        if case .member(let place, let user) = claim.subject {
            // Our own were admitted when they joined.
            if !isOwn(claim) { try quotas.checkRoomForClaim(in: place) }
            if claim.claimant.run == nil { try quotas.addTopic(of: user) }
            quotas.claimCount += 1
        }
        claims[claim.name] = claim
        switch claim.claimant {
        case .run(let run): byRun.insert(claim, under: run)
        case .input(let name): byInput.insert(claim, under: name)
        case .device: break
        }
    }

    private func remove(_ claim: Claim) {
        guard claims.removeValue(forKey: claim.name) != nil else { return }
        expiries.cancel(claim)
        doubts.cancel(claim)
        if case .member(_, let user) = claim.subject {
            quotas.claimCount -= 1
            if claim.claimant.run == nil { quotas.removeTopic(of: user) }
        }
        switch claim.claimant {
        case .run(let run): byRun.remove(claim, from: run)
        case .input(let name): byInput.remove(claim, from: name)
        case .device: break
        }
        discount(claim)
    }

    private func count(_ claim: Claim, hasChanged: Bool) {
        switch (claim.subject, claim.content) {
        case (.subscribers(let address), .subscribers(let count)):
            guard !isOwn(claim), let run = claim.claimant.run else { return }
            subscribers.set(count, at: address, of: run, gateway: claim.gateway)
        case (.member, _), (_, .presence):
            rosters.add(claim, hasChanged: hasChanged)
            if isOwn(claim) { rosters.removeStandIn(for: claim.subject) }
        }
    }

    private func discount(_ claim: Claim) {
        switch claim.subject {
        case .subscribers(let address):
            if let run = claim.claimant.run { subscribers.set(0, at: address, of: run, gateway: nil) }
        case .member: rosters.remove(claim, attachedHere: own.contains(claim.subject))
        }
    }
}

import Containers
import MQTT
import Rooms
import Signals
import Text
import Time

/// Every claim and subscriber count heard from the broker. A device's counts until it expires, and a gateway's while its
/// run is online.
final class Claims {
    enum DeviceOutcome {
        case counted
        /// It tells us nothing.
        case ignored
        /// With a ghost, the broker still retains the `online`, on a topic that the leader cannot restate.
        case withdrawn(leavesGhost: Bool)
    }

    let subscribers: SubscriberCounts
    let copies: ClaimCopies
    private let runs: RunTable
    private let own: OwnClaims
    private let rosters: Rosters
    private let quotas: Quotas
    private let topics: Topics
    private let decisions: Decisions
    private let upkeep: Upkeep
    private var claims = ShardedDictionary<ExactText, Claim>()
    private var byRun = Groups<RunID, Claim>()
    private var byPlace = Groups<Place, Claim>()
    private var byInput = Groups<String, Claim>()
    private var expiries = Deadlines<Claim>()
    /// Deleted by someone other than their owner, who has a moment to repair them.
    private var doubts = Deadlines<Claim>()
    private var sweptAt: [RunID: Seconds] = [:]
    private var pass = 0

    init(
        runs: RunTable, own: OwnClaims, rosters: Rosters, quotas: Quotas, topics: Topics, decisions: Decisions,
        upkeep: Upkeep
    ) {
        self.upkeep = upkeep
        self.runs = runs
        self.own = own
        self.rosters = rosters
        self.quotas = quotas
        self.topics = topics
        self.decisions = decisions
        subscribers = SubscriberCounts(decisions: decisions)
        copies = ClaimCopies(runs: runs, quotas: quotas, decisions: decisions, upkeep: upkeep)
        copies.claim = { [unowned self] in claims[$0] }
    }

    // MARK: Hearing

    /// With `isRereading`, it is a replay of what we have been hearing all along.
    func heardDevice(_ word: DeviceClaim, _ message: Publication, isReplay: Bool, isRereading: Bool, at moment: Moment)
        throws(Refusal) -> DeviceOutcome
    {
        let presence = word.presence
        let known = claims[word.name]
        if message.isRestated, !isReplay, !copies.believes(message, on: word.name) {
            copies.passOver(message, on: word.name, in: word.place)
            return .ignored
        }
        if isRereading, knowsBetter(than: word) {
            known?.pass = pass
            return .ignored
        }
        let byTTL = presence.ttl.map { moment.instant(of: presence.time) + $0.value } ?? .infinity
        let deadline = min(byTTL, message.expiry.map { moment.now + Double($0) } ?? .infinity)
        guard presence.body == .presence(online: true), deadline > moment.now else {
            withdraw(known, by: word, message)
            if message.isRestated { return .ignored }
            return .withdrawn(leavesGhost: known?.isRetained == true && !message.isRetained && word.sharesTopic)
        }
        let subject = Subject.member(word.place, presence.user)
        let claim = try record(
            .presence(SharedSignal(presence)), named: word.name, about: subject, by: word.claimant, isProven: false)
        claim.isRetained = claim.isRetained || message.isRetained || copies.hasGhost(on: word.name)
        if known == nil || !isRereading { claim.isFromReplay = isReplay || message.isRestated }
        claim.isLastWordUnretained = !message.isRetained
        claim.end = deadline
        if message.isRetained { copies.stored(message, on: word.name, saysOnline: true) }
        expiries.set(claim, at: deadline.isFinite ? deadline : nil)
        count(claim, hasChanged: true)
        return .counted
    }

    /// A retained message that was refused has taken a device's claim's place on the broker.
    func heardUnusable(_ message: Publication) {
        let name = ExactText(message.topic)
        guard let claim = claims[name], claim.claimant.run == nil, claim.isRetained, !message.isRestated else { return }
        claim.pass = pass
        if !claim.copy.holds(message) || copies.isOvertaken(name) {
            copies.overwritten(by: message, on: name, in: claim.subject.place, saysOnline: false)
        }
    }

    private func knowsBetter(than replayed: DeviceClaim) -> Bool {
        // With no date, its `ttl` would start again.
        if replayed.presence.ttl != nil, replayed.presence.time == nil { return true }
        return copies.isOvertaken(replayed.name) || claims[replayed.name]?.isLastWordUnretained == true
    }

    private func withdraw(_ claim: Claim?, by word: DeviceClaim, _ message: Publication) {
        if let claim {
            remove(claim)
            copies.ended(claim)
        }
        guard message.isRetained else { return }
        if word.presence.body == .presence(online: true) {
            // Its `ttl` is over, and nobody else will clear it away.
            copies.overwritten(by: message, on: word.name, in: word.place, saysOnline: false)
        } else {
            copies.stored(message, on: word.name, saysOnline: false)
        }
    }

    /// With `isStripped`, the run's messages lose their properties on the way here, and its topic must speak for it.
    func heardGateway(
        _ message: Publication, about subject: Subject, run: RunID, isStripped: Bool, limits: AppLimits, at now: Seconds
    ) throws(Refusal) {
        let name = ExactText(message.topic)
        let isByOwner = message.run == run
        let isStored = !message.payload.isEmpty
        if run == runs.own, !isByOwner || !own.expects(subject, stored: isStored) {
            own.repair(subject, isStored: isStored, at: now)
            // A deletion of what we no longer hold is right, whoever sent it.
            if isStored || own.contains(subject) { return }
        }
        let isByGateway = isByOwner || isStripped
        guard var content = try subject.content(of: message, isByGateway: isByGateway, limits: limits) else {
            guard let claim = claims[name] else { return }
            if isByOwner || !runs.isOnline(run) { return remove(claim, isByOwner ? message.departure : .lost) }
            if !doubts.contains(claim) { doubts.set(claim, at: now + Timing.willGrace) }
            return
        }
        // Our own claim comes back as we hold it, and need not be kept twice.
        let held = run == runs.own ? own.claim(about: subject) : nil
        if case .presence(let heard) = content, let held, held.presence.signal == heard.signal {
            content = .presence(held.presence)
        }
        let before = claims[name]?.presence
        let claim = try record(
            content, named: name, about: held?.subject ?? subject, by: .run(run),
            isProven: isByOwner && runs.isOnline(run))
        claim.gateway = message[property: "gateway"]
        claim.isStripped = isStripped
        if runs.isOnline(run) { count(claim, hasChanged: claim.presence !== before) }
    }

    /// The run has appeared or ended.
    func recount(_ run: RunID) {
        upkeep.local.forEach(byRun[run]) { [self] claim in
            guard isKnown(claim) else { return }
            if runs.isOnline(run) { count(claim, hasChanged: false) } else { discount(claim, .lost) }
        }
    }

    // MARK: Questions

    var places: [Place] { byPlace.keys }

    func all(ofInput name: String) -> AnySequence<(room: RoomName, presence: Signal)> {
        let present = byInput[name].lazy.compactMap { [self] claim -> (room: RoomName, presence: Signal)? in
            guard isKnown(claim), let room = claim.subject.room, let presence = claim.presence else { return nil }
            return (room, presence.signal)
        }
        return AnySequence(present)
    }

    /// False while all that we have heard is an earlier claim, whose withdrawal is still on its way.
    func hasHeardWhatIsHeld(about subject: Subject) -> Bool {
        guard let heard = ownClaim(about: subject)?.presence else { return false }
        return heard.outline.time == own.claim(about: subject)?.presence.outline.time
    }

    // MARK: Loading and clearing up

    /// A deletion that was in doubt when we stopped listening is settled by the load.
    func startedListening() { doubts = Deadlines() }

    func passStarted() { pass += 1 }

    func tick() {
        upkeep.local.drain { [self] in
            (expiries.popExpired(at: upkeep.now).map(expire) ?? doubts.popExpired(at: upkeep.now).map { remove($0) })
                != nil
        }
        copies.tick()
    }

    /// A broker keeps a message whose `ttl` is over, and Mosquitto keeps even one that has expired.
    private func expire(_ claim: Claim) {
        remove(claim)
        copies.ended(claim)
    }

    func forget(in places: [Place], where isUnheard: @escaping (Subject) -> Bool) {
        upkeep.forgetting.forEach(places.lazy.flatMap { self.byPlace[$0] }) { [self] claim in
            if isKnown(claim), isUnheard(claim.subject) { remove(claim, .goodbye) }
        }
    }

    func removeDevices(in room: RoomName, of user: UserID? = nil) {
        let all = byPlace[.room(room)]
        upkeep.local.forEach(user == nil ? all : all.filter { $0.subject.roomUser?.user == user }) { [self] in
            if isKnown($0), $0.claimant.run == nil { remove($0, .goodbye) }
        }
    }

    /// What the last pass did not bring is not on the broker: ours is published again, and the rest is gone.
    func remove(_ absence: Absence, isLoaded: @escaping (Subject) -> Bool) {
        let pass = pass
        own.forgetLostWithdrawals()
        upkeep.local.forEach(ShardedDictionary.walkKeys { self.claims }) { [self] name in
            guard let claim = claims[name], claim.pass < pass, !(isOwn(claim) && own.contains(claim.subject)) else {
                return
            }
            let owner = claim.claimant.run
            if absence.tells(of: owner, isRetained: claim.isRetained || owner != nil) { remove(claim) }
        }
        upkeep.renewals.forEach(own.walkSubjects()) { [self] subject in
            guard ownClaim(about: subject)?.pass ?? -1 < pass, isLoaded(subject) else { return }
            own.repair(subject, isStored: false, at: upkeep.now)
        }
    }

    /// Deletes what dead runs left. A claim stays until its deletion is heard, so the next leader can finish the job.
    func sweep(where isDead: @escaping (RunID) -> Bool) {
        sweptAt = sweptAt.filter { upkeep.now < $0.value + Timing.settling }
        let dead = byRun.keys.filter { sweptAt[$0] == nil && isDead($0) }
        guard !dead.isEmpty else { return }
        upkeep.sweeps.forEach(dead.lazy.flatMap { self.byRun[$0] }) { [self] claim in
            guard isKnown(claim), let run = claim.claimant.run, isDead(run) else { return }
            sweptAt[run] = upkeep.now
            decisions.act(.publish(.deletion(of: claim.name.text), in: claim.subject.place))
        }
    }

    /// On shutdown, for the users who are members through this gateway alone.
    func announceOwnLeaving(unless hasGrace: (RoomName) -> Bool) {
        guard let run = runs.own else { return }
        for claim in byRun[run] where !rosters.isPresent(claim.subject, apartFrom: run) {
            if case .member(let place, let user) = claim.subject, place.room.map(hasGrace) != true {
                decisions.announce(.absent(user, place))
            }
        }
    }

    // MARK: The table

    private func isKnown(_ claim: Claim) -> Bool { claims[claim.name] === claim }

    private func isOwn(_ claim: Claim) -> Bool { runs.own.map { claim.claimant == .run($0) } ?? false }

    private func ownClaim(about subject: Subject) -> Claim? {
        runs.own.flatMap { claims[ExactText(topics.topic(of: subject, run: $0))] }
    }

    private func record(
        _ content: Claim.Content, named name: ExactText, about subject: Subject, by claimant: Claimant, isProven: Bool
    ) throws(Refusal) -> Claim {
        let known = claims[name]
        let claim = known ?? Claim(name, about: subject, by: claimant, content: content)
        let growth = content.weight - (known?.content.weight ?? 0)
        // A gateway's claims are not checked here. It checked them when their users joined, and refusing one now would
        // make the gateways' rosters differ.
        if !isProven { try quotas.checkClaimBytes(growingBy: growth) }
        if known == nil {
            claim.isUnproven = !isProven
            try add(claim)
        } else {
            claim.content = content
            doubts.cancel(claim)
        }
        quotas.claimBytes += growth
        claim.pass = pass
        return claim
    }

    private func add(_ claim: Claim) throws(Refusal) {
        if case .member(let place, let user) = claim.subject {
            if !isOwn(claim) { try quotas.checkRoomForClaim(in: place) }
            if claim.isUnproven { try quotas.addTopic(of: user) }
            quotas.claimCount += 1
        }
        claims[claim.name] = claim
        byPlace.insert(claim, under: claim.subject.place)
        switch claim.claimant {
        case .run(let run): byRun.insert(claim, under: run)
        case .input(let name): byInput.insert(claim, under: name)
        case .device, .grace: break
        }
    }

    private func remove(_ claim: Claim, _ departure: Departure = .lost) {
        guard claims.removeValue(forKey: claim.name) != nil else { return }
        byPlace.remove(claim, from: claim.subject.place)
        expiries.cancel(claim)
        doubts.cancel(claim)
        if case .member(_, let user) = claim.subject {
            quotas.claimCount -= 1
            quotas.claimBytes -= claim.content.weight
            if claim.isUnproven { quotas.removeTopic(of: user) }
        }
        switch claim.claimant {
        case .run(let run): byRun.remove(claim, from: run)
        case .input(let name): byInput.remove(claim, from: name)
        case .device, .grace: break
        }
        discount(claim, departure)
    }

    private func count(_ claim: Claim, hasChanged: Bool) {
        switch (claim.subject, claim.content) {
        case (.subscribers(let address), .subscribers(let count)):
            guard !isOwn(claim), let run = claim.claimant.run else { return }
            subscribers.set(count, at: address, of: run, gateway: claim.gateway)
        case (.member, _), (_, .presence):
            rosters.add(claim, hasChanged: hasChanged)
            if isOwn(claim) { rosters.removeStandIn(for: claim.subject, .goodbye) }
        }
    }

    private func discount(_ claim: Claim, _ departure: Departure) {
        switch claim.subject {
        case .subscribers(let address):
            if let run = claim.claimant.run { subscribers.set(0, at: address, of: run, gateway: nil) }
        case .member: rosters.remove(claim, attachedHere: own.contains(claim.subject), departure)
        }
    }
}

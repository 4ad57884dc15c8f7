import Formats
import MQTT
import Rooms
import Signals
import Text
import Time

/// Hands each message under the root to the part that it concerns.
final class Inbound {
    var settings: PresenceSettings { didSet { recentEvents.capacity = settings.limits.eventIDs } }
    /// Set for the rest of a step by a replayed message of a scope that was believed to be current.
    var isRereading = false
    /// Is shown each message before it is read.
    var beforeMessage: (Publication, _ isReplay: Bool) -> Void = { _, _ in }
    private(set) var recentEvents: RecentEvents
    private let proofs: Proofs
    private let coverage: Coverage
    private let occupancy: Occupancy
    private let monitor: RunMonitor
    private let leadership: Leadership
    private let errors: ErrorTopic
    private let steps: Steps
    /// Limits the complaints about each topic, because a device with a wrong clock repeats the fault in every report.
    private var clockComplaints = Reminders()

    init(
        _ settings: PresenceSettings, proofs: Proofs, coverage: Coverage, occupancy: Occupancy, monitor: RunMonitor,
        leadership: Leadership, errors: ErrorTopic, steps: Steps
    ) {
        self.settings = settings
        self.proofs = proofs
        self.coverage = coverage
        self.occupancy = occupancy
        self.monitor = monitor
        self.leadership = leadership
        self.errors = errors
        self.steps = steps
        recentEvents = RecentEvents(capacity: settings.limits.eventIDs)
    }

    private var topics: Topics { coverage.session.topics }
    private var runs: RunTable { coverage.session.runs }
    private var claims: Claims { occupancy.claims }
    private var positions: Positions { occupancy.positions }
    private var decisions: Decisions { steps.decisions }
    private var moment: Moment { steps.moment }

    func tick() { recentEvents.forget(at: moment.now) }

    func hear(_ received: Publication, isReplay: Bool) {
        beforeMessage(received, isReplay)
        // A run's own topics need no proof, because its heartbeat carries the key by which all other messages are
        // checked.
        let isExempt = topics.isOfRun(received.topic)
        var isKnown = coverage.watches.knowsEverything
        if !isKnown, !isExempt, !topics.isGlobalBan(received.topic),
            !(coverage.watches.hearsEverything && !coverage.rounds.hasLoaded)
        {
            let scopes = topics.scopes(of: received.topic)
            guard coverage.watches.hearsEverything || scopes.contains(where: coverage.watches.hears) else { return }
            isKnown = scopes.contains(where: coverage.watches.knows)
        }
        isRereading = isReplay && isKnown && !coverage.rounds.isRepairing
        let wasStored = isReplay || !coverage.rounds.hasLoaded
        let message = isExempt ? received : proofs.vetted(received, wasStored: wasStored)
        do {
            let incoming = try Incoming(
                message, isReplay: isReplay, topics: topics, limits: settings.appLimits, now: moment.wall)
            try hear(incoming, message, isReplay)
        } catch {
            heardUnusable(message)
            // Clearing a retained message from a wrong topic is the remedy, not another mistake.
            if !message.isDeletion { refuse(message.topic, error) }
        }
    }

    /// What a live message says, and the message with only those marks that can be believed. It changes nothing.
    func read(_ received: Publication, wasStored: Bool) throws(Refusal) -> (Incoming, Publication) {
        let message = proofs.vetted(received, wasStored: wasStored)
        let now = coverage.session.upkeep.wall
        return (try Incoming(message, isReplay: false, topics: topics, limits: settings.appLimits, now: now), message)
    }

    /// Whether it is an input's fix that a later leader has sent already, as when the link of the one before had stalled.
    func isOvertakenRelay(_ message: Publication) -> Bool {
        guard let cause = message.cause,
            case .signal(.location, let room, let user?) = try? topics.meaning(of: message.topic)
        else { return false }
        return positions.table[RoomUser(user, in: room)]?.cause?.isAfter(cause) == true
    }

    /// What is read again was reported when it was first read.
    func refuse(_ topic: String, _ reason: Refusal) {
        if !isRereading { errors.report(reason, on: topic, isHeardByAll: true) }
    }

    /// If it is retained, it has taken the place of what we show.
    private func heardUnusable(_ message: Publication) {
        guard message.isRetained, let meaning = try? topics.meaning(of: message.topic) else { return }
        if case .signal(.location, let room, let user?) = meaning {
            positions.heardUnusable(message, of: RoomUser(user, in: room))
        } else if case .claim = meaning {
            claims.heardUnusable(message)
        }
    }

    private func hear(_ incoming: Incoming, _ message: Publication, _ isReplay: Bool) throws(Refusal) {
        switch incoming {
        case .signal(let signal, let room):
            guard !recentEvents.isRepeat(signal, in: room, at: moment.now), !message.isPast else { return }
            let mayBeResent = message.isRetained || signal.eventID != nil && message.run == nil
            guard !mayBeResent || !recentEvents.isResent(signal, in: room) else { return }
            decisions.announce(.signal(signal, room, except: message.exceptedSocket))
        case .pastSignal(let signal, let room): _ = recentEvents.isResent(signal, in: room)
        case .location(let location, let room) where location.position == nil || !positions.rules(room).hasLimits:
            try hear(location, in: room, message, isReplay: isReplay)
        case .location(let location, let room):
            try hear([location], of: RoomUser(location.user, in: room), message, isReplay: isReplay)
        case .fixes(let fixes, let key): try hear(fixes, of: key, message, isReplay: isReplay)
        case .late(let fix, let room):
            if !recentEvents.isRepeat(late: fix, in: room, at: moment.now) { decisions.announce(.late(fix, room)) }
        case .batch(let records):
            var failures: [Refusal] = []
            for record in records {
                do { try hear(record.get(), message, isReplay) } catch { failures.append(error) }
            }
            guard let first = failures.first else { return }
            throw Refusal("\(failures.count) of its records: \(first)", cause: first.cause)
        case .deviceClaim(let claim): try hear(claim, message, isReplay: isReplay)
        case .table(let path):
            decisions.announce(.table(tableMessage(message, isReplay: isReplay)))
            if path.matches(filter: GraceRecord.filter) { hearGrace(at: path, message) }
        case .gatewayState(let subject, let run):
            try claims.heardGateway(
                message, about: subject, run: run, isStripped: proofs.losesProperties(run), limits: settings.appLimits,
                at: moment.now)
            if run == runs.own { occupancy.admissions.review(subject) }
        case .doorEvent(let event): decisions.announce(.doorEvent(event))
        case .record(let record): decisions.announce(.record(record, tableMessage(message, isReplay: isReplay)))
        case .announcement(let announcement, let room): decisions.announce(.announcement(announcement, room))
        case .lastStats(let stats, let room): decisions.announce(.lastStats(stats, room))
        case .question(let name): decisions.announce(.question(message, name: name))
        case .answer(let run): if run == runs.own { decisions.announce(.answer(message)) }
        case .heartbeat(let run):
            monitor.follow(monitor.liveness.heard(message, of: run, isReplay: isReplay, at: moment))
            leadership.review()
        case .fence: if !isReplay { coverage.fenceHeardLive(message) }
        case .status: if runs.isLeading && message.payload != Bytes("online") { decisions.act(.assertStatus) }
        case .nothing: break
        }
    }

    /// Apps are shown only the newest, which is all that a load would find of them.
    private func hear(_ fixes: [Signal], of key: RoomUser, _ message: Publication, isReplay: Bool) throws(Refusal) {
        let isNews = !isReplay && !message.isRestated && !message.isRenewal
        var outcome = positions.sort(fixes, of: key, isNews: isNews, at: moment)
        for objection in outcome.objections { decisions.announce(.setAside(objection)) }
        let newest = outcome.fresh.popLast() ?? (outcome.objections.isEmpty ? outcome.late.popLast() : nil)
        let passed = outcome.fresh.filter { $0.position != nil }
        if isNews, !outcome.late.isEmpty || !passed.isEmpty {
            decisions.announce(.unshown(late: outcome.late, passed: passed, key))
        }
        // A lone fix is passed on as it arrived and not as the sorter left it, so that a wrong clock is still reported.
        if let newest {
            return try hear(fixes.count == 1 ? fixes[0] : newest, in: key.room, message, isReplay: isReplay)
        }
        positions.setAside(fixes[0], of: key, message)
        heardUnusable(message)
    }

    private func hear(_ location: Signal, in room: RoomName, _ message: Publication, isReplay: Bool) throws(Refusal) {
        // A deletion, a replay, a renewal and what is restated are state, and may rightly come twice.
        let isByDevice = message.run == nil
        let isDevicesNews = isByDevice && !isReplay && !message.isRestated && !message.isRenewal
        if isDevicesNews, recentEvents.isRepeat(location, in: room, at: moment.now) { return heardUnusable(message) }
        guard !isRereading || !positions.keepsUnretained(for: RoomUser(location.user, in: room)) else { return }
        var location = location
        if isByDevice, let fault = location.dropImplausibleTime(at: moment.wall), !isReplay,
            clockComplaints.isDue(about: message.topic, at: moment.now)
        {
            refuse(message.topic, fault)
        }
        let isLate = try positions.heard(location, in: room, message, isReplay: isReplay, at: moment)
        if isLate, !isReplay, !message.isRestated, !message.isRenewal {
            decisions.announce(.unshown(late: [location], passed: [], RoomUser(location.user, in: room)))
        }
        if location.position == nil, isDevicesNews || !isReplay && message.isWithdrawal {
            decisions.announce(.positionWithdrawn(RoomUser(location.user, in: room)))
        }
        if isDevicesNews, location.position != nil {
            try checkIsFresh(location, ttl: location.ttl?.value ?? settings.locationTTL)
        }
    }

    private func hear(_ claim: DeviceClaim, _ message: Publication, isReplay: Bool) throws(Refusal) {
        let outcome = try claims.heardDevice(claim, message, isReplay: isReplay, isRereading: isRereading, at: moment)
        guard case .withdrawn(let leavesGhost) = outcome else { return }
        if let room = claim.place.room {
            let key = RoomUser(claim.presence.user, in: room)
            if isReplay || coverage.isLoading { positions.expectLeftBehind(by: key) }
            if !isReplay { positions.userSaidOffline(key) }
        }
        if !isReplay, claim.presence.body == .presence(online: true) {
            try checkIsFresh(claim.presence, ttl: claim.presence.ttl?.value)
        }
        guard leavesGhost else { return }
        throw Refusal(
            "this offline is not retained but the online before it was, so the user will be back when a gateway "
                + "next starts. Retain the will too, or name the user in the topic")
    }

    /// Its table hears it only at the end of the step, and the positions that are replayed next are judged by it.
    private func hearGrace(at path: String, _ message: Publication) {
        guard let key = try? GraceRecord.key(of: path),
            let grace = try? GraceRecord.Value(message.payload, of: key.user, limits: settings.appLimits)
        else { return }
        occupancy.rosters.addInGrace(message.run == nil ? grace.withoutDoor : grace, of: key)
    }

    private func tableMessage(_ message: Publication, isReplay: Bool) -> TableMessage {
        var content = message
        content.topic = topics.path(of: message.topic) ?? message.topic
        return TableMessage(content, by: isReplay ? .unknown : writer(of: message))
    }

    private func writer(of message: Publication) -> TableMessage.Writer {
        guard let run = message.run else { return .person }
        return run == runs.own ? .thisRun : .anotherRun
    }

    /// What is hidden as soon as it is published was most likely dated by a wrong clock.
    private func checkIsFresh(_ signal: Signal, ttl: Seconds?) throws(Refusal) {
        guard let ttl, case let age = moment.now - moment.instant(of: signal.time), age >= ttl else { return }
        throw Refusal(
            "it is dated \(Int(age)) s ago, which is past its ttl, so it is hidden. If it is fresh, set the clocks of its "
                + "sender and of this gateway by NTP, or leave its time out")
    }
}

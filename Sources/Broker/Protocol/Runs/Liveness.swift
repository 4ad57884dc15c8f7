import JSON
import MQTT
import Time

/// This run's heartbeat, and the lives and deaths of the others.
final class Liveness {
    enum Change {
        case appeared(RunID)
        case ended(RunID)
        /// One of our own heartbeats did not come back, so the broker is dropping messages for us.
        case missedOwnBeat
    }

    /// Leases and `ttl`s are judged by each gateway's own clock.
    private static let tolerableSkew: Seconds = 30

    var identity = RootIdentity(appID: nil)
    private var strangers = Reminders()
    private let runs: RunTable
    private let proofs: Proofs
    private let topics: Topics
    private let decisions: Decisions
    private var nextBeat: Seconds = 0
    private var lastBeat: Seconds = 0
    private var lastAcknowledged: Seconds = 0
    /// Ended runs whose heartbeat may still be on the broker. Deleting it tells a run that was only frozen.
    private var unburied: Set<RunID> = []
    /// The uptimes in our heartbeats that were sent after the last one that came back. It is nil until one has come
    /// back.
    private var unheardBeats: [Seconds]?
    private var skewReportedAt = -Seconds.infinity

    init(runs: RunTable, proofs: Proofs, topics: Topics, decisions: Decisions) {
        self.runs = runs
        self.proofs = proofs
        self.topics = topics
        self.decisions = decisions
    }

    /// False once the others must have given this run up, as after a long pause.
    func isAlive(at now: Seconds) -> Bool { now < lastAcknowledged + Timing.silence }

    func runStarted(at moment: Moment) {
        lastAcknowledged = moment.now
        beat(at: moment)
    }

    /// The others must know at once, since only a run that is ready may lead.
    func setReadiness(_ isReady: Bool, at moment: Moment) {
        guard isReady != runs.isOwnReady else { return }
        runs.setOwnReadiness(isReady, at: moment.now)
        beat(at: moment)
    }

    func runStopped(at now: Seconds) -> [Change] {
        guard let run = runs.stop(at: now) else { return [] }
        unburied.insert(run)
        return [.ended(run)]
    }

    func stoppedListening() { unheardBeats = nil }

    func acknowledged(sentAt: Seconds) { lastAcknowledged = max(lastAcknowledged, sentAt) }

    func heard(_ message: Publication, of run: RunID, isReplay: Bool, at moment: Moment) -> [Change] {
        let now = moment.now
        guard run != runs.own else { return heardOwn(message, isReplay: isReplay, at: now) }
        guard !message.payload.isEmpty else {
            unburied.remove(run)
            runs.heardWill(of: run, at: now)
            return []
        }
        let fields = try? JSONValue(parsing: message.payload)
        let isReady = fields?["ready"]?.bool == true
        if !runs.hasEnded(run), let conflict = identity.conflict(with: fields, of: run) {
            guard goesBefore(run, isReady: isReady) else {
                decisions.act(.standAside(conflict))
                return []
            }
            if strangers.isDue(about: run.description, at: now) { decisions.act(.notice(.strangerJoined(run))) }
        }
        proofs.heard(heartbeat: message, of: run)
        if !isReplay { compareClock(of: run, with: fields?["time"], at: moment) }
        if let count = fields?["replayed"]?.number.flatMap({ Int(exactly: $0.value) }) { runs.noteReplay(of: count) }
        defer { runs.note(appID: fields?["app_id"]?.string, of: run) }
        defer {
            runs.note(
                isStopping: fields?["stopping"]?.bool == true, claimsSession: fields?["session"]?.bool == true, of: run)
        }
        switch runs.heard(run, isLive: !isReplay, isReady: isReady, uptime: fields?["uptime"]?.number?.value, at: now) {
        case .none: return []
        case .hasEnded:
            unburied.insert(run)
            return []
        case .becameReady:
            // So that it learns at once who leads.
            beat(at: moment)
            return []
        case .appeared:
            if !isReplay { nextBeat = now }
            return [.appeared(run)]
        }
    }

    func tick(isListening: Bool, hasLoaded: Bool, at moment: Moment) -> [Change] {
        let now = moment.now
        // A silence is judged when a heartbeat of ours comes back, so do not keep it waiting for the next.
        let needsVerdict = isListening && now >= lastBeat + 1 && runs.hasSilence(at: now)
        if now >= nextBeat || needsVerdict { beat(at: moment) }
        guard isListening else { return [] }
        if now >= runs.startedAt + Timing.warmUp {
            for run in unburied { decisions.act(.publish(.deletion(of: topics.heartbeat(run)), in: nil)) }
            unburied = []
        }
        // Until then we may not have heard that an ended run's members are with its successor.
        return hasLoaded ? ended(runs.endWilled(at: now), wereSilent: false) : []
    }

    func removeAbsent(at now: Seconds) -> [Change] { ended(runs.endAbsent(at: now), wereSilent: false) }

    private func heardOwn(_ message: Publication, isReplay: Bool, at now: Seconds) -> [Change] {
        guard !message.payload.isEmpty else {
            decisions.act(.restart(reason: "this run's will fired, or another gateway gave it up"))
            return []
        }
        guard !isReplay, let fields = try? JSONValue(parsing: message.payload),
            let sentAt = fields["uptime"]?.number?.value
        else { return [] }
        if fields["ready"]?.bool == true { runs.heardOwnReadiness(at: now) }
        if fields["session"]?.bool == true, sentAt + 0.001 >= runs.claimedSessionAt {
            runs.hasHeardOwnClaimToSession = true
        }
        let hasMissedOne = unheardBeats?.contains { $0 < sentAt } == true
        unheardBeats = unheardBeats?.filter { $0 > sentAt } ?? []
        guard !hasMissedOne else {
            runs.forgiveSilence(at: now)
            return [.missedOwnBeat]
        }
        let silent = runs.endSilent(heardUpTo: min(sentAt, now), at: now)
        unburied.formUnion(silent)
        return ended(silent, wereSilent: true)
    }

    private func compareClock(of run: RunID, with time: JSONValue?, at moment: Moment) {
        guard let theirs = time?.string.flatMap(Timestamp.init(iso8601:)),
            case let skew = theirs.seconds - moment.wall.seconds,
            abs(skew) > Self.tolerableSkew, moment.now > skewReportedAt + 600
        else { return }
        skewReportedAt = moment.now
        decisions.act(.notice(.clockDiffers(run, by: Int(skew.rounded()))))
    }

    /// Two gateways that do not belong together may both have found the root free. The one that is serving stays, or else
    /// the older.
    private func goesBefore(_ run: RunID, isReady: Bool) -> Bool {
        guard isReady == runs.isOwnReady else { return runs.isOwnReady }
        return runs.own.map { $0 < run } ?? true
    }

    private func ended(_ over: [RunID], wereSilent: Bool) -> [Change] {
        for run in over { decisions.act(.notice(.runEnded(run, wasSilent: wereSilent))) }
        return over.map(Change.ended)
    }

    func beat(at moment: Moment) {
        guard let run = runs.own else { return }
        lastBeat = moment.now
        nextBeat = moment.now + Timing.heartbeat
        let uptime = (moment.now * 1000).rounded(.down) / 1000
        unheardBeats?.append(uptime)
        let payload: JSONObject = [
            "run": run.description, "online": true, "time": moment.wall, "uptime": uptime,
            "ready": runs.isOwnReady, "stopping": runs.isStopping ? true : nil,
            "session": runs.claimsSession ? true : nil,
            "protocol": RootIdentity.protocolNumber, "app_id": identity.appID,
            "replayed": runs.longestReplay > 0 ? runs.longestReplay : nil,
        ]
        let heartbeat = Publication(
            topics.heartbeat(run), payload.encoded(), retained: true, expiry: Int(Timing.silence))
        decisions.act(.publish(proofs.withKey(heartbeat.by(run)), in: nil, .heartbeat(sentAt: moment.now)))
    }
}

import JSON
import MQTT
import Time

/// This run's heartbeat, and the lives and deaths of the others.
final class Liveness {
    enum Change {
        case appeared(RunID)
        case ended(RunID)
    }

    private let runs: RunTable
    private let topics: Topics
    private let decisions: Decisions
    private var nextBeat: Seconds = 0
    private var lastBeat: Seconds = 0
    private var lastAcknowledged: Seconds = 0
    /// Ended runs whose heartbeat may still be on the broker. Deleting it tells a run that was only frozen.
    private var unburied: Set<RunID> = []

    init(runs: RunTable, topics: Topics, decisions: Decisions) {
        (self.runs, self.topics, self.decisions) = (runs, topics, decisions)
    }

    /// False once the others must have given this run up, as after a long pause.
    func isAlive(at now: Seconds) -> Bool { now < lastAcknowledged + Timing.silence }

    func runStarted(at moment: Moment) {
        lastAcknowledged = moment.now
        beat(at: moment)
    }

    func runStopped(at now: Seconds) -> [Change] {
        guard let run = runs.stop(at: now) else { return [] }
        unburied.insert(run)
        return [.ended(run)]
    }

    func acknowledged(sentAt: Seconds) { lastAcknowledged = max(lastAcknowledged, sentAt) }

    func heard(_ message: Publication, of run: RunID, isReplay: Bool, at moment: Moment) -> [Change] {
        let now = moment.now
        guard run != runs.own else { return heardOwn(message, isReplay: isReplay, at: now) }
        guard !message.payload.isEmpty else {
            unburied.remove(run)
            runs.heardWill(of: run, at: now)
            return []
        }
        switch runs.heard(run, isLive: !isReplay, at: now) {
        case .none: return []
        case .hasEnded:
            unburied.insert(run)
            return []
        case .appeared:
            // So that a newcomer learns at once who leads.
            if !isReplay { beat(at: moment) }
            return [.appeared(run)]
        }
    }

    func tick(isListening: Bool, at moment: Moment) -> [Change] {
        let now = moment.now
        // A silence is judged when a heartbeat of ours comes back, so do not keep it waiting for the next.
        let needsVerdict = isListening && now >= lastBeat + 1 && runs.hasSilence(at: now)
        if now >= nextBeat || needsVerdict { beat(at: moment) }
        guard isListening else { return [] }
        if now >= runs.startedAt + Timing.warmUp {
            for run in unburied { decisions.act(.publish(.deletion(of: topics.heartbeat(run)))) }
            unburied = []
        }
        return ended(runs.endWilled(at: now), wereSilent: false)
    }

    func removeAbsent(at now: Seconds) -> [Change] { ended(runs.endAbsent(at: now), wereSilent: false) }

    private func heardOwn(_ message: Publication, isReplay: Bool, at now: Seconds) -> [Change] {
        guard !message.payload.isEmpty else {
            decisions.act(.restart(reason: "this run's will fired, or another gateway gave it up"))
            return []
        }
        guard !isReplay, let sentAt = (try? JSONValue(parsing: message.payload))?["uptime"]?.number?.value else {
            return []
        }
        let silent = runs.endSilent(heardUpTo: min(sentAt, now), at: now)
        unburied.formUnion(silent)
        return ended(silent, wereSilent: true)
    }

    private func ended(_ over: [RunID], wereSilent: Bool) -> [Change] {
        for run in over { decisions.act(.notice(.runEnded(run, wasSilent: wereSilent))) }
        return over.map(Change.ended)
    }

    private func beat(at moment: Moment) {
        guard let run = runs.own else { return }
        lastBeat = moment.now
        nextBeat = moment.now + Timing.heartbeat
        let uptime = (moment.now * 1000).rounded(.down) / 1000
        let payload: JSONObject = ["run": run.description, "online": true, "time": moment.wall, "uptime": uptime]
        let heartbeat = Publication(
            topics.heartbeat(run), payload.encoded(), retained: true, expiry: Int(Timing.silence))
        decisions.act(.beat(heartbeat.by(run), .heartbeat(sentAt: moment.now)))
    }
}

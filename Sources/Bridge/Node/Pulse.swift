import JSON
import MQTT
import Time

/// This run's heartbeat, and the lives and deaths of the others.
final class Pulse {
    private let context: NodeContext
    private let claims: ClaimLedger
    private var nextBeat: Seconds = 0
    private var lastBeat: Seconds = 0
    private var lastAcknowledged: Seconds = 0
    /// Ended runs whose heartbeat may still be on the broker. Deleting it tells a run that was only frozen.
    private var unburied: Set<RunID> = []

    init(_ context: NodeContext, claims: ClaimLedger) { (self.context, self.claims) = (context, claims) }

    func runStarted() {
        lastAcknowledged = context.now
        beat()
    }

    func runStopped(_ run: RunID) {
        unburied.insert(run)
        claims.runEnded(run)
    }

    func acknowledged(sentAt: Seconds) { lastAcknowledged = max(lastAcknowledged, sentAt) }

    func heard(_ message: Publication, of run: RunID, isReplay: Bool) {
        guard run != context.runs.own else { return heardOwn(message, isReplay: isReplay) }
        guard !message.payload.isEmpty else {
            unburied.remove(run)
            return context.runs.heardWill(of: run, at: context.now)
        }
        switch context.runs.heard(run, isLive: !isReplay, pass: context.pass, at: context.now) {
        case .none: break
        case .hasEnded: unburied.insert(run)
        case .appeared:
            claims.runAppeared(run)
            // So that a newcomer learns at once who leads.
            if !isReplay { nextBeat = context.now }
        }
    }

    /// False once the others must have given this run up, as after a long pause.
    var isAlive: Bool { context.now < lastAcknowledged + Timing.silence }

    func tick(isListening: Bool) {
        // A silence is judged when a heartbeat of ours comes back, so do not keep it waiting for the next.
        let needsVerdict = isListening && context.now >= lastBeat + 1 && context.runs.hasSilence(at: context.now)
        if context.now >= nextBeat || needsVerdict { beat() }
        guard isListening else { return }
        ended(context.runs.endWilled(at: context.now), wereSilent: false)
        guard context.now >= context.runs.startedAt + Timing.warmUp else { return }
        for run in unburied { context.act(.publish(.deletion(of: context.topics.heartbeat(run)))) }
        unburied = []
    }

    func removeAbsent() { ended(context.runs.endAbsent(from: context.pass, at: context.now), wereSilent: false) }

    private func heardOwn(_ message: Publication, isReplay: Bool) {
        guard !message.payload.isEmpty else {
            return context.act(.restart(reason: "this run's will fired, or another gateway gave it up"))
        }
        guard !isReplay, let sentAt = (try? JSONValue(parsing: message.payload))?["uptime"]?.number?.value else {
            return
        }
        let silent = context.runs.endSilent(heardUpTo: min(sentAt, context.now), at: context.now)
        unburied.formUnion(silent)
        ended(silent, wereSilent: true)
    }

    private func ended(_ runs: [RunID], wereSilent: Bool) {
        for run in runs {
            context.act(.notice(.runEnded(run, wasSilent: wereSilent)))
            claims.runEnded(run)
        }
    }

    private func beat() {
        guard let run = context.runs.own else { return }
        (lastBeat, nextBeat) = (context.now, context.now + Timing.heartbeat)
        let uptime = (context.now * 1000).rounded(.down) / 1000
        let payload: JSONObject = ["run": run.description, "online": true, "time": context.wall, "uptime": uptime]
        let heartbeat = Publication(
            context.topics.heartbeat(run), payload.encoded(), retained: true, expiry: Int(Timing.silence))
        context.act(.beat(heartbeat.by(run), .heartbeat(sentAt: context.now)))
    }
}

import MQTT
import Signals
import Text

/// What the connections to the broker tell a node.
extension Node {
    package func runStarted(_ run: RunID) {
        step {
            runs.start(run, at: moment.now)
            proofs.runStarted(run)
            liveness.runStarted(at: moment)
            ownClaims.runStarted(run)
            positions.mayBeOutOfStep = false
        }
    }

    package func runStopped() {
        step {
            stoppedListening()
            ownClaims.runStopped()
            follow(liveness.runStopped(at: moment.now))
        }
    }

    /// A new connection is subscribed to everything live. Comes after `runStarted`.
    package func listenerOpened() {
        step {
            (sequence, lastHeard) = (PacketSequence(), moment.now)
            runs.startedListening(at: moment.now)
            claims.startedListening()
            follow(loader.startedListening(at: moment.now))
        }
    }

    package func listenerClosed() { step(stoppedListening) }

    package func willOpened(for subject: Subject) { step { ownClaims.willOpened(for: subject, at: moment.now) } }

    package func willClosed(for subject: Subject) { step { ownClaims.willClosed(for: subject, at: moment.now) } }

    package func acknowledged(_ receipt: Receipt) {
        step {
            switch receipt {
            case .heartbeat(let sentAt): liveness.acknowledged(sentAt: sentAt)
            case .withdrawal(let subject): ownClaims.withdrawalAcknowledged(subject)
            case .claim: break
            }
        }
    }

    /// Sending it again would change nothing.
    package func refusedForGood(_ receipt: Receipt, because reason: Refusal) {
        guard case .claim(.member(let place, let user)) = receipt else { return }
        step { decisions.announce(.claimRefused(user, place, reason)) }
    }

    /// Every message on the listening connection, whoever subscribed to it, since a gap in their ids shows a loss.
    package func received(_ message: MQTTMessage) {
        guard !hasWithdrawn else { return }
        step {
            if message.id > 0 { noteArrival(of: message.id) }
            let isReplay = message.subscription == Self.replay
            guard isReplay ? message.content.isRetained : message.subscription ?? Self.live == Self.live else { return }
            if isReplay && message.id == 0 { loader.replayedAtQoS0(topic: message.content.topic) }
            hear(message.content, isReplay: isReplay)
        }
    }

    func stoppedListening() {
        lastHeard = nil
        positions.mayBeOutOfStep = true
        loader.stoppedListening()
        reviewStanding()
    }

    func follow(_ changes: [Liveness.Change]) {
        for change in changes {
            switch change {
            case .appeared(let run), .ended(let run): claims.recount(run)
            }
        }
    }

    func follow(_ actions: [Loader.Action]) {
        for action in actions {
            switch action {
            case .startPass:
                runs.passStarted()
                claims.passStarted()
                positions.passStarted()
            case .request(let stage, let number):
                decisions.act(.load(filter: topics.retainedState[stage], fences: fences(number, qos: [0, 1])))
            case .fenceAgain(let number): decisions.act(.load(filter: nil, fences: fences(number, qos: [1])))
            case .renewListener:
                lastHeard = nil
                decisions.act(.renewListener)
            case .finished(let isComplete): loadFinished(isComplete: isComplete)
            case .settled:
                follow(liveness.removeAbsent(at: moment.now))
                claims.removeAbsent()
                positions.removeAbsent()
            }
        }
    }

    private func loadFinished(isComplete: Bool) {
        positions.loadFinished()
        positions.sweep(where: runs.wasOwn)
        decisions.act(.notice(.loaded(isComplete: isComplete)))
        if standing == .leading { decisions.act(.assertStatus) }
        admissions.reviewAll()
        reviewStanding()
    }

    private func noteArrival(of id: Int) {
        lastHeard = moment.now
        let missed = sequence.missed(before: id)
        guard missed > 0 else { return }
        decisions.act(.notice(.dropped(count: missed)))
        runs.forgiveSilence(at: moment.now)
        positions.mayBeOutOfStep = true
        loader.lost(missed, at: moment.now)
    }

    private func fences(_ number: Int, qos levels: [Int]) -> [Publication] {
        guard let run = runs.own else { return [] }
        return levels.map { qos in
            var fence = Publication(topics.fence(run), Bytes(String(number)))
            fence.qos = qos
            return fence.with("qos", String(qos))
        }
    }
}

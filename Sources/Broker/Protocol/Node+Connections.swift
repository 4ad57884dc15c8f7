import MQTT
import Signals

/// What the connections to the broker tell a node.
extension Node {
    package func runStarted(_ run: RunID, on guarantees: BrokerGuarantees, nodes: Int) {
        step {
            coverage.session.guarantees = guarantees
            // A broker that numbers packets as Mosquitto does is one process, so a list names its stand-ins.
            coverage.session.nodeCount = guarantees.numbersPackets ? 1 : nodes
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

    /// A new listening connection, which has no subscription yet. Comes after `runStarted`.
    package func listenerOpened() {
        step {
            lastHeard = moment.now
            runs.startedListening(at: moment.now)
            claims.startedListening()
            coverage.listenerOpened()
        }
    }

    package func listenerClosed() { step(stoppedListening) }

    package func subscribed(to filter: String, isGranted: Bool) {
        step { coverage.subscribed(to: filter, isGranted: isGranted) }
    }

    package func readerClosed(_ reader: Reader) { step { coverage.readerClosed(reader) } }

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

    /// Every message on the listening connection, whoever subscribed to it, since a gap in their ids may show a loss.
    package func received(_ message: MQTTMessage) {
        guard !hasWithdrawn else { return }
        step {
            if message.id > 0 { noteArrival(of: message.id) }
            coverage.receivedLive(message)
        }
    }

    package func received(_ message: MQTTMessage, on reader: Reader) {
        if !hasWithdrawn { step { coverage.received(message, on: reader) } }
    }

    func stoppedListening() {
        lastHeard = nil
        liveness.stoppedListening()
        positions.mayBeOutOfStep = true
        coverage.stoppedListening()
        reviewStanding()
    }

    func follow(_ changes: [Liveness.Change]) {
        for change in changes {
            switch change {
            case .appeared(let run):
                claims.recount(run)
                coverage.appeared(run)
            case .ended(let run): claims.recount(run)
            case .missedOwnBeat:
                // Where packet ids show losses, they have shown this one.
                guard !coverage.session.guarantees.numbersPackets else { break }
                coverage.suspectLoss()
                positions.mayBeOutOfStep = true
            }
        }
    }

    private func noteArrival(of id: Int) {
        lastHeard = moment.now
        let missed = coverage.noteArrival(of: id)
        guard missed > 0 else { return }
        decisions.act(.notice(.dropped(count: missed)))
        runs.forgiveSilence(at: moment.now)
        positions.mayBeOutOfStep = true
    }
}

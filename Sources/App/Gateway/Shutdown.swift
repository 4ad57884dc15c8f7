import BrokerConnections
import BrokerProtocol
import Doors
import Net
import Posts
import Tasks
import Telemetry
import Time

/// Stops a gateway in steps, each of which waits for something and has a limit.
final class Shutdown {
    /// For the broker to acknowledge our withdrawals, and for clients to read their last.
    static let patience: Seconds = 5
    /// For each step of finishing with the kept session.
    private static let sessionPatience: Seconds = 2
    /// For the posts under way to be answered.
    private static let postPatience: Seconds = 5
    /// The part of that in which the last gateway begins new ones.
    private static let lastDeliveries: Seconds = 3

    static let longestBesideDrain = patience + postPatience + 3 * sessionPatience

    private let bridge: MQTTBridge
    private let session: RootSession
    private let doors: [any Door]
    private let fleets: FleetTasks
    private let network: Network
    private let log: Log
    private let stopListening: () -> Void
    private let done: () -> Void
    private var drainEnd: Seconds = 0
    private var timer: Timer?

    init(
        bridge: MQTTBridge, session: RootSession, doors: [any Door], fleets: FleetTasks, network: Network, log: Log,
        stopListening: @escaping () -> Void, done: @escaping () -> Void
    ) {
        self.bridge = bridge
        self.session = session
        self.doors = doors
        self.fleets = fleets
        self.network = network
        self.log = log
        self.stopListening = stopListening
        self.done = done
    }

    private var posts: PostOffice { fleets.posts }
    private var now: Seconds { network.loop.now }

    /// The first half of the drain is for a load balancer to notice that we are not ready.
    func start(drain: Seconds) {
        if drain > 0 {
            log.info("stopping: not ready; listening for \(drain / 2) s more, then closing sockets over as long again")
        }
        drainEnd = now + drain
        bridge.node.prepareToStop()
        wait { [self] in
            now >= drainEnd - drain / 2
        } then: { [self] in
            dismissClients()
        }
    }

    func cutDrainShort() { drainEnd = min(drainEnd, now) }

    /// Evenly, so that they do not reach the other gateways as one herd.
    private func dismissClients() {
        log.info("stopping: closing sockets and withdrawing claims")
        stopListening()
        let start = now
        let dismissals = now < drainEnd ? doors.flatMap(\.dismissals).shuffled() : []
        var dismissed = 0
        wait { [self] in
            guard now < drainEnd else { return true }
            let due = Int((Double(dismissals.count) * (now - start) / (drainEnd - start)).rounded(.up))
            for dismiss in dismissals[dismissed..<due] { dismiss() }
            dismissed = due
            return dismissed == dismissals.count
        } then: { [self] in
            for door in doors { door.shutDown() }
            finishSession()
        }
    }

    /// What our own apps sent last is dealt with too, since there may be no next leader for a long while.
    private func finishSession() {
        let start = now
        var isFinished = false
        wait { [self] in
            bridge.hasSentAll || bridge.node.standing != .leading || now >= start + Self.sessionPatience
        } then: { [self] in
            session.finish { isFinished = true }
            wait { [self] in
                if now >= start + 2 * Self.sessionPatience { session.cutFinishingShort() }
                return isFinished || bridge.node.standing != .leading || now >= start + 3 * Self.sessionPatience
            } then: { [self] in
                finishPosts()
            }
        }
    }

    /// The next leader starts from the table as soon as our heartbeat has gone, and would repeat what is still in it.
    private func finishPosts() {
        let start = now
        let isLast = !bridge.node.hasSuccessor
        fleets.sayLastStats()
        posts.hurry()
        wait { [self] in
            !isLast || !posts.hasDeliverable || now >= start + Self.lastDeliveries
        } then: { [self] in
            posts.hold()
            wait { [self] in
                !posts.isSending || now >= start + Self.postPatience
            } then: { [self] in
                posts.logWhatIsLeft()
                withdraw(until: now + Self.patience)
            }
        }
    }

    /// For a client that is behind, the word to reconnect is at the end of its backlog.
    private func withdraw(until deadline: Seconds) {
        bridge.node.withdrawEverything()
        wait { [self] in
            bridge.hasSentAll || now >= deadline
        } then: { [self] in
            bridge.disconnect()
            wait { [self] in
                !network.hasUnsentBytes || now >= deadline
            } then: { [self] in
                done()
            }
        }
    }

    private func wait(until isReady: @escaping () -> Bool, then next: @escaping () -> Void) {
        timer = Timer(network.loop) { [unowned self] in
            if isReady() { network.loop.atEndOfTurn(next) } else { timer?.start(after: 0.01) }
        }
        timer?.start(after: 0.01)
    }
}

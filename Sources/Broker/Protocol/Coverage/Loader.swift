import MQTT
import Text
import Time

/// Replays retained state on a connection of its own, so that a long replay keeps no live message waiting.
///
/// A fence is published behind each request. On this connection it shows where the replay ends. On the listening one it
/// shows that all which happened before the replay has been heard, so the replay is held back until then. Whatever was
/// heard live since the load began is newer than its replayed copy.
final class Loader {
    private static let passLimit = 3
    /// Where a fence may overtake a replay, that is taken to have ended with its sentinel and so long without a message.
    private static let quiet: Seconds = 0.2
    /// Another node that has said nothing for so long, or whose fence does not reach ours, is left out.
    private static let nodePatience: Seconds = 5

    var hear: (Publication) -> Void = { _ in }
    /// Since when its connection to the run's own node has been failing.
    private(set) var failingSince: Seconds?
    private(set) var startedAt: Seconds = 0
    private let role: Reader.Role
    private let session: Session
    private var load: Load?
    private var sequence = PacketSequence()
    private var openNodes: Set<Int> = []

    init(_ role: Reader.Role, session: Session) { (self.role, self.session) = (role, session) }

    var isIdle: Bool { load == nil }

    private var unsubscribesAtOnce: Bool { session.guarantees.numbersPackets && session.guarantees.replaysInOrder }

    func start(_ stages: [[String]], holdingPositions: Bool = false, then finish: @escaping (LoadOutcome) -> Void) {
        let load = Load(stages, holdsPositions: holdingPositions, proof: LoadProof(session.guarantees), finish: finish)
        self.load = load
        startedAt = session.now
        startPass(of: load)
    }

    /// With its connections, so that nothing more of a load can come.
    func stop() {
        load = nil
        failingSince = nil
        openNodes.forEach(close)
    }

    func heardLive(_ message: Publication) {
        guard let load, message.isRetained else { return }
        load.heardLive.insert(message.topic.hashValue)
        load.liveCount += 1
    }

    func fenceHeardLive(_ number: Int) {
        guard let load, load.request?.fence == number else { return }
        load.request?.isListenerLevel = true
        advance(load)
    }

    func received(_ message: MQTTMessage, from node: Int) {
        if session.guarantees.numbersPackets, message.id > 0, case let missed = sequence.missed(before: message.id),
            missed > 0
        {
            session.decisions.act(.notice(.dropped(count: missed)))
            load?.proof.lostSome()
        }
        guard let load, load.request?.node == node else { return }
        if message.content.isRetained { return replayed(message, in: load) }
        guard let (number, isQuick) = session.fence(in: message.content), number == load.request?.fence else { return }
        failingSince = nil
        if isQuick { load.request?.hasQuickFence = true }
        if load.request?.hasFence == false { load.request?.lastArrival = session.now }
        // Where it only begins the wait for a lull, either will do, and a full window may have cost the other.
        if !isQuick || !session.guarantees.replaysInOrder { load.request?.hasFence = true }
        advance(load)
    }

    /// The load goes on at the next tick.
    func connectionClosed(to node: Int) {
        openNodes.remove(node)
        sequence = PacketSequence()
        guard let load, load.request?.node == node else { return }
        load.request = nil
        if node > 0 { session.nodesOutOfReach.insert(node) } else { failingSince = failingSince ?? session.now }
    }

    func tick() {
        guard let load, !load.isReleasing else { return }
        guard let request = load.request else { return proceed(with: load) }
        guard !isAnswered(request) else { return advance(load) }
        if request.node > 0, session.now >= request.lastArrival + Self.nodePatience {
            close(request.node)
            connectionClosed(to: request.node)
        } else if session.now >= request.fencedAt + Timing.fenceWait {
            load.request?.fencedAt = session.now
            let sentinel = [session.sentinel].compactMap { $0 }.map(subscription)
            send(ReadRequest(subscribing: sentinel, fences: session.fences(request.fence, qos: [1])), to: request.node)
        }
    }

    private func isAnswered(_ request: Load.Request) -> Bool {
        request.hasFence && request.isListenerLevel && (request.hasSentinel || session.guarantees.replaysInOrder)
    }

    /// On a quick unsubscription ejabberd can drop a filter that another client still has, so a scope's is spelled as no
    /// listener's is.
    private static func respelled(_ filter: String) -> String {
        guard let scope = filter.removing(suffix: "/#"), !scope.contains(byte: "+") else { return filter }
        return scope + "/+/#"
    }

    private func subscription(to filter: String) -> Subscription {
        var subscription = Subscription(filter, mode: .withReplay)
        // Acknowledgements that show nothing only fill the broker's queue, at whose limit some disconnect.
        subscription.qos = session.guarantees.numbersPackets ? 1 : 0
        return subscription
    }

    private func startPass(of load: Load) {
        load.proof.startPass()
        (load.stage, load.node) = (0, 0)
        proceed(with: load)
    }

    private func proceed(with load: Load, hasMeasured: Bool = false) {
        while session.nodesOutOfReach.contains(load.node) { load.node += 1 }
        if load.node >= session.nodeCount { (load.stage, load.node) = (load.stage + 1, 0) }
        guard load.stage >= load.stages.count else {
            return ask(node: load.node, for: load.stages[load.stage], in: load, isMeasuring: false)
        }
        let verdict = load.proof.verdict(heardLive: load.heardLive, longestReplay: session.runs.longestReplay)
        if case .needsLongerReplay(let node) = verdict, !hasMeasured, !session.nodesOutOfReach.contains(node) {
            return ask(node: node, for: [session.topics.everything], in: load, isMeasuring: true)
        }
        guard verdict == .whole || load.proof.passes >= Self.passLimit else { return startPass(of: load) }
        release(load) { [self] in
            self.load = nil
            let isPartial = session.nodesDiffer && !session.nodesOutOfReach.isEmpty
            load.finish(verdict != .whole ? .short : isPartial ? .partial : .whole)
        }
    }

    private func ask(node: Int, for filters: [String], in load: Load, isMeasuring: Bool) {
        if sequence.needsFreshConnection { close(node) }
        let filters = filters.map(Self.respelled) + [session.sentinel].compactMap { $0 }
        let (fence, now) = (session.nextFence(), session.now)
        load.request = Load.Request(
            filters: filters, node: node, fence: fence, isMeasuring: isMeasuring, fencedAt: now, lastArrival: now)
        if node == 0 { load.firstNode.heardLive = load.liveCount }
        var request = ReadRequest(fences: session.fences(fence, qos: [0, 1]))
        request.subscribing = filters.map(subscription)
        if unsubscribesAtOnce { request.unsubscribing = filters }
        // With this, everything is at least one message more than any part of it.
        if isMeasuring, let run = session.runs.own {
            request.marker = Publication(
                session.topics.heartbeat(run) + "/more", Bytes("1"), retained: true, expiry: 10)
        }
        send(request, to: node)
    }

    private func replayed(_ message: MQTTMessage, in load: Load) {
        let topic = message.content.topic
        session.replayedCount += 1
        load.request?.count += 1
        load.request?.lastArrival = session.now
        if session.sentinel != nil, topic == session.runs.own.map(session.topics.heartbeat) {
            load.request?.hasSentinel = true
        }
        guard load.request?.isMeasuring == false else { return }
        if session.nodeCount > 1 { load.request?.digest ^= topic.hashValue }
        if session.topics.isOfRun(topic) { session.replayedHeartbeats.insert(topic) }
        load.proof.replayed(message)
        if load.holdsPositions, session.topics.isLocation(topic) {
            load.heldPositions.append(message.content)
        } else if load.request?.isListenerLevel == true, load.held.isEmpty {
            pass(message.content, of: load)
        } else {
            load.held.append(message.content)
        }
    }

    private func pass(_ message: Publication, of load: Load) {
        if load.heardLive.isEmpty || !load.heardLive.contains(message.topic.hashValue) { hear(message) }
    }

    private func advance(_ load: Load) {
        guard load.request?.isListenerLevel == true else { return }
        release(load, positionsToo: false) { [self] in
            guard let request = load.request, isAnswered(request),
                session.guarantees.replaysInOrder || session.now >= request.lastArrival + Self.quiet
            else { return }
            end(request, of: load)
        }
    }

    /// Passes on what is held, over as many turns as that takes.
    private func release(_ load: Load, positionsToo: Bool = true, then finish: @escaping () -> Void) {
        guard !load.isReleasing else { return }
        load.isReleasing = true
        session.upkeep.local.drain { [self] in
            guard self.load === load else { return false }
            if let message = load.held.popFirst() ?? (positionsToo ? load.heldPositions.popFirst() : nil) {
                pass(message, of: load)
                return true
            }
            load.isReleasing = false
            finish()
            return false
        }
    }

    private func end(_ request: Load.Request, of load: Load) {
        load.request = nil
        if !unsubscribesAtOnce { send(ReadRequest(unsubscribing: request.filters), to: request.node) }
        if session.guarantees.replaysInOrder, !request.hasQuickFence { load.proof.lostSome() }
        if request.isMeasuring {
            session.runs.noteReplay(of: request.count)
            return proceed(with: load, hasMeasured: true)
        }
        load.proof.noteReplay(of: request.count, by: request.node)
        if request.node == 0 { load.firstNode.digest = request.digest }
        if load.firstNode.heardLive == load.liveCount, load.firstNode.digest != request.digest {
            session.nodesDiffer = true
        }
        load.node += 1
        proceed(with: load)
    }

    private func send(_ request: ReadRequest, to node: Int) {
        openNodes.insert(node)
        session.decisions.act(.read(Reader(role: role, node: node), request))
    }

    private func close(_ node: Int) {
        if openNodes.remove(node) != nil { session.decisions.act(.closeReader(Reader(role: role, node: node))) }
        sequence = PacketSequence()
    }
}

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

    init(_ role: Reader.Role, session: Session) {
        self.role = role
        self.session = session
    }

    var isIdle: Bool { load == nil }

    /// With `hearing`, that gets the messages in place of `hear`.
    func start(
        _ stages: [[String]], holdingPositions: Bool = false, hearing: ((Publication) -> Void)? = nil,
        then finish: @escaping (LoadOutcome) -> Void
    ) {
        let load = Load(stages, holdsPositions: holdingPositions, method: session.method, finish: finish)
        load.hear = hearing
        self.load = load
        startedAt = session.now
        startPass(of: load)
    }

    /// Abandons the load and closes its connections, so that no more of its messages can arrive.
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
        let missed = session.method.missed(before: message, in: &sequence)
        if missed > 0 {
            session.decisions.act(.notice(.dropped(count: missed)))
            load?.proof.lostSome()
        }
        guard let load, load.request?.node == node else { return }
        if message.content.isRetained { return replayed(message, in: load) }
        guard let (number, isQuick) = session.fence(in: message.content), number == load.request?.fence else { return }
        failingSince = nil
        if load.request?.hasFence == false { load.request?.lastArrival = session.now }
        if isQuick { load.request?.hasQuickFence = true } else { load.request?.hasFence = true }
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
        guard !isAnswered(request, of: load) else { return advance(load) }
        if request.node > 0, session.now >= request.lastArrival + Self.nodePatience {
            close(request.node)
            connectionClosed(to: request.node)
        } else if session.now >= request.fencedAt + Timing.fenceWait {
            load.request?.fencedAt = session.now
            let fences = session.fences(request.fence, qos: [1])
            send(ReadRequest(subscribing: load.method.reminder, fences: fences), to: request.node)
        }
    }

    private func isAnswered(_ request: Load.Request, of load: Load) -> Bool {
        if case .unanswered = load.method.progress(of: request) { false } else { request.isListenerLevel }
    }

    /// On a quick unsubscription ejabberd can drop a filter that another client still has, so a scope's is spelled as no
    /// listener's is.
    private static func respelled(_ filter: String) -> String {
        guard let scope = filter.removing(suffix: "/#"), !scope.contains(byte: "+") else { return filter }
        return scope + "/+/#"
    }

    private func startPass(of load: Load) {
        load.proof.startPass()
        load.stage = 0
        load.node = 0
        proceed(with: load)
    }

    private func proceed(with load: Load) {
        while session.nodesOutOfReach.contains(load.node) { load.node += 1 }
        if load.node >= session.nodeCount {
            load.stage += 1
            load.node = 0
        }
        if load.stage < load.stages.count {
            ask(node: load.node, for: load.stages[load.stage], in: load, isMeasuring: false)
        } else {
            judge(load, hasMeasured: false)
        }
    }

    /// At the end of a pass.
    private func judge(_ load: Load, hasMeasured: Bool) {
        let verdict = load.proof.verdict(heardLive: load.heardLive, longestReplay: load.method.longestReplay)
        if case .needsLongerReplay(let node) = verdict, !hasMeasured, !session.nodesOutOfReach.contains(node) {
            ask(node: node, for: [session.topics.everything], in: load, isMeasuring: true)
            return
        }
        if verdict == .whole {
            let isPartial = session.nodesDiffer && !session.nodesOutOfReach.isEmpty
            finish(load, as: isPartial ? .partial : .whole)
            return
        }
        if load.proof.mayHavePaused, !load.hasSuspectedPause, !load.method.isInOrder {
            // The passes so far may have ended at a pause, so the proof begins again with a longer lull.
            load.hasSuspectedPause = true
            load.method.suspectPause()
            load.proof = load.method.makeProof()
        }
        if load.proof.passes < Self.passLimit { startPass(of: load) } else { finish(load, as: .short) }
    }

    private func finish(_ load: Load, as outcome: LoadOutcome) {
        release(load) { [self] in
            self.load = nil
            load.finish(outcome)
        }
    }

    private func ask(node: Int, for filters: [String], in load: Load, isMeasuring: Bool) {
        if sequence.needsFreshConnection { close(node) }
        let filters = filters.map(Self.respelled)
        let fence = session.nextFence()
        load.request = Load.Request(
            filters: filters, node: node, fence: fence, isMeasuring: isMeasuring, fencedAt: session.now,
            lastArrival: session.now)
        if node == 0 { load.firstNode.heardLive = load.liveCount }
        var request = load.method.opening(for: filters)
        request.fences = session.fences(fence, qos: [0, 1])
        // This extra retained message makes the replay of everything longer than that of any part, so it can show that
        // the part was not cut at a limit.
        if isMeasuring, let run = session.runs.own {
            request.marker = Publication(
                session.topics.heartbeat(run) + "/more", Bytes("1"), retained: true, expiry: 10)
        }
        send(request, to: node)
    }

    private func replayed(_ message: MQTTMessage, in load: Load) {
        guard var request = load.request else { return }
        let topic = message.content.topic
        load.method.replayed(topic, for: &request)
        session.replayedCount += 1
        request.count += 1
        request.lastArrival = session.now
        if session.nodeCount > 1 { request.digest ^= topic.hashValue }
        load.request = request
        guard !request.isMeasuring else {
            load.proof.measured(topic, wasAskedFor: load.filters.matches)
            return
        }
        if session.topics.isOfRun(topic) { session.replayedHeartbeats.insert(topic) }
        load.proof.replayed(message)
        if load.holdsPositions, session.topics.isLocation(topic) {
            load.heldPositions.append(message.content)
        } else if request.isListenerLevel, load.held.isEmpty {
            pass(message.content, of: load)
        } else {
            load.held.append(message.content)
        }
    }

    private func pass(_ message: Publication, of load: Load) {
        if load.heardLive.isEmpty || !load.heardLive.contains(message.topic.hashValue) { (load.hear ?? hear)(message) }
    }

    private func advance(_ load: Load) {
        guard load.request?.isListenerLevel == true else { return }
        release(load, positionsToo: false) { [self] in
            guard let request = load.request, request.isListenerLevel,
                case .over(let hasLostSome) = load.method.progress(of: request)
            else { return }
            if hasLostSome { load.proof.lostSome() }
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
        let spent = load.method.closing(for: request.filters)
        if !spent.isEmpty { send(ReadRequest(unsubscribing: spent), to: request.node) }
        if request.isMeasuring {
            load.method.longestReplay = max(load.method.longestReplay, request.count)
            judge(load, hasMeasured: true)
            return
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

import MQTT
import Time

/// For a broker that may cut a replay short without a sign. Passes are compared, and nothing proves an absence.
///
/// Most such brokers replay in the background, where a fence may overtake. The filter that is asked for last then brings
/// our own heartbeat, as a sentinel, and the replay is taken to be over after that and a lull.
final class UnnumberedReplay: ReplayMethod {
    /// The lull that ends a long replay. The next is taken when there is a sign that the broker pauses for longer.
    private static let lulls: [Seconds] = [0.2, 1.5, 6]

    let provesAbsence = false
    let isInOrder: Bool
    private unowned let session: Session
    private var patience = 0
    private var ownLongestReplay = 0

    init(isInOrder: Bool, session: Session) {
        self.isInOrder = isInOrder
        self.session = session
    }

    /// Gateways share this figure in their heartbeats if replays come in order. Otherwise a replay's length depends on
    /// how long each gateway waited, so each keeps its own.
    var longestReplay: Int {
        get { isInOrder ? session.runs.longestReplay : ownLongestReplay }
        set {
            ownLongestReplay = newValue
            if isInOrder { session.runs.noteReplay(of: newValue) }
        }
    }

    var reminder: [Subscription] { sentinel.map(subscription) }

    func makeProof() -> LoadProof {
        LoadProof(trustsNumbers: false, onePassProvesFewerThan: isInOrder ? LoadProof.belowAnyLimit : 0)
    }

    func opening(for filters: [String]) -> ReadRequest {
        ReadRequest(subscribing: (filters + sentinel).map(subscription))
    }

    func closing(for filters: [String]) -> [String] { filters + sentinel }

    func missed(before message: MQTTMessage, in sequence: inout PacketSequence) -> Int { 0 }

    func replayed(_ topic: String, for request: inout Load.Request) {
        guard !isInOrder else { return }
        if topic == session.runs.own.map(session.topics.heartbeat) { request.hasSentinel = true }
        // A pause that was only just sat out may be missed the next time.
        if isLong(request), session.now > request.lastArrival + Self.lulls[patience] { suspectPause() }
    }

    func progress(of request: Load.Request) -> ReplayProgress {
        guard !isInOrder else { return request.hasFence ? .over(hasLostSome: !request.hasQuickFence) : .unanswered }
        // Either fence will do, since a full window may have cost the other.
        guard request.hasSentinel, request.hasFence || request.hasQuickFence else { return .unanswered }
        let lull = Self.lulls[isLong(request) ? patience : 0]
        return session.now >= request.lastArrival + lull ? .over(hasLostSome: false) : .lull
    }

    func suspectPause() { patience = min(patience + 1, Self.lulls.count - 1) }

    /// A wildcard, so that it goes the same way as the other filters.
    private var sentinel: [String] {
        guard !isInOrder, let run = session.runs.own else { return [] }
        return ["\(session.topics.root)/+/\(run)"]
    }

    private func isLong(_ request: Load.Request) -> Bool { request.count >= LoadProof.belowAnyLimit }

    /// Replays are asked for at QoS 0. Packet ids show no losses here, and unacknowledged messages would fill the
    /// broker's queue, at whose limit some brokers disconnect.
    private func subscription(to filter: String) -> Subscription {
        var subscription = Subscription(filter, mode: .withReplay)
        subscription.qos = 0
        return subscription
    }
}

import MQTT

/// For a broker such as Mosquitto, which queues a whole replay at once and numbers each message before it drops any.
/// The fence behind a replay ends it, and a gap in the numbers shows a loss.
final class NumberedReplay: ReplayMethod {
    /// Fewer QoS 0 messages than this, which have no numbers, fit in Mosquitto's default queue.
    private static let safeInQueue = 1000

    let provesAbsence = true
    let isInOrder = true
    let reminder: [Subscription] = []
    var longestReplay = Int.max

    func makeProof() -> LoadProof { LoadProof(trustsNumbers: true, onePassProvesFewerThan: Self.safeInQueue) }

    /// It unsubscribes at once, so that no live message joins the replay.
    func opening(for filters: [String]) -> ReadRequest {
        ReadRequest(subscribing: filters.map { Subscription($0, mode: .withReplay) }, unsubscribing: filters)
    }

    func closing(for filters: [String]) -> [String] { [] }

    func missed(before message: MQTTMessage, in sequence: inout PacketSequence) -> Int {
        message.id > 0 ? sequence.missed(before: message.id) : 0
    }

    func replayed(_ topic: String, for request: inout Load.Request) {}

    func progress(of request: Load.Request) -> ReplayProgress {
        request.hasFence ? .over(hasLostSome: !request.hasQuickFence) : .unanswered
    }

    func suspectPause() {}
}

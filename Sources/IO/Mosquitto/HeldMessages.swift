import MQTT
import Time

/// Gathers what a connection with a kept session reads into batches, and reports them with its other events.
package final class HeldMessages {
    /// What ejabberd answers when it has lost a session in handing it over.
    private static let unspecifiedError = 0x80

    let terms: SessionTerms
    var refusalCode: Int?
    /// Of the packet whose answer shows that the broker has all that was written before.
    var awaitedID: Int?
    private let report: (SessionEvent) -> Void
    private var batch: [MQTTMessage] = []

    private var gathering = Gathering()
    /// When the next batch may be read.
    private(set) var gatheringEnds: Seconds = 0

    fileprivate init(_ terms: SessionTerms, report: @escaping (SessionEvent) -> Void) {
        self.terms = terms
        self.report = report
    }

    func opened(on terms: BrokerTerms) {
        report(.opened(isResumed: terms.isSessionResumed, expiry: terms.sessionExpiry))
    }

    func add(_ message: MQTTMessage) { batch.append(message) }

    func answered(_ id: Int) { if id == awaitedID { report(.confirmed) } }

    func reportBatch(at now: Seconds, isMoreWaiting: Bool) {
        guard !batch.isEmpty else { return }
        let pauses = gathering.shouldPause(afterBatchOf: batch.count, isMoreWaiting: isMoreWaiting)
        gatheringEnds = pauses ? now + terms.gathering : now
        let messages = batch
        batch = []
        report(.batch(messages))
    }

    fileprivate func closed(because reason: String) {
        report(.closed(reason: reason, isResumingRefused: refusalCode == Self.unspecifiedError))
    }
}

extension Broker {
    /// `acknowledged` is for whoever publishes on it too. That waits while a batch is held.
    package func openSession(
        _ terms: SessionTerms, payloadLimit: Int, patience: Double = 5,
        acknowledged: @escaping (_ id: Int, PublishRefusal?) -> Void = { _, _ in },
        report: @escaping (SessionEvent) -> Void
    ) -> MQTTConnection {
        let session = HeldMessages(terms, report: report)
        return MQTTConnection(
            to: self, clientID: terms.clientID, patience: patience, payloadLimit: payloadLimit,
            receiveWindow: SessionTerms.window, session: session
        ) { event in
            switch event {
            case .subscribed(let filter, let refusal): report(.subscribed(filter: filter, refusal: refusal))
            case .acknowledged(let id, let refusal): acknowledged(id, refusal)
            case .closed(let reason): session.closed(because: reason)
            case .connected, .message: break
            }
        }
    }
}

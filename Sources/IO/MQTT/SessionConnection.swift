/// What a connection asks of the session that a broker keeps for it.
package struct SessionTerms: Equatable, Sendable {
    /// How many messages the broker may have unacknowledged. It is under half of the packet ids, so that none is ambiguous.
    package static let window = 30_000

    package let clientID: String
    /// For how many seconds the session outlasts its connection. With none, whatever the broker had kept is discarded.
    package let expiry: Int
    /// An MQTT 5 broker sends no larger packet, which the library would otherwise hold whole.
    package var largestPacket: Int?

    /// Each batch has a cost of its own, so a small one is followed by no other for so many seconds, and the next can grow.
    package var gathering = 0.004

    package init(clientID: String, expiry: Int) {
        self.clientID = clientID
        self.expiry = expiry
    }
}

/// What happens to a connection with a kept session.
package enum SessionEvent {
    /// `expiry` is there if the broker has chosen another than was asked for.
    case opened(isResumed: Bool, expiry: Int?)
    case subscribed(filter: String, refusal: String?)
    /// Nothing more is read or written until it is acknowledged.
    case batch([MQTTMessage])
    case confirmed
    /// The last event. `isResumingRefused` says that the broker may take a session with another id.
    case closed(reason: String, isResumingRefused: Bool)
}

package protocol SubscribingConnection: AnyObject {
    func subscribe(_ subscription: Subscription)
    func unsubscribe(_ filter: String)
}

/// A connection that acknowledges messages only when it is told to.
package protocol SessionConnection: SubscribingConnection {
    /// Of the last batch.
    func acknowledge()
    /// Is answered with `confirmed`, once the broker has had all that was acknowledged before.
    func confirm()
    /// A batch that is held stays unacknowledged.
    func disconnect()
}

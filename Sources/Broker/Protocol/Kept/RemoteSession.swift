import MQTT
import Rooms
import Time

/// The session that someone else's broker keeps for our inputs there.
package final class RemoteSession {
    /// A broker sends a backlog at least ten messages at a time, so a round trip that brings fewer has passed its end.
    private static let fewestInBacklog = 10
    /// A backlog is taken to be over after this long, because a busy fleet may never send fewer than `fewestInBacklog`
    /// in a round trip.
    private static let longestBacklog: Seconds = 30

    package var notify: (SessionNotice) -> Void = { _ in }
    package let subscriptions: ForeignSubscriptions

    private unowned let hub: Hub
    private let session: KeptSession
    private var terms: SessionTerms?
    /// While a backlog lasts: when to stop believing in it, and how many messages have come since the last round trip.
    private var backlog: (end: Seconds, count: Int)?

    package init(named name: String, hub: Hub, node: Node) {
        self.hub = hub
        session = KeptSession(named: "brokers." + name, hub: hub, node: node)
        subscriptions = ForeignSubscriptions(scheduler: hub.scheduler)
        session.deal = { [subscriptions] message in
            subscriptions.heard(message)
            return true
        }
    }

    package var heardUntil: Timestamp? { session.heardUntil }
    package var hasMissedNothing: Bool { session.hasMissedNothing && backlog == nil }

    /// Says what to connect with, once that is known. With no `clientID` of its own, it has one that is made up.
    package func findTerms(clientID: String?, backlog: Seconds, then connect: @escaping (SessionTerms) -> Void) {
        session.whenKnown { [self] in
            let clientID = clientID ?? session.clientID ?? SessionRecord.Value().clientID
            let found = SessionTerms(clientID: clientID, expiry: Int(backlog.rounded(.up)))
            terms = found
            connect(found)
        }
    }

    package func opened(_ connection: any SessionConnection, isResumed: Bool, expiry: Int?) {
        guard let terms else { return }
        let wasExpected = terms.expiry > 0 && session.record?.filters.isEmpty == false
        if let expiry, expiry < terms.expiry { notify(.expiresSooner(seconds: expiry)) }
        if session.opened(connection, as: terms.clientID, isResumed: isResumed) {
            backlog = (hub.scheduler.now + Self.longestBacklog, 0)
            session.askForConfirmation()
        } else if wasExpected {
            notify(.missing)
        }
        subscriptions.connection = session
        hub.scheduler.atEndOfTurn { [session] in session.dropInheritedFilters() }
    }

    package func received(_ batch: [MQTTMessage]) {
        backlog?.count += batch.count
        session.received(batch)
    }

    package func confirmed() {
        session.confirmed()
        guard let (end, count) = backlog else { return }
        // The answer is reported before the messages that were read with it.
        hub.scheduler.atEndOfTurn { [self] in
            guard let current = backlog, current.end == end else { return }
            let isOver = max(count, current.count) < Self.fewestInBacklog || hub.scheduler.now >= end
            backlog = isOver ? nil : (end, 0)
            if isOver { session.endBacklogAfterBatch() } else { session.askForConfirmation() }
        }
    }

    package func tick() { session.tick() }

    package func close() {
        backlog = nil
        subscriptions.connection = nil
        session.close()
    }

    /// For a broker that is no longer in the file. Gives the terms that discard its session.
    package func forget() -> SessionTerms? {
        defer { session.forget() }
        return session.clientID.map { SessionTerms(clientID: $0, expiry: 0) }
    }
}

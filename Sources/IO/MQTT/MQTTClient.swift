import Text
import Time

/// A client that reconnects, and subscribes again, by itself.
package protocol MQTTClient: AnyObject {
    /// The last moment up to which some leader is known to have heard this broker. Nil if none is.
    var heardUntil: Timestamp? { get }
    /// The broker has kept all that was sent while nobody led, and that has been heard.
    var hasMissedNothing: Bool { get }

    /// What is retained comes first, and it alone has the retain flag.
    func subscribe(to filter: String, hear: @escaping (Publication) -> Void) -> any ClientSubscription
    /// For an event.
    func publish(_ publication: Publication)
    /// Is never shed, though a later one on the same topic may take its place. It is dropped with the lead.
    func publishState(_ publication: Publication)
}

/// A client of a broker that may come and go while the gateway stays ready.
package protocol RemoteClient: MQTTClient {
    var isConnected: Bool { get }
    /// It has had no connection for more than a moment.
    var isAway: Bool { get }
    /// A broker that has been connected again may have lost what it retained.
    var connectionCount: Int { get }

    /// Does the work once the broker has all the state that has been published so far.
    func whenStateIsDelivered(_ work: @escaping () -> Void)
    /// Publishes on the present connection, for a caller that keeps the message until it has been answered.
    func deliver(_ publication: Publication, then done: @escaping (DeliveryResult) -> Void)
}

package enum DeliveryResult {
    case acknowledged
    case refused(String)
    /// The connection has ended. If the broker had this message in hand, the message may be why.
    case interrupted(wasInHand: Bool)
}

package protocol ClientSubscription {
    func cancel()
}

extension String {
    /// Whether a subscription to the filter would bring this topic.
    package func matches(filter: String) -> Bool {
        let levels = fields(separatedBy: "/")
        let wanted = filter.fields(separatedBy: "/")
        guard !begins(with: "$") || filter.begins(with: "$") else { return false }
        return (wanted.last == "#" ? levels.count >= wanted.count - 1 : levels.count == wanted.count)
            && zip(wanted, levels).allSatisfy { $0 == "+" || $0 == "#" || $0.isExactly($1) }
    }

    /// Of a filter: whether it brings all that another does.
    package func covers(filter other: String) -> Bool {
        let own = fields(separatedBy: "/")
        let others = other.fields(separatedBy: "/")
        return other.matches(filter: self) && (others.last != "#" || own.last == "#" && own.count <= others.count)
    }

    /// Whether a client may publish to it.
    package var isTopicName: Bool {
        !begins(with: "$") && utf8.count <= 1024
            && !unicodeScalars.contains {
                $0 == "+" || $0 == "#" || $0.properties.generalCategory == .control
                    || $0.properties.isNoncharacterCodePoint
            }
    }
}

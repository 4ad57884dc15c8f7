/// What a broker has been seen to do beyond what MQTT 5 promises.
package struct BrokerGuarantees: Equatable, Sendable {
    /// It numbers a client's QoS 1 messages from 1 as it queues them, so a gap shows what it has dropped.
    package var numbersPackets: Bool
    /// A replay comes whole before what is published after the SUBSCRIBE, even if an UNSUBSCRIBE follows at once.
    package var replaysInOrder: Bool
    /// Filters that overlap bring a copy each. Otherwise one copy has all their ids, which libmosquitto rejects.
    package var copiesForEachFilter: Bool

    package static let all = Self(numbersPackets: true, replaysInOrder: true, copiesForEachFilter: true)

    package init(numbersPackets: Bool, replaysInOrder: Bool, copiesForEachFilter: Bool) {
        self.numbersPackets = numbersPackets
        self.replaysInOrder = replaysInOrder
        self.copiesForEachFilter = copiesForEachFilter
    }
}

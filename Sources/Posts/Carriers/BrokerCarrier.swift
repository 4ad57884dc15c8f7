import MQTT
import Text

/// Publishes on someone else's broker. A post is delivered when that broker has acknowledged it.
package final class BrokerCarrier: Carrier {
    /// A connection keeps their order, so they need not wait for each other.
    private static let mostUnderWay = 1000

    private let client: any RemoteClient
    private let filters: [String]

    /// It publishes only on topics that one of the `filters` matches.
    package init(to client: any RemoteClient, within filters: [String]) {
        self.client = client
        self.filters = filters
    }

    package var window: Int { client.isConnected ? Self.mostUnderWay : 0 }

    /// The retain flag, the topic, a zero, and the payload.
    package static func body(of message: Publication) -> Bytes {
        Bytes((message.isRetained ? "1" : "0") + message.topic + "\0") + message.payload
    }

    package func carry(_ bodies: [Bytes], id: String, then done: @escaping (CarrierOutcome) -> Void) {
        guard let message = message(in: Bytes(bodies.joined())) else {
            done(.refusedForGood("no output has its topic any longer"))
            return
        }
        client.deliver(message) { result in
            switch result {
            case .acknowledged: done(.delivered)
            case .refused(let reason): done(.refusedForGood(reason))
            case .interrupted(wasInHand: true): done(.rejected("the broker hung up on it"))
            case .interrupted(wasInHand: false): done(.failed("the connection ended"))
            }
        }
    }

    private func message(in body: Bytes) -> Publication? {
        let rest = body.dropFirst()
        guard let end = rest.firstIndex(of: 0), let topic = Bytes(rest[..<end]).text else { return nil }
        guard filters.contains(where: { topic.matches(filter: $0) }) else { return nil }
        return Publication(topic, Bytes(rest[(end + 1)...]), retained: body.first == UInt8(ascii: "1"))
    }
}

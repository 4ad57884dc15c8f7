import BrokerProtocol
import Formats
import Net
import Signals
import Text
import Time
import Webhooks

/// `inputs`, `outputs` and `homeassistant`, with what they need from the rest of the file.
package struct FleetSettings: Equatable, Sendable {
    package var inputs: [InputRule] = []
    package var outputs: [OutputRule] = []
    package var homeAssistant: HomeAssistantSettings?
    package var limits = PresenceLimits()
    package var appLimits = AppLimits()
    package var locationTTL: Seconds?
    /// How the apps' formats name things in each room.
    package var formats = RoomCatalog<FormatContext>()

    package init() {}

    /// What the gateway's user needs on our own broker outside the root, as lines of Mosquitto's ACL file.
    package var aclLines: [String] {
        let commands = inputs.filter { $0.broker == nil && $0.asksForBirths }.map { _ in "spBv1.0/+/NCMD/+" }
        let written = outputs.compactMap { rule -> String? in
            guard let topic = rule.topic, topic.broker == nil else { return nil }
            return TopicPattern(covering: topic.name(of: nil, in: rule.room)).filter
        }
        return filters(on: nil).map { "topic read " + $0 }
            + Set(commands + written).sorted().map { "topic write " + $0 }
            + (homeAssistant.map { ["topic readwrite \($0.prefix)/#"] } ?? [])
    }

    /// Adds the signals that outputs must not miss.
    package func addNeeds(to kept: inout KeptTopics) {
        for rule in outputs {
            if !rule.kinds.isDisjoint(with: [.like, .stats]) { kept.add(.like, in: rule.room) }
            if !rule.kinds.isDisjoint(with: [.reaction, .stats]) { kept.add(.reaction, in: rule.room) }
            if !rule.kinds.isDisjoint(with: [.location, .late]) { kept.add(.location, in: rule.room) }
        }
    }

    /// The rules of one name are one input. In the order of the names.
    var inputsByName: [(key: String, value: [InputRule])] {
        Dictionary(grouping: inputs, by: \.name).sorted { $0.key < $1.key }
    }

    /// Those of the inputs on a broker.
    package func filters(on broker: String?) -> [String] {
        Set(inputs.filter { $0.broker == broker }.flatMap(\.filters)).sorted()
    }

    package func checkCertificates() throws(NetProblem) {
        for rule in outputs { try rule.target?.checkCertificates() }
    }

    func formatContext(for room: RoomName) -> FormatContext {
        var context = formats[room] ?? FormatContext()
        context.room = room
        context.limits = appLimits
        return context
    }
}

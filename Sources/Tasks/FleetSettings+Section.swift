import BrokerProtocol
import Config
import Formats
import Signals
import Text

extension FleetSettings {
    /// Reads `inputs`, `outputs` and `homeassistant` together, since nothing that we write may feed an input.
    package init(
        _ file: Section, presence: PresenceSettings, brokers: BrokerNames, formats: RoomCatalog<FormatContext>,
        zoneNames: @escaping (RoomName?) -> [String: [String]]?
    ) {
        self.init()
        limits = presence.limits
        appLimits = presence.appLimits
        self.formats = formats
        locationTTL = presence.locationTTL
        // The rules are known to be free of loops only under their own root.
        var reader = RuleReader(root: presence.root, brokers: brokers, zoneNames: file.hasProblems ? nil : zoneNames)
        inputs = file.fixed("inputs", with: "mqtt.root") { $0.list("inputs") { reader.readInput($0) } }
        outputs = file.fixed("outputs", with: "mqtt.root") { $0.list("outputs", reader.readOutput) }
        homeAssistant = file.fixed("homeassistant", with: "mqtt.root") {
            $0.section("homeassistant", reader.readHomeAssistant)
        }
    }
}

private struct RuleReader {
    let root: String
    let brokers: BrokerNames
    /// Those of a room, or of all. Nil where a fault in the file may have hidden some.
    let zoneNames: ((RoomName?) -> [String: [String]]?)?
    var inputs: [(rule: InputRule, line: Int)] = []

    mutating func readInput(_ section: Section) -> InputRule? {
        guard let rule = InputRule(section, brokers: brokers, root: root) else { return nil }
        if let other = inputs.first(where: { $0.rule.name == rule.name && $0.rule.broker != rule.broker }) {
            section.complain(
                about: "name", "is that of the input on line \(other.line), which is on another broker",
                "Give each its own.")
        }
        inputs.append((rule, section.line))
        return rule
    }

    func readOutput(_ section: Section) -> OutputRule? {
        guard var rule = OutputRule(section, brokers: brokers, root: root) else { return nil }
        if let zoneNames, rule.zones != nil, !section.hasProblems {
            rule.findZones(among: zoneNames(rule.room), section)
        }
        guard var topic = rule.topic else { return rule }
        let templates = rule.kinds.map { topic.name(of: $0, in: rule.room) }
        topic.forbidden = refuseLoops(
            from: templates, on: topic.broker, called: topic.template.description, key: "topic", in: section)
        rule.destination = .topic(topic)
        return rule
    }

    func readHomeAssistant(_ section: Section) -> HomeAssistantSettings {
        var settings = HomeAssistantSettings()
        section.live.set(&settings.prefix, "prefix", .topicName)
        settings.rooms = section.live.value("rooms", .list(of: .room)).map(Set.init)
        section.live.set(&settings.removeAfter, "remove_after", .duration(1...31_536_000))
        if (settings.prefix + "/").begins(with: root + "/") {
            section.complain(about: "prefix", "is under the root '\(root)'", "Give Home Assistant's discovery prefix.")
        }
        _ = refuseLoops(from: [settings.topics], on: nil, called: settings.prefix, key: "prefix", in: section)
        return settings
    }

    /// Complains if an output's topics could feed an input. Gives the inputs' patterns that only an unlucky room or
    /// user name would match, so that the output can skip those topics at run time.
    private func refuseLoops(
        from templates: [String], on broker: String?, called name: String, key: String, in section: Section
    )
        -> [TopicPattern]
    {
        var unlucky: [TopicPattern] = []
        for (input, line) in inputs where brokers.areSame(input.broker, broker) {
            for heard in input.topics + [input.parent.flatMap { TopicPattern($0) }].compactMap({ $0 }) {
                let met = templates.filter { TopicPattern(covering: $0).overlaps(heard) }
                // A template stands for its usual topic, since no input spells out a placeholder.
                let taken = met.filter { template in input.match(template).map { input.reasonToSkip($0) == nil } ?? true
                }
                guard !taken.isEmpty else { continue }
                if key == "topic", heard.startsWithWildcard,
                    taken.allSatisfy({ input.match($0) == nil && !$0.begins(with: "{") })
                {
                    unlucky.append(heard)
                    continue
                }
                section.complain(
                    about: key, "'\(name)' could feed the input '\(heard)' on line \(line), and signals would go round",
                    "Give one of the two a topic that the other cannot match.")
                break
            }
        }
        return unlucky
    }
}

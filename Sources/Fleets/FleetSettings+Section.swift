import Config
import Formats
import Presence
import Signals
import Text

extension FleetSettings {
    /// Reads `inputs`, `outputs` and `homeassistant` together, since nothing that we write may feed an input.
    package init(_ file: Section, presence: PresenceSettings, formats: RoomCatalog<FormatContext>) {
        self.init()
        (limits, appLimits, self.formats) = (presence.limits, presence.appLimits, formats)
        // The rules are known to be free of loops only under their own root.
        var reader = RuleReader(root: presence.root)
        inputs = file.fixed("inputs", with: "mqtt.root") { $0.list("inputs") { reader.readInput($0) } }
        outputs = file.fixed("outputs", with: "mqtt.root") { $0.list("outputs", reader.readOutput) }
        homeAssistant = file.fixed("homeassistant", with: "mqtt.root") {
            $0.section("homeassistant", reader.readHomeAssistant)
        }
    }
}

private struct RuleReader {
    let root: String
    var inputs: [(rule: InputRule, line: Int)] = []

    mutating func readInput(_ section: Section) -> InputRule? {
        guard let rule = InputRule(section, root: root) else { return nil }
        if section.has("name"), let other = inputs.first(where: { $0.rule.name == rule.name }) {
            section.complain(about: "name", "is that of the input on line \(other.line)", "Give each input its own.")
        }
        inputs.append((rule, section.line))
        return rule
    }

    func readOutput(_ section: Section) -> OutputRule? {
        guard let rule = OutputRule(section, root: root) else { return nil }
        let patterns = rule.signals.map { TopicPattern(covering: rule.topic.filled(room: rule.room, signal: $0)) }
        refuseLoops(from: patterns, called: rule.topic.description, key: "topic", in: section)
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
        refuseLoops(from: [settings.topics], called: settings.prefix, key: "prefix", in: section)
        return settings
    }

    private func refuseLoops(from patterns: [TopicPattern], called name: String, key: String, in section: Section) {
        for (input, line) in inputs {
            let heard = input.topics + [input.parent.flatMap { TopicPattern($0) }].compactMap { $0 }
            guard let topic = heard.first(where: { patterns.contains(where: $0.overlaps) }) else { continue }
            section.complain(
                about: key, "'\(name)' could feed the input '\(topic)' on line \(line), and signals would go round",
                "Give one of the two a topic that the other cannot match.")
        }
    }
}

import Bridge
import Signals
import Text

extension BridgeSettings {
    /// Reads `inputs`, `outputs` and `homeassistant` together, since nothing that we write may feed an input.
    mutating func readRules(_ file: Section) {
        var read: [(rule: InputRule, line: Int)] = []
        inputs = file.list("inputs") { section in
            guard let rule = InputRule(section, root: root) else { return nil }
            if section.has("name"), let other = read.first(where: { $0.rule.name == rule.name }) {
                section.complain(
                    about: "name", "is that of the input on line \(other.line)", "Give each input its own.")
            }
            read.append((rule, section.line))
            return rule
        }
        func refuseLoops(from patterns: [TopicPattern], called name: String, key: String, in section: Section) {
            for (input, line) in read {
                guard let topic = input.topic(fedBy: patterns) else { continue }
                section.complain(
                    about: key, "'\(name)' could feed the input '\(topic)' on line \(line), and signals would go round",
                    "Give one of the two a topic that the other cannot match.")
            }
        }
        outputs = file.list("outputs") { section in
            guard let rule = OutputRule(section, root: root) else { return nil }
            refuseLoops(from: rule.patterns, called: rule.topic.description, key: "topic", in: section)
            return rule
        }
        homeAssistant = file.section("homeassistant") { section in
            var settings = HomeAssistantSettings()
            section.set(&settings.prefix, "prefix", .topicName)
            settings.rooms = section.value("rooms", .list(of: .scalar(.text, RoomName.rule) { RoomName($0) })).map(
                Set.init)
            section.set(&settings.removeAfter, "remove_after", .duration(1...31_536_000))
            if (settings.prefix + "/").begins(with: root + "/") {
                section.complain(
                    about: "prefix", "is under the root '\(root)'", "Give Home Assistant's discovery prefix.")
            }
            refuseLoops(from: [settings.topics], called: settings.prefix, key: "prefix", in: section)
            return settings
        }
    }
}

extension InputRule {
    /// The first of its topics that one of these could be.
    func topic(fedBy patterns: [TopicPattern]) -> TopicPattern? {
        (topics + [parent].compactMap { $0.flatMap { TopicPattern($0) } }).first {
            patterns.contains(where: $0.overlaps)
        }
    }
}

extension OutputRule {
    fileprivate var patterns: [TopicPattern] {
        signals.map { TopicPattern(covering: topic.filled(room: room, signal: $0)) }
    }
}

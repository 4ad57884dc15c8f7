import Bridge
import Signals
import Text

extension BridgeSettings {
    /// Reads `inputs` and `outputs` together, since no output may feed an input.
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
        outputs = file.list("outputs") { section in
            guard let rule = OutputRule(section, root: root) else { return nil }
            for (input, line) in read {
                guard let topic = input.topic(fedBy: rule.patterns) else { continue }
                section.complain(
                    about: "topic",
                    "'\(rule.topic)' could feed the input '\(topic)' on line \(line), and signals would go round",
                    "Give one of the two a topic that the other cannot match.")
            }
            return rule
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
        let inRoom = topic.replacingBytes(of: "{room}", with: room?.text ?? "{room}")
        return signals.map { TopicPattern(covering: inRoom.replacingBytes(of: "{signal}", with: $0.rawValue)) }
    }
}

import Config
import Formats
import Signals
import Text

extension OutputRule {
    init?(_ section: Section, brokers: BrokerNames, root: String) {
        let topic = section.live.require("topic", .topicTemplate)
        let format = section.live.require("format", .choice(among: Format.writable))
        // The rest is read even without these, for its problems.
        self.init(topic: NameTemplate(topic ?? ""), format: format ?? .gangway)
        broker = section.live.value("broker", brokers.name)
        section.live.set(&room, "room", .roomOrAll)
        section.live.set(&signals, "signals", .signals)
        section.live.set(&qos, "qos", .integer(0...1))
        section.live.set(&retain, "retain", .boolean)

        if signals.isEmpty { section.complain(about: "signals", "is empty", "Name some, or leave it out for all.") }
        if brokers.areSame(broker, nil), canReach(root: root) {
            section.complain(
                about: "topic", "can lie under the root '\(root)', where it would be read back as a signal",
                "Start it with another level, such as mirror/.")
        }
        guard topic != nil, format != nil else { return nil }
    }

    private func canReach(root: String) -> Bool {
        let rootLevels = root.fields(separatedBy: "/")
        let levels = topic.filled(room: room).fields(separatedBy: "/")
        if levels.starts(with: rootLevels) { return true }
        // Whoever picks a room or a user id can spell the root, but a signal's topic has two more levels.
        return levels.count >= rootLevels.count + 2
            && zip(levels, rootLevels).allSatisfy { $0 == $1 || $0 == "{room}" || $0 == "{user}" }
    }
}

extension ValueType<String> {
    fileprivate static var topicTemplate: Self {
        .scalar(
            .text,
            "a topic of up to 1,024 bytes with no + or #, no $ first, and no braces but {room}, {user} and {signal}"
        ) { topic in
            let template = NameTemplate(topic)
            return topic.isTopicName && !template.hasStrayBraces ? topic : nil
        }
    }
}

extension ValueType<RoomName?> {
    fileprivate static var roomOrAll: Self {
        .scalar(.text, "\"{room}\" for all, or a name: " + RoomName.rule) { text -> RoomName?? in
            text == "{room}" ? .some(nil) : RoomName(text).map { $0 }
        }
    }
}

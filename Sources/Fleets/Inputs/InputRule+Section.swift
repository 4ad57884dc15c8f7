import Config
import Crypto
import Formats
import Signals
import Text

extension InputRule {
    init?(_ section: Section, root: String) {
        self.init(name: "")
        format = section.live.value("format", .choice)
        signal = section.live.value("signal", .choice)
        room = section.live.value("room", .roomOrAll) ?? nil
        user = section.live.value("user", .scalar(.text, UserID.rule) { UserID($0) })
        timeout = section.live.value("timeout", .duration(1...31_536_000))
        section.live.set(&quiet, "quiet", .duration)
        mapping = Mapping(section)

        let given = section.live.value("topic", .list(of: .topicPattern)) ?? format?.habits.usualTopics ?? []
        topics = given.flatMap { format?.habits.topics($0) ?? [$0] }.compactMap { TopicPattern($0) }
        parent =
            section.live.value("parent", .topicName)
            ?? topics.lazy.compactMap { [format] in format?.habits.parent($0.description) }.first
        // The same on every gateway, and unchanged when other inputs come and go.
        let traits: [String?] = [
            signal?.rawValue, timeout?.description, room?.text, user?.text, parent, mapping.canonicalText,
        ]
        let identity = Digest.md5(Bytes((traits.map { $0 ?? "" } + given).joined(separator: "\0"))).hex.prefix(8)
        name = section.live.value("name", .inputName) ?? "\(format?.rawValue ?? "input")-\(identity)"

        guard !section.hasProblems else { return nil }
        checkTopics(section, root: root)
        checkMeaning(section)
        checkValues(section)
        guard !section.hasProblems else { return nil }
    }

    private func checkTopics(_ section: Section, root: String) {
        if topics.isEmpty {
            section.complain(about: "topic", "is missing", "Give a topic such as \"fleet/{user}/gps\".")
        }
        for (key, topic) in topics.map({ ("topic", $0.description) }) + [("parent", parent ?? "")]
        where topic.begins(with: root + "/") {
            section.complain(
                about: key, "is under the root '\(root)'", "Gangway reads those topics anyway. Give a foreign one.")
        }
        if room == nil, mapping.fields[.room] == nil, !topics.allSatisfy({ $0.mentions(.room) }) {
            section.complain(
                about: "room", "is missing", "Name a room, put {room} in the topic, or give 'fields: { room: PATH }'.")
        }
    }

    private func checkValues(_ section: Section) {
        // A format's values are for its reactions. Where the topic names the signal, any text may be an emoji.
        let kind = format == nil ? signal ?? .reaction : .reaction
        for (key, value) in mapping.values.sorted(by: { $0.key < $1.key }) {
            do {
                try Mapping.check(value: value, as: kind)
            } catch {
                section.complain(
                    about: "values", "turns '\(key)' into no \(kind): \(error)",
                    "Write it as it would be on a \(kind) topic.")
            }
        }
    }

    private func checkMeaning(_ section: Section) {
        let topicSaysSignal = topics.allSatisfy { $0.mentions(.signal) }
        if signal == nil, !topicSaysSignal, format == nil || format == .text {
            section.complain(
                about: "signal", "is missing",
                "Say what the payloads are, give a 'format', or put {signal} in the topic.")
        }
        guard let format else { return }
        if !Set(mapping.fields.keys).isSubset(of: [.user, .room]) || !mapping.scales.isEmpty {
            let key = mapping.scales.isEmpty ? "fields" : "scale"
            section.complain(
                about: key, "is not for the format \(format), which knows its fields",
                "Give 'signal' in place of 'format'.")
        }
    }
}

extension Mapping {
    fileprivate init(_ section: Section) {
        self.init()
        conditions = (section.live.value("when", .table(key: .fieldPath, value: .list(of: .text))) ?? []).map(
            Condition.init)
        for (from, to) in section.live.value("values", .table(key: .text, value: .text)) ?? [] {
            values[Self.key(from)] = to
        }
        section.live.group("fields") {
            for target in Target.allCases { fields[target] = $0.live.value(target.rawValue, .fieldPath) }
        }
        section.live.group("scale") {
            for target in [Target.lat, .lon, .accuracy, .altitude, .speed, .heading] {
                scales[target] = $0.live.value(target.rawValue, .factor)
            }
        }
        if (fields[.lat] == nil) != (fields[.lon] == nil) {
            section.complain(about: "fields", "has only one of 'lat' and 'lon'", "Give both, or neither.")
        }
    }
}

extension ValueType<String> {
    fileprivate static var topicPattern: Self {
        .scalar(.text, "a topic filter, in which a level may be + or hold one of {room}, {user} and {signal}") { text in
            let plain = ["+", "#", "$"].reduce(text) { $0.replacingBytes(of: $1, with: "x") }
            return TopicPattern(text) != nil && plain.isTopicName && !text.begins(with: "$share/") ? text : nil
        }
    }

    static var topicName: Self {
        .scalar(.text, "a topic with no wildcard") { $0.isTopicName && !$0.contains("{") ? $0 : nil }
    }

    fileprivate static var inputName: Self { .scalar(.text, "letters, digits, '_' and '-'") { RoomName($0)?.text } }
}

extension ValueType<FieldPath> {
    fileprivate static var fieldPath: Self {
        .scalar(.text, "a path such as position.lat or events[0].name, or $ for the whole payload") { FieldPath($0) }
    }
}

extension ValueType<Double> {
    fileprivate static var factor: Self {
        .scalar(.number, "a number such as 0.2778 or 1e-7") {
            Double($0.trimmed).flatMap { $0.isFinite && $0 != 0 ? $0 : nil }
        }
    }
}

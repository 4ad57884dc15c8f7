import Config
import Crypto
import Formats
import Signals
import Text

extension InputRule {
    init?(_ section: Section, brokers: BrokerNames, root: String) {
        self.init(name: "")
        broker = section.live.value("broker", brokers.name)
        format = section.live.value("format", .choice)
        signal = section.live.value("signal", .choice)
        room = section.live.value("room", .roomTemplate).flatMap { $0.description == "{room}" ? nil : $0 }
        user = section.live.value("user", .userTemplate)
        each = section.live.value("each", .fieldPath)
        names = section.live.section("names", shorthand: "file", NamesFile.init)
        timeout = section.live.value("timeout", .duration(1...31_536_000))
        section.live.set(&quiet, "quiet", .duration)
        section.live.set(&asksForBirths, "rebirth", .boolean)
        mapping = Mapping(section, hasFormat: format != nil)

        let written = section.live.value("topic", .list(of: .topicPattern))
        let given = written ?? format?.habits.usualTopics ?? []
        let all = given + (written == nil ? format?.habits.furtherTopics ?? [] : [])
        topics = all.flatMap { format?.habits.topics($0) ?? [namingDevice(in: $0)] }.compactMap { TopicPattern($0) }
        let usualParent = topics.lazy.compactMap { [format] in format?.habits.parent($0.description) }.first
        parent = section.live.value("parent", .topicName) ?? usualParent
        if let chosen = section.live.value("name", .inputName) {
            name = chosen
        } else {
            var bare = identity
            bare.parent = usualParent
            name = bare.madeUpName(topics: given)
            formerName = madeUpName(topics: given)
            if formerName == name { formerName = nil }
        }

        guard !section.hasProblems else { return nil }
        checkTopics(section, root: brokers.areSame(broker, nil) ? root : nil)
        checkPlaceholders(section)
        checkMeaning(section)
        checkValues(section)
        guard !section.hasProblems else { return nil }
    }

    /// The same on every gateway, and unchanged when other inputs come and go.
    private func madeUpName(topics given: [String]) -> String {
        let traits: [String?] = [
            signal?.rawValue, timeout?.description, room?.description, user?.description, parent, mapping.canonicalText,
        ]
        let parts = traits.map { $0 ?? "" } + given + [broker, each?.description].compactMap { $0 }
        let digest = Digest.md5(Bytes(parts.joined(separator: "\0"))).hex.prefix(8)
        return "\(format?.rawValue ?? "input")-\(digest)"
    }

    /// In `phones/{user}/+/status`, the `+` is one of the user's devices.
    private func namingDevice(in topic: String) -> String {
        guard signal == .presence, !topic.contains(text: "{device}") else { return topic }
        return topic.replacingBytes(of: "{user}/+/", with: "{user}/{device}/")
    }

    private func checkTopics(_ section: Section, root: String?) {
        if topics.isEmpty {
            section.complain(about: "topic", "is missing", "Give a topic such as \"fleet/{user}/gps\".")
        }
        guard let root else { return }
        for (key, topic) in topics.map({ ("topic", $0.description) }) + [("parent", parent ?? "")]
        where topic.begins(with: root + "/") {
            section.complain(
                about: key, "is under the root '\(root)'", "Gangway reads those topics anyway. Give a foreign one.")
        }
    }

    private func checkPlaceholders(_ section: Section) {
        func isGiven(_ placeholder: NameTemplate.Placeholder) -> Bool {
            Mapping.Target(rawValue: placeholder.rawValue).flatMap { mapping.fields[$0] } != nil
                || topics.allSatisfy { $0.mentions(placeholder) }
        }
        if room == nil, !isGiven(.room) {
            section.complain(
                about: "room", "is missing", "Name a room, put {room} in the topic, or give 'fields: { room: PATH }'.")
        }
        for (key, template) in [("room", room), ("user", user)] {
            // A format may find the user in the payload.
            let isMissing = { (placeholder: NameTemplate.Placeholder) in
                !isGiven(placeholder) && !(key == "user" && placeholder == .user && format != nil)
            }
            guard let missing = template?.placeholders.first(where: isMissing) else { continue }
            section.complain(
                about: key, "holds {\(missing)}, which nothing gives",
                "Put {\(missing)} in the topic, or give its path in 'fields'.")
        }
        guard topics.contains(where: { $0.mentions(.field) }) else { return }
        if format != nil || each != nil {
            section.complain(
                about: "topic", "holds {field}, which goes with neither 'format' nor 'each'",
                "Give 'signal' and 'fields'.")
        } else if signal != .location, mapping.fields[.value] == nil {
            section.complain(
                about: "topic", "holds {field}, and nothing says which field counts", "Give 'fields: { value: NAME }'.")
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
        if asksForBirths, format?.rawValue != "sparkplug" {
            section.complain(about: "rebirth", "is only for the format sparkplug", "Leave it out.")
        }
        guard let format, !format.habits.wrapsFields else { return }
        if !Set(mapping.fields.keys).isSubset(of: [.user, .room, .device]) || !mapping.scales.isEmpty {
            let key = mapping.scales.isEmpty ? "fields" : "scale"
            section.complain(
                about: key, "is not for the format \(format), which knows its fields",
                "Give 'signal' in place of 'format'.")
        }
    }
}

extension Mapping {
    fileprivate init(_ section: Section, hasFormat: Bool) {
        self.init()
        conditions = (section.live.value("when", .table(key: .fieldPath, value: .list(of: .text))) ?? []).map(
            Condition.init)
        for (from, to) in section.live.value("values", .table(key: .text, value: .text)) ?? [] {
            if hasFormat, from != "*", let isOnline = ["online": true, "offline": false][to] {
                availability[Self.key(from)] = isOnline
            } else {
                values[Self.key(from)] = to
            }
        }
        kept = section.live.value("keep", .table(key: .text, value: .fieldPath)) ?? []
        section.live.group("fields") {
            for target in Target.allCases { fields[target] = $0.live.value(target.rawValue, .fieldPath) }
        }
        section.live.group("scale") {
            for target in Target.measures {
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
        .scalar(
            .text,
            "a topic filter, in which a level may be + or hold one of {room}, {user}, {device}, {field} and {signal}"
        ) { text in
            let plain = ["+", "#", "$"].reduce(text) { $0.replacingBytes(of: $1, with: "x") }
            return TopicPattern(text) != nil && plain.isTopicName && !text.begins(with: "$share/") ? text : nil
        }
    }

    static var topicName: Self {
        .scalar(.text, "a topic with no wildcard") { $0.isTopicName && !$0.contains("{") ? $0 : nil }
    }

    fileprivate static var inputName: Self { .scalar(.text, "letters, digits, '_' and '-'") { RoomName($0)?.text } }
}

extension ValueType<NameTemplate> {
    fileprivate static var roomTemplate: Self {
        template("a name, which may hold the topic's {room}, {user} or {device}: " + RoomName.rule) {
            RoomName($0) != nil
        }
    }

    fileprivate static var userTemplate: Self {
        template("an id with no braces but the topic's {room}, {user} or {device}: " + UserID.rule) {
            UserID($0) != nil
        }
    }

    private static func template(_ expected: String, isValid: @escaping (String) -> Bool) -> Self {
        .scalar(.text, expected) { text in
            let template = NameTemplate(text, among: [.room, .user, .device])
            return !template.hasStrayBraces && isValid(template.filled { _ in "x" }) ? template : nil
        }
    }
}

extension ValueType<FieldPath> {
    fileprivate static var fieldPath: Self {
        let forms = #"position.lat, events[-1].name, io[id=66].value or ["a.b"]"#
        return .scalar(
            .text, "a path such as \(forms), or $ for the whole payload; 'each' reads every item of an array"
        ) { FieldPath($0) }
    }
}

extension ValueType<Double> {
    fileprivate static var factor: Self {
        .scalar(.number, "a number such as 0.2778 or 1e-7") {
            Double($0.trimmed).flatMap { $0.isFinite && $0 != 0 ? $0 : nil }
        }
    }
}

import Config
import Crypto
import Formats
import MQTT
import Signals
import Text
import Webhooks

extension OutputRule {
    init?(_ section: Section, brokers: BrokerNames, root: String) {
        let destination = Self.readDestination(section, brokers: brokers)
        // The rest is read even without one, for its problems.
        self.init(destination: destination ?? .topic(OutputTopic("")))
        section.live.set(&room, "room", .roomOrAll)
        section.live.set(&kinds, "signals", .outputKinds)
        zones = section.live.value("zones", .list(of: .text)).map { Set($0.map { ExactText($0) }) }
        zonePatterns = zones?.sorted().map(\.text).filter { $0.contains(byte: "*") } ?? []
        section.live.set(&format, "format", .choice(among: Format.writable))
        let content = section.live.value("content", ValueType<PayloadTemplate.Content>.choice)
        let payload = ValueType<String>.text.map { text throws(Complaint) in try PayloadTemplate(text, content: content)
        }
        template = section.live.value("payload", payload)
        batch = section.live.value("batch", .integer(1...10_000))
        limits = QueueLimits(section)

        if kinds.isEmpty { section.complain(about: "signals", "is empty", "Name some, or leave it out for all.") }
        guard destination != nil else { return nil }
        // With a faulty `signals`, these would judge by the default.
        guard !section.hasProblems else { return }
        checkZones(section)
        checkPayload(section)
        checkWaiting(section)
        guard let topic else { return }
        check(topic, section)
        if brokers.areSame(topic.broker, nil), topic.canReach(root: root, with: kinds, in: room) {
            section.complain(
                about: "topic", "can lie under the root '\(root)', where it would be read back as a signal",
                "Start it with another level, such as mirror/.")
        }
    }

    private static func readDestination(_ section: Section, brokers: BrokerNames) -> Destination? {
        let name = section.live.value("topic", .topicTemplate)
        var topic = OutputTopic(name ?? "")
        topic.broker = section.live.value("broker", brokers.name)
        section.live.set(&topic.qos, "qos", .integer(0...1))
        section.live.set(&topic.retain, "retain", .boolean)
        let url = section.live.value("url", .webhookURL)
        let keys = section.live.value("secret", .list(of: .webhookKey)) ?? []
        let target = WebhookTarget(url, with: section)

        func refuse(_ keys: [String], whichNeed other: String) {
            for key in keys where section.has(key) {
                section.complain(about: key, "is only for an output with a '\(other)'", "Leave it out.")
            }
        }
        switch (name, target) {
        case (.some, nil):
            if !section.has("url") { refuse(["secret", "ca", "timeout", "batch"], whichNeed: "url") }
            return .topic(topic)
        case (nil, let target?):
            if !section.has("topic") { refuse(["broker", "qos", "retain"], whichNeed: "topic") }
            if !OutputTopic(target.url.revealed).template.placeholders.isEmpty {
                section.complain(
                    about: "url", "holds a placeholder, which no URL has", "The body names the room and user.")
            }
            return .url(target, keys: keys)
        case (.some, .some):
            section.complain(about: "url", "is given beside 'topic'", "Write an output for each.")
        case (nil, nil):
            if !section.hasProblems { section.complain(about: "topic", "is missing", "Give a 'topic' or a 'url'.") }
        }
        return nil
    }

    /// `known` has the names under each key of the room's `zones`, and is nil if it has none.
    mutating func findZones(among known: [String: [String]]?, _ section: Section) {
        let owner = room.map { "the room \($0)" } ?? "any room"
        guard let known else {
            return section.complain(about: "zones", "has nothing to choose from", "Give \(owner) 'zones', if only {}.")
        }
        let chosen = zones?.sorted().map(\.text) ?? []
        zonesInFiles = Set(chosen.flatMap { known[$0] ?? [] }.map(ExactText.init))
        if zonesInFiles.count > 1 { checkRetainsEachZone(section) }
        let names = Set(known.keys).union(known.values.joined()).sorted()
        // Any other may be made at run time, but a misspelt one would only ever be silent.
        for name in chosen where !name.contains(byte: "*") && !names.contains(name) {
            guard let meant = Spelling.nearest(to: name, among: names) else { continue }
            section.complain(
                about: "zones", "holds '\(name.excerpt)', which is no zone of \(owner)",
                "Did you mean '\(meant)'? For one that is made at run time, write '\(name.excerpt)*'.")
        }
    }

    private func checkRetainsEachZone(_ section: Section) {
        guard let topic, topic.retain, !topic.template.mentions(.zone) else { return }
        section.complain(
            about: "topic", "would retain a visit to a zone where something else replaces it", "Put {zone} in it.")
    }

    private func checkZones(_ section: Section) {
        guard let zones else { return }
        if zones.isEmpty {
            section.complain(about: "zones", "is empty", "Name some, or leave it out for all.")
        } else if !hasZones {
            section.complain(about: "zones", "has nothing to choose from", "Add zone, enter or leave to 'signals'.")
        }
    }

    private func checkWaiting(_ section: Section) {
        if batch != nil, contentType != "application/json" {
            section.complain(
                about: "batch", "makes a JSON array, and this output posts text", "Leave it out, or post JSON.")
        }
        guard target == nil, awaitedBroker == nil else { return }
        for key in ["retry", "queue"] where section.has(key) {
            section.complain(
                about: key, "is only for an output with a 'url', or one that sends events to a 'broker' at QoS 1",
                "Leave it out.")
        }
    }

    private func checkPayload(_ section: Section) {
        guard let template else {
            if section.has("content") {
                section.complain(about: "content", "is only for an output with a 'payload'", "Leave it out.")
            }
            if format != .gangway, hasZones || kinds.contains(.stats) {
                section.complain(
                    about: "format", "is \(format), which has no message for \(hasZones ? "zone" : "stats")",
                    "Leave it out for our own form, or give a 'payload'.")
            }
            return
        }
        if section.has("format") { section.complain(about: "payload", "is given beside 'format'", "Keep one of them.") }
        for field in template.fields where !kinds.contains(where: { $0.fields.contains(field) }) {
            let owners = Set(OutputEvent.Kind.allCases.filter { $0.fields.contains(field) }.map(\.signal)).sorted()
            section.complain(
                about: "payload", "holds {\(field)}, which none of its signals has",
                "Add \(owners.joined(separator: " or ")) to 'signals'.")
        }
    }

    private func check(_ topic: OutputTopic, _ section: Section) {
        for placeholder in topic.template.placeholders {
            let lacking = kinds.filter { !$0.fields.contains(placeholder.rawValue) }.map(\.signal)
            guard let signal = lacking.min() else { continue }
            section.complain(
                about: "topic", "holds {\(placeholder)}, which \(signal) does not have",
                "Leave \(signal) out of 'signals', and give it an output of its own.")
        }
        guard topic.retain, hasZones else { return }
        if !kinds.contains(.enter) {
            section.complain(about: "retain", "has nothing to keep of 'leave'", "Give 'zone' in its place.")
        }
        let needed: [(NameTemplate.Placeholder, Bool)] = [
            (.user, true), (.zone, zones?.count != 1 || !zonePatterns.isEmpty),
            (.signal, !kinds.allSatisfy(\.isOfZone)),
        ]
        guard let (missing, _) = needed.first(where: { $1 && !topic.template.mentions($0) }) else { return }
        section.complain(
            about: "topic", "would retain a visit to a zone where something else replaces it", "Put {\(missing)} in it."
        )
    }
}

extension ValueType<String> {
    fileprivate static var topicTemplate: Self {
        .scalar(
            .text,
            "a topic of up to 1,024 bytes with no + or #, no $ first, and no braces but {room}, {user}, {signal} and {zone}"
        ) { topic in
            topic.isTopicName && !OutputTopic(topic).template.hasStrayBraces ? topic : nil
        }
    }
}

extension ValueType<Set<OutputEvent.Kind>> {
    fileprivate static var outputKinds: Self {
        let all = OutputEvent.Kind.allCases
        let words = all.flatMap { [$0.signal, $0.rawValue] }.reduce(into: [String]()) {
            if !$0.contains($1) { $0.append($1) }
        }
        let word = ValueType<[OutputEvent.Kind]>.scalar(.choice(words), "one of " + words.joined(separator: ", ")) {
            let word = $0.trimmed.lowercased()
            return words.contains(word) ? all.filter { $0.signal == word || $0.rawValue == word } : nil
        }
        return ValueType<[[OutputEvent.Kind]]>.list(of: word).map { Set($0.joined()) }
    }
}

extension ValueType<WebhookKey> {
    fileprivate static var webhookKey: Self {
        ValueType<Secret>.foreignSecret.map { secret throws(Complaint) in
            guard let key = WebhookKey(secret) else {
                throw Complaint("has no base64 after whsec_", "Put the output of 'openssl rand -base64 32' there.")
            }
            return key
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

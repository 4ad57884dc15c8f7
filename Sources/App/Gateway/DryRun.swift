import BrokerProtocol
import Formats
import JSON
import MQTT
import Rooms
import Signals
import Tasks
import Text
import Time
import Zones

/// Follows one message through a configuration, for `gangway try`. Each step is the function that a running gateway
/// calls, with no broker and no memory of earlier messages.
package struct DryRun {
    private static let amongGateways = "the gateways use this topic among themselves"

    package private(set) var lines: [String] = []
    /// False if nothing takes the message, or something refuses it.
    package private(set) var isAccepted = true
    private let configuration: Configuration
    private let topics: Topics
    /// That of the signal being followed, which a running gateway would know for its zones too.
    private var name: String?
    private var fixes = DryFixes()

    package init(_ configuration: Configuration, topic: String, payload: Bytes) {
        self.configuration = configuration
        topics = Topics(root: configuration.mqtt.presence.root)
        if topic.isEmpty || topic.contains(byte: "+") || topic.contains(byte: "#") {
            refuse(Refusal("no message can have this topic; give one that is not empty and has no + or #"))
        } else if topics.contains(topic) {
            add("rule", "a topic under \(topics.root)/")
            do { try followOwn(Publication(topic, payload)) } catch { refuse(error) }
        } else {
            followForeign(payload, on: topic)
        }
    }

    private mutating func followOwn(_ message: Publication) throws(Refusal) {
        try follow(
            Incoming(
                message, isReplay: false, topics: topics, limits: configuration.mqtt.presence.appLimits, now: Clock.wall
            ), message)
    }

    private mutating func follow(_ incoming: Incoming, _ message: Publication) throws(Refusal) {
        let rules = configuration.roomRules
        switch incoming {
        case .signal(let signal, let room): follow(signal, in: room)
        case .location(var location, let room):
            if let flaw = location.dropImplausibleTime(at: Clock.wall) { add("note", flaw.description) }
            follow([location], of: RoomUser(location.user, in: room), isOneMessage: true)
        case .fixes(let fixes, let key): follow(fixes, of: key, isOneMessage: true)
        case .late(let fix, let room): follow(late: fix, in: room)
        case .batch(let records):
            for record in records { do { try follow(record.get(), message) } catch { refuse(error) } }
        case .deviceClaim(let claim):
            switch claim.place {
            case .room(let room): follow(claim.presence, in: room)
            case .door(let address):
                try rules.checkRoster(at: address)
                add(
                    "event",
                    "only the \(address.door) door hears it, as the presence of \(claim.presence.user) on \(address.name)"
                )
            }
        case .doorEvent(let event):
            let door = event.address.door
            guard let (place, kind) = try rules.route(event) else { return add("nothing", "the \(door) door is off") }
            if let kind,
                RoomEvent.doorEvent(event).passing(rules.policy(of: door, in: place).receive, namedFor: kind) == nil
            {
                return add("nothing", "\(kind) is not in the room's receive list")
            }
            add("event", "only the \(door) door hears it, as '\(event.name)' on \(event.address.name)")
        case .record(let record):
            _ = try rules.route(record)
            add("nothing", Self.amongGateways)
        case .gatewayState(let subject, _):
            try subject.check(message, limits: configuration.mqtt.presence.appLimits)
            add("nothing", Self.amongGateways)
        case .table(let path): try follow(message.payload, inTableAt: path)
        case .announcement(let announcement, let room):
            try rules.check(announcement, in: room)
            add("event", "the apps in \(room) get '\(announcement.name)' with \(announcement.data.text)")
        case .lastStats, .question, .answer, .pastSignal, .heartbeat, .fence, .status, .nothing:
            add("nothing", Self.amongGateways)
        }
    }

    private mutating func follow(_ payload: Bytes, inTableAt path: String) throws(Refusal) {
        func read<Kind: RecordKind>(_: Kind.Type) throws(Refusal) -> (key: Kind.Key, value: Kind.Value?)? {
            guard path.matches(filter: Kind.filter) else { return nil }
            let key = try Kind.key(of: path)
            return (key, try Kind.value(in: payload, at: key, under: configuration.roomRules))
        }
        if let (key, sanction) = try read(BanRecord.self) {
            let lifted = "\(key.user) is no longer banned or muted in the room \(key.room)"
            add("nothing", sanction?.refusal(in: key.room).description ?? lifted)
        } else if let (user, sanction) = try read(GlobalBanRecord.self) {
            add(
                "nothing",
                sanction.map { "\(user) has a \($0.state) in every room" } ?? "\(user) has only each room's own bans")
        } else if let (room, settings) = try read(SettingsRecord.self) {
            try configuration.roomRules.checkIsManaged(room)
            try settings?.checkFits(room, under: configuration.roomRules, now: Clock.wall)
            add("room", settings.map { "\(room) is made or changed, with \($0.fields.text)" } ?? "\(room) ends")
        } else if let (key, zone) = try read(ZoneRecord.self) {
            try ZoneRecord.check(zone, at: key, under: configuration.roomRules, now: Clock.wall)
            add(
                "zone",
                zone.map { "\(key.room) has " + text($0.entry) }
                    ?? "'\(key.name.text)' goes, and whoever is in it leaves")
        } else if let (key, request) = try read(ErasureRecord.self) {
            add(
                "erasure",
                request == nil
                    ? "an empty message erases nobody" : "all that is held of \(key.user) in \(key.room) is erased")
        } else if let (room, totals) = try read(TotalsRecord.self) {
            add("nothing", "the totals of \(room) become " + (totals ?? Totals()).tally.fields.text)
        } else if let (key, seen) = try read(SeenRecord.self), seen == nil {
            add("nothing", "the room \(key.room) forgets when \(key.user) was last seen")
        } else if let (visit, entering) = try read(VisitRecord.self) {
            follow(entering ?? visit.leaving(at: nil), in: visit.room)
        } else {
            add("nothing", Self.amongGateways)
        }
    }

    private mutating func followForeign(_ payload: Bytes, on topic: String) {
        let inputs = configuration.fleets.inputs
        for (index, rule) in inputs.enumerated() {
            guard let match = rule.match(topic) else { continue }
            let place = rule.broker.map { ", on the broker \($0)" } ?? ""
            add(
                "rule",
                (match.pattern.map { "input \(index + 1), \($0)" } ?? "the parent of input \(index + 1)") + place)
            switch rule.read(payload, at: match, settings: configuration.fleets, now: Clock.wall) {
            case .parent(let isUp):
                add("nothing", isUp ? "its devices that are online return" : "its devices go offline")
            case .reports(let reports):
                for report in reports.inOrderOfTime(now: Clock.wall) { follow(report, by: rule) }
            case .field(let field, let report):
                follow(report, by: rule)
                if !field.isCleared {
                    add("nothing", "'\(field.name)' is kept until the rest of the position has come")
                }
            }
        }
        guard lines.isEmpty else { return }
        let patterns = inputs.flatMap(\.topics).map(\.description).joined(separator: ", ")
        let reason = inputs.isEmpty ? "there are no inputs" : "fits no input: \(patterns)"
        add("nothing", "the topic is not under \(topics.root)/, and \(reason)")
        isAccepted = false
    }

    private mutating func follow(_ report: InputRule.Report, by rule: InputRule) {
        for reading in report.readings {
            switch reading {
            case .signal, .partOfFix, .signOfLife:
                guard let signal = rule.signal(in: reading) else { continue }
                let topic =
                    signal.kind == .presence
                    ? topics.claim(ofInput: rule.name, for: RoomUser(signal.user, in: report.room))
                    : topics.signal(signal.kind, report.room, signal.user)
                if signal.position == nil {
                    follow(signal, in: report.room, republishedOn: topic)
                } else {
                    follow([signal], of: RoomUser(signal.user, in: report.room), isOneMessage: false)
                }
            case .cleared(let user): add("nothing", "the topic is cleared, so \(user) leaves and their position ends")
            case .doubt(let user): add("nothing", "\(user) leaves unless it is heard of soon")
            case .name(let user, let name): add("nothing", "\(user) is called '\(name)' from now on")
            case .dependency(let user, let root): add("nothing", "\(user) is offline while \(root) is")
            case .groups(let users):
                add("nothing", "these are groups, not devices: \(users.map(\.text).joined(separator: ", "))")
            case .command(let topic, _): add("command", topic)
            case .skipped(let reason): add("nothing", "skipped, as \(reason)")
            case .refused(let reason): refuse(reason)
            case .flaw(let reason): add("note", reason.description)
            }
        }
    }

    /// With `isOneMessage`, apps are shown only the newest. An input publishes each.
    private mutating func follow(_ batch: [Signal], of key: RoomUser, isOneMessage: Bool) {
        let outcome = fixes.sort(batch, of: key, under: configuration)
        for fix in outcome.late { follow(late: fix, in: key.room) }
        for objection in outcome.objections {
            add(
                "nothing",
                "a fix is set aside, as it is beyond the room's location."
                    + (objection == .tooFast ? "max_speed" : "max_accuracy"))
        }
        for (number, fix) in zip(1..., outcome.fresh) {
            let topic = isOneMessage ? nil : topics.signal(.location, key.room, key.user)
            follow(fix, in: key.room, republishedOn: topic, reachesApps: number == outcome.fresh.count || !isOneMessage)
            let (crossings, isDwelling) = fixes.judge(fix, of: key, under: configuration)
            for crossing in crossings { follow(crossing, in: key.room) }
            if isDwelling { add("note", "a crossing follows if the user stays there for the zone's dwell") }
        }
    }

    private mutating func follow(late fix: Signal, in room: RoomName) {
        name = fix.name
        add("late", text(LatePayload.write(fix, room: room)))
        add("  mqtt", topics.late(RoomUser(fix.user, in: room)))
        followOutputs(of: .late(fix), in: room)
    }

    private mutating func follow(
        _ signal: Signal, in room: RoomName, republishedOn topic: String? = nil, reachesApps: Bool = true
    ) {
        name = signal.name
        add("signal", text(SignalPayload.write(signal, room: room)))
        if let topic { add("  mqtt", topic) }
        if configuration.roomRules.isManaged(room) {
            add("note", "\(room) is managed, so this holds once it is made with the settings {}")
        }
        if case .reaction(let emoji) = signal.body, let allowed = configuration.doors.audiences[room]?.allowed,
            allowed.entry(for: emoji) == nil
        {
            return add("nothing", "it is not in the room's reactions.allow")
        }
        for (door, preview) in configuration.doors.previews(of: signal, in: room, under: configuration.roomRules)
        where reachesApps {
            add("  \(door)", preview)
        }
        followOutputs(of: .signal(signal), in: room, then: stats(after: signal, in: room))
    }

    private mutating func follow(_ crossing: ZoneCrossing, in room: RoomName) {
        add("zone", crossing.fields(in: room).text)
        followOutputs(of: .zone(crossing), in: room)
    }

    /// Those of a second in which an empty room has only this signal.
    private func stats(after signal: Signal, in room: RoomName) -> OutputEvent? {
        guard signal.kind != .location else { return nil }
        let audience = configuration.roomRules.audience(of: room)
        var score = Score(members: signal.body == .presence(online: true) ? 1 : 0)
        score.recent.count(signal, listed: audience.allowed)
        score.totals = score.recent
        return .stats(score, hasTotals: audience.keepsTotals)
    }

    private mutating func followOutputs(of event: OutputEvent, in room: RoomName, then stats: OutputEvent? = nil) {
        for (index, rule) in configuration.fleets.outputs.enumerated() {
            let sent = messages(of: event, in: room, by: rule)
            let later = stats.map { messages(of: $0, in: room, by: rule) } ?? []
            let lines = sent + later.map { "within a second: " + $0 }
            for line in lines.isEmpty ? ["nothing: " + rule.reasonToSkip(event, in: room)] : lines {
                add("  output \(index + 1)", line)
            }
        }
    }

    private func messages(of event: OutputEvent, in room: RoomName, by rule: OutputRule) -> [String] {
        let payload = rule.payload(of: event, in: room, name: name, settings: configuration.fleets, now: Clock.wall)
        if let target = rule.target, let payload { return ["POST \(target.origin) \(text(payload))"] }
        let broker = rule.topic?.broker.map { $0 + ": " } ?? ""
        let keepsPosition = event.kind == .offline && configuration.roomRules.audience(of: room).location.keeps
        return rule.publications(of: event, in: room, payload: payload, keepsPosition: keepsPosition).map {
            broker + $0.topic + " " + text($0.payload)
        }
    }

    private mutating func refuse(_ reason: Refusal) {
        add("refused", reason.description)
        isAccepted = false
    }

    private func text(_ payload: Bytes) -> String {
        payload.isEmpty ? "(empty)" : String(decoding: payload, as: UTF8.self)
    }

    private mutating func add(_ label: String, _ text: String) {
        lines.append(label + String(repeating: " ", count: max(12 - label.count, 1)) + text)
    }
}

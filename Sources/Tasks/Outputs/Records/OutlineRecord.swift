import Crypto
import JSON
import Rooms
import Signals
import Text

/// As much of an output's rule as a later leader needs: what it has told of, and where it has retained that.
struct OutputOutline: Hashable {
    let room: RoomName?
    let broker: String?
    let kinds: Set<OutputEvent.Kind>
    let zones: Set<ExactText>?
    /// The template, if it retains a message for each user.
    let retainedTopic: String?
    /// The template, if it retains each room's stats.
    let statsTopic: String?

    var retainsAnything: Bool { retainedTopic != nil || statsTopic != nil }

    var fields: JSONObject {
        [
            "room": room, "broker": broker, "signals": kinds.map(\.rawValue).sorted(),
            "zones": zones?.sorted().map(\.text), "topic": retainedTopic, "stats_topic": statsTopic,
        ]
    }

    var id: String { Bytes(Digest.sha1(fields.encoded()).prefix(12)).hex }

    /// A rule that retains on the same topics for each user, or nil if the output retained nothing for users.
    var retainingRule: OutputRule? {
        guard var topic = retainedTopic.map(OutputTopic.init) else { return nil }
        topic.broker = broker
        topic.retain = true
        return OutputRule(room: room, kinds: kinds, destination: .topic(topic))
    }

    /// Whether what it last said of such things is kept.
    func follows(_ kind: OutputEvent.Kind, in room: RoomName, on broker: String?) -> Bool {
        guard self.room == nil || self.room == room, kind == .stats || self.broker == broker else { return false }
        return kinds.contains { $0.signal == kind.signal }
    }
}

extension OutputOutline {
    init(of rule: OutputRule) {
        var kinds = rule.kinds.subtracting([.like, .reaction, .late])
        // No last word is kept on positions that go to a topic without being retained for each user.
        if rule.target == nil, !rule.mirrorsUsers { kinds.remove(.location) }
        self.init(
            room: rule.room, broker: rule.brokerOfLastWord, kinds: kinds, zones: rule.zones,
            retainedTopic: rule.mirrorsUsers ? rule.topic?.template.description : nil,
            statsTopic: rule.retainsStats ? rule.topic?.template.description : nil)
    }
}

/// The outputs of which the last leader kept the last word, by their ids.
enum OutlineRecord: RecordKind {
    static let filter = Tables.privateFolder + "outputs/+"

    static func parts(of id: String) -> [String] { [id] }
    static func key(from parts: [String]) -> String { parts[0] }

    static func value(in payload: Bytes, at id: String, under rules: RoomRules) -> OutputOutline? {
        guard let fields = try? JSONValue(parsing: payload) else { return nil }
        let kinds = fields["signals"]?.array?.compactMap { $0.string.flatMap(OutputEvent.Kind.init) } ?? []
        let zones = fields["zones"]?.array?.compactMap { $0.string.map(ExactText.init) }
        return OutputOutline(
            room: fields["room"]?.string.flatMap(RoomName.init), broker: fields["broker"]?.string, kinds: Set(kinds),
            zones: zones.map(Set.init), retainedTopic: fields["topic"]?.string,
            statsTopic: fields["stats_topic"]?.string)
    }

    static func payload(of outline: OutputOutline, at id: String) -> Bytes { outline.fields.encoded() }

    /// A broker that has gone back to this outline also has the messages that its rule retained. So the outline is kept
    /// until the leader has deleted those.
    static func merging(_ remembered: OutputOutline?, withOutdated saved: OutputOutline, at id: String)
        -> OutputOutline?
    {
        saved.retainsAnything ? saved : remembered
    }

    /// Only bridge.yml makes them.
    static func limit(for id: String, under rules: RoomRules) -> TableLimit? { nil }
}

/// Some outputs' outlines, quick to ask among any number of rooms.
struct OutputOutlines {
    let all: Set<OutputOutline>
    private let byRoom: [RoomName?: [OutputOutline]]

    init(_ outlines: some Sequence<OutputOutline>) {
        all = Set(outlines.filter { !$0.kinds.isEmpty })
        byRoom = Dictionary(grouping: all, by: \.room)
    }

    func follow(_ kind: OutputEvent.Kind, in room: RoomName, on broker: String? = nil) -> Bool {
        let follows = { (outline: OutputOutline) in outline.follows(kind, in: room, on: broker) }
        return byRoom[room]?.contains(where: follows) == true || byRoom[nil]?.contains(where: follows) == true
    }
}

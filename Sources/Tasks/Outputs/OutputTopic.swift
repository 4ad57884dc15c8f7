import MQTT
import Signals
import Text

/// Where an output publishes.
package struct OutputTopic: Equatable, Sendable {
    static let placeholders: [NameTemplate.Placeholder] = [.room, .user, .signal, .zone]

    package let template: NameTemplate
    /// An entry of `brokers`, or nil for our own.
    package var broker: String?
    /// 0 or 1.
    var qos = 1
    var retain = false
    /// Inputs' topics, which some room and user would spell.
    var forbidden: [TopicPattern] = []

    init(_ text: String) { template = NameTemplate(text, among: Self.placeholders) }

    /// With what is nil left as its placeholder.
    func name(of kind: OutputEvent.Kind?, about event: OutputEvent? = nil, in room: RoomName?) -> String {
        template.filled { placeholder in
            switch placeholder {
            case .room: room?.text
            case .user: event?.user.map { TopicLevel.escape($0.text) }
            case .signal: kind?.signal
            case .zone: event?.zone.map(TopicLevel.escape)
            case .device, .field: nil
            }
        }
    }

    func mayPublish(on name: String) -> Bool { !forbidden.contains { $0.match(name) != nil } }

    /// Nil if it would feed an input.
    func publication(_ payload: Bytes, of kind: OutputEvent.Kind, about event: OutputEvent, in room: RoomName)
        -> Publication?
    {
        let name = name(of: kind, about: event, in: room)
        guard mayPublish(on: name) else { return nil }
        var publication = Publication(name, payload, retained: retain)
        publication.qos = qos
        return publication
    }

    /// Whether one of these could be read back as a signal.
    func canReach(root: String, with kinds: Set<OutputEvent.Kind>, in room: RoomName?) -> Bool {
        let rootLevels = root.fields(separatedBy: "/")
        return kinds.contains { kind in
            let levels = name(of: kind, in: room).fields(separatedBy: "/")
            if levels.starts(with: rootLevels) { return true }
            // Whoever picks a name can spell the root, but a signal's topic has two more levels.
            return levels.count >= rootLevels.count + 2
                && zip(levels, rootLevels).allSatisfy { [$1, "{room}", "{user}", "{zone}"].contains($0) }
        }
    }
}

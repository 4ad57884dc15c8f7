import Formats
import Mosquitto
import Signals
import Text

extension BridgeSettings {
    func formatContext(for room: RoomName) -> FormatContext {
        var context = formats[room] ?? FormatContext()
        context.room = room
        context.likesChannel = NamePattern(context.likesChannel).filled(room: room)
        context.presenceChannel = NamePattern(context.presenceChannel).filled(room: room)
        return context
    }

    /// What the output rules make of a signal.
    func outputPublications(of signal: Signal, in room: RoomName) -> [Publication] {
        outputs.compactMap { rule in
            guard rule.room == nil || rule.room == room, rule.signals.contains(signal.kind),
                let payload = rule.format.encode(signal, context: formatContext(for: room))
            else { return nil }
            let topic = rule.topic.replacingBytes(of: "{room}", with: room.text)
                .replacingBytes(of: "{signal}", with: signal.kind.rawValue)
                .replacingBytes(of: "{user}", with: TopicLevel.escape(signal.user.text))
            var publication = Publication(topic, payload, retained: rule.retain)
            publication.qos = rule.qos
            return publication
        }
    }
}

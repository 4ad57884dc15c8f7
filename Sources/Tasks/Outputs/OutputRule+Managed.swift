import MQTT
import Signals

/// Managed rooms come and go all day, so what an output retains under a room's name must go with it.
extension OutputRule {
    /// A message that nothing would ever take back is sent unretained, and what it would have replaced is deleted.
    func leavingNothingBehind(_ messages: [Publication], of event: OutputEvent, isOver: Bool) -> [Publication] {
        guard retainsByRoom else { return messages }
        let isTakenBack =
            retainsForWholeRooms ? !isOver : mirrorsUsers && [.online, .location, .enter].contains(event.kind)
        guard !isTakenBack else { return messages }
        return messages.flatMap { message -> [Publication] in
            guard message.isRetained, !message.isDeletion else { return [message] }
            var passing = message
            passing.isRetained = false
            return mirrorsUsers && event.kind == .offline ? [.deletion(of: message.topic), passing] : [passing]
        }
    }

    func topicsRetained(forWhole room: RoomName) -> Set<String> {
        guard let topic, retainsByRoom, retainsForWholeRooms else { return [] }
        return Set(kinds.map { topic.name(of: $0, in: room) }.filter(topic.mayPublish))
    }

    private var retainsByRoom: Bool { topic.map { $0.retain && $0.template.mentions(.room) } ?? false }

    private var retainsForWholeRooms: Bool {
        topic.map { !$0.template.mentions(.user) && !$0.template.mentions(.zone) } ?? false
    }
}

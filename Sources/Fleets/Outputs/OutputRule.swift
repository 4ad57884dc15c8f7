import Formats
import MQTT
import Signals
import Text
import Time

/// Signals, republished in another format.
package struct OutputRule: Equatable, Sendable {
    /// An entry of `brokers`, or nil for our own.
    package var broker: String?
    /// Nil for every room.
    package var room: RoomName?
    package var signals = Set(Signal.Kind.allCases)
    package var topic: NameTemplate
    package var format: Format
    /// 0 or 1.
    package var qos = 1
    package var retain = false
    /// Inputs' topics, which some room and user would spell.
    var forbidden: [TopicPattern] = []

    package init(topic: NameTemplate, format: Format) { (self.topic, self.format) = (topic, format) }

    /// Whether what it retains says how things are for each user.
    var mirrorsUsers: Bool { retain && topic.mentions(.user) }

    package func publications(of signal: Signal, in room: RoomName, settings: FleetSettings, now: Timestamp)
        -> [Publication]
    {
        guard self.room == nil || self.room == room else { return [] }
        var context = settings.formatContext(for: room)
        context.now = now
        var publications: [Publication] = []
        let payload = signals.contains(signal.kind) ? format.encode(signal, context: context) : nil
        // A user's position ends when they go, and must not stay retained.
        if mirrorsUsers, signals.contains(.location),
            signal.body == .location(nil) || signal.body == .presence(online: false)
        {
            let isOverwritten = payload != nil && (signal.kind == .location || !topic.mentions(.signal))
            if !isOverwritten { publications.append(publication([], .location, signal.user, room)) }
        }
        if let payload { publications.append(publication(payload, signal.kind, signal.user, room)) }
        return publications.filter { message in !forbidden.contains { $0.match(message.topic) != nil } }
    }

    /// For a signal that gives no publication.
    package func reasonToSkip(_ signal: Signal, in room: RoomName) -> String {
        if let own = self.room, own != room { return "it is for the room \(own)" }
        let spelled = publication([], signal.kind, signal.user, room).topic
        if forbidden.contains(where: { $0.match(spelled) != nil }) { return "\(spelled) would feed an input" }
        return signals.contains(signal.kind)
            ? "\(format) has no message for it" : "\(signal.kind) is not among its signals"
    }

    private func publication(_ payload: Bytes, _ kind: Signal.Kind, _ user: UserID, _ room: RoomName) -> Publication {
        let filled = topic.filled(room: room, user: TopicLevel.escape(user.text), signal: kind)
        var publication = Publication(filled, payload, retained: retain)
        publication.qos = qos
        return publication
    }
}

import Formats
import MQTT
import Signals
import Text
import Time

/// Republishes signals by the output rules.
final class Outputs: Duty {
    private let context: NodeContext

    /// A retained output says how things are, so it is brought up to date with what happened under no leader.
    init(_ context: NodeContext) {
        self.context = context
        let retaining = context.settings.outputs.filter { $0.retain && $0.isPerUser }
        guard !retaining.isEmpty else { return }
        for room in context.rooms.rooms {
            for signal in context.rooms.members(of: .room(room)) + context.rooms.positions(in: room) {
                publish(signal, in: room, by: retaining)
            }
        }
    }

    func observe(_ signal: Signal, in room: RoomName) { publish(signal, in: room, by: context.settings.outputs) }

    private func publish(_ signal: Signal, in room: RoomName, by rules: [OutputRule]) {
        for rule in rules {
            for publication in rule.publications(of: signal, in: room, settings: context.settings, now: context.wall) {
                context.act(.relay(publication))
            }
        }
    }
}

extension OutputRule {
    fileprivate var isPerUser: Bool { topic.mentions(.user) }

    package func publications(of signal: Signal, in room: RoomName, settings: BridgeSettings, now: Timestamp)
        -> [Publication]
    {
        guard self.room == nil || self.room == room else { return [] }
        var context = settings.formatContext(for: room)
        context.now = now
        var publications: [Publication] = []
        let payload = signals.contains(signal.kind) ? format.encode(signal, context: context) : nil
        // A user's position ends when they go, and must not stay retained.
        if retain, isPerUser, signals.contains(.location),
            signal.body == .location(nil) || signal.body == .presence(online: false)
        {
            let isOverwritten = payload != nil && (signal.kind == .location || !topic.mentions(.signal))
            if !isOverwritten { publications.append(publication([], .location, signal.user, room)) }
        }
        return publications + (payload.map { [publication($0, signal.kind, signal.user, room)] } ?? [])
    }

    private func publication(_ payload: Bytes, _ kind: Signal.Kind, _ user: UserID, _ room: RoomName) -> Publication {
        let filled = topic.filled(room: room, user: TopicLevel.escape(user.text), signal: kind)
        var publication = Publication(filled, payload, retained: retain)
        publication.qos = qos
        return publication
    }
}

extension BridgeSettings {
    package func formatContext(for room: RoomName) -> FormatContext {
        var context = formats[room] ?? FormatContext()
        context.room = room
        return context
    }
}

import MQTT
import Rooms
import Signals

/// Deletes the stats that outputs have retained, once their rules have gone.
struct GoneStats {
    private let outputs: Outputs
    private let context: FleetContext
    private let rest: AnyIterator<(outline: OutputOutline, room: RoomName)>

    init(_ outlines: Set<OutputOutline>, outputs: Outputs, context: FleetContext) {
        self.outputs = outputs
        self.context = context
        let pairs = outlines.filter { $0.statsTopic != nil }.lazy.flatMap { outline in
            Self.rooms(of: outline, outputs: outputs, hub: context.hub).lazy.map { (outline: outline, room: $0) }
        }
        rest = AnyIterator(pairs.makeIterator())
    }

    /// False if none is left. A topic is left alone if a rule of today retains the same there, or an input reads it.
    func deleteNext() -> Bool {
        guard let (outline, room) = rest.next(), let template = outline.statsTopic else { return false }
        let topic = OutputTopic(template).name(of: .stats, in: room)
        let isKept = outputs.rules(for: room).contains { rule in
            rule.retainsStats && rule.topic?.broker == outline.broker && rule.topic?.name(of: .stats, in: room) == topic
        }
        let isRead = context.settings.inputs.contains { $0.broker == outline.broker && $0.match(topic) != nil }
        if !isKept, !isRead { context.client(of: outline.broker)?.publishState(.deletion(of: topic)) }
        return true
    }

    /// For a rule of every room, all that the gateway still knows of. A room may come more than once.
    private static func rooms(of outline: OutputOutline, outputs: Outputs, hub: Hub) -> AnySequence<RoomName> {
        if let room = outline.room { return AnySequence([room]) }
        let known = [
            AnySequence(outputs.saidStats.walkKeys()), AnySequence(hub.walkRoomNames()),
            AnySequence(hub.tables.table(of: StatsRecord.self).walkKeys()),
            AnySequence(hub.tables.table(of: TotalsRecord.self).walkKeys()),
        ]
        return AnySequence(known.joined())
    }
}

extension OutputRule {
    var retainsStats: Bool { kinds.contains(.stats) && topic?.retain == true }
}

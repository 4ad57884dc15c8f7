import JSON
import Signals
import Text
import Time

/// That a managed room has been made, until all that it left has been cleared away.
///
/// A broker does not say what was deleted while nobody led. A room that has this and no settings has ended, and still
/// needs its last settings for the likes that wait in the backlog.
enum OpeningRecord: RecordKind {
    typealias Key = RoomName

    enum Phase: Equatable {
        case open
        /// Its apps are out, and the tasks have yet to hear of it.
        case ending
        /// The outputs have had their last word.
        case clearing(lastStats: JSONObject)
    }

    struct Value: Equatable {
        /// Tells it from other rooms that have had its name.
        let id: String
        var settings: RoomSettings
        var phase = Phase.open
    }

    static let filter = "+/opening"
    static let keepsOrderWithCursor = true

    static func place(of room: Key) -> Place? { .room(room) }

    static func value(in payload: Bytes, at room: Key, under rules: RoomRules) throws(Refusal) -> Value? {
        guard let fields = try? JSONValue(parsing: payload, maxDepth: rules.appLimits.withEnvelope.jsonDepth),
            let id = fields["id"]?.string,
            let settings = fields["settings"]?.object
        else { return nil }
        let phase = fields["stats"]?.object.map(Phase.clearing) ?? (fields["ending"] == nil ? .open : .ending)
        return Value(id: id, settings: try RoomSettings(settings, under: rules), phase: phase)
    }

    static func payload(of opening: Value, at room: Key) -> Bytes {
        var fields: JSONObject = ["id": opening.id, "settings": opening.settings.fields]
        switch opening.phase {
        case .open: break
        case .ending: fields["ending"] = .bool(true)
        case .clearing(let lastStats): fields["stats"] = lastStats.json
        }
        return fields.encoded()
    }

    /// It needs no limit of its own: each opening belongs to a room's settings, which are limited, or is about to be
    /// deleted.
    static func limit(for room: Key, under rules: RoomRules) -> TableLimit? { nil }

    static func lifetime(of opening: Value, at room: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        rules.isManaged(room) ? nil : 0
    }
}

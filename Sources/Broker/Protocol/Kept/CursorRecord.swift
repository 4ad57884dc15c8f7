import JSON
import Rooms
import Signals
import Text
import Time

/// How far the messages of a kept session have been dealt with. It is written after all that they caused.
enum CursorRecord: RecordKind {
    struct Value: Equatable {
        /// Any message up to this one that comes again is a repeat.
        var dealtWith: MessageNumber
        /// The broker has had our acknowledgements up to this count, so the first message that it sends is after it.
        var confirmed = 0
        /// All that waits in the session was sent after this.
        var time: Timestamp
    }

    static let filter = Tables.privateFolder + "cursors/+"
    static let recordsProgress = true
    static let retention = SessionRecord.retention

    static func parts(of key: String) -> [String] { [key] }
    static func key(from parts: [String]) -> String { parts[0] }
    static func limit(for key: String, under rules: RoomRules) -> TableLimit? { nil }

    /// A leader that was frozen may still write an old one.
    static func replaces(_ cursor: Value, _ held: Value) -> Bool { !held.dealtWith.isAfter(cursor.dealtWith) }

    static func value(in payload: Bytes, at key: String, under rules: RoomRules) -> Value? {
        guard let fields = try? JSONValue(parsing: payload),
            let number = fields["dealt_with"]?.string.flatMap(MessageNumber.init),
            let confirmed = fields["confirmed"]?.number?.integer,
            let time = fields["time"]?.string.flatMap(Timestamp.init(iso8601:))
        else { return nil }
        return Value(dealtWith: number, confirmed: confirmed, time: time)
    }

    static func payload(of cursor: Value, at key: String) -> Bytes {
        let fields: JSONObject = [
            "dealt_with": cursor.dealtWith.description, "confirmed": cursor.confirmed, "time": cursor.time,
        ]
        return fields.encoded()
    }
}

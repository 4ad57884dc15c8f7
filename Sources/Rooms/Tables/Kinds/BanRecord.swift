import Formats
import JSON
import MQTT
import Signals
import Text
import Time

/// A ban or a mute. People and backends write these, and the leader only deletes those that are over.
package enum BanRecord: RecordKind {
    package typealias Key = RoomUser

    package static let filter = "+/ban/+"

    package static func place(of key: Key) -> Place? { .room(key.room) }
    /// A troll may be banned from any number of rooms.
    package static func user(of key: Key) -> UserID? { nil }

    package static func value(in payload: Bytes, at key: Key, limits: AppLimits) throws(Refusal) -> Sanction? {
        try Sanction(JSONValue(payload: payload, limits: limits))
    }

    package static func payload(of sanction: Sanction, at key: Key) -> Bytes { sanction.fields.encoded() }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "bans", key: "members")
    }

    package static func lifetime(of sanction: Sanction, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds?
    {
        sanction.until.map { $0.seconds - now.seconds }
    }

    /// The broker would still have the ban, for the next gateway that loads the room.
    package static func check(_ sanction: Sanction?, in message: Publication) throws(Refusal) {
        if sanction == nil, !message.isRetained { throw Refusal("it is not retained, so it lifts nothing. Add -r") }
    }

    package static func warning(about sanction: Sanction?, in message: Publication, now: Timestamp) -> String? {
        if let until = sanction?.until, until <= now {
            return "its 'until', \(until), is over, so the user is neither banned nor muted"
        }
        guard !message.isRetained else { return nil }
        return
            "it holds for now, but is not retained, so a gateway that loads the room later will not know of it. Add -r"
    }
}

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

    package static func room(of key: Key) -> RoomName? { key.room }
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

    package static func review(_ sanction: Sanction?, in message: Publication, now: Timestamp) throws(Refusal) {
        if let until = sanction?.until, until <= now {
            throw Refusal("its 'until', \(until), is over, so the user is neither banned nor muted")
        }
        guard !message.isRetained else { return }
        throw Refusal("it is not retained, so a gateway that loads the room later will not know of it. Add -r")
    }
}

import Formats
import JSON
import MQTT
import Signals
import Text
import Time

/// A ban or a mute. People and backends write these, and the leader only deletes those that are over.
package protocol SanctionKind: RecordKind where Value == Sanction {}

/// One that holds in one room.
package enum BanRecord: SanctionKind {
    package typealias Key = RoomUser
    package typealias Value = Sanction

    package static let filter = "+/ban/+"

    package static func place(of key: Key) -> Place? { .room(key.room) }

    /// Bans do not count against a user's limit, since one user may be banned from any number of rooms.
    package static func user(of key: Key) -> UserID? { nil }
}

/// One that holds in every room.
package enum GlobalBanRecord: SanctionKind {
    package typealias Value = Sanction

    package static let filter = "_bans/+"
    package static let isHeardByAll = true

    package static func parts(of user: UserID) -> [String] { [user.text] }
    package static func key(from parts: [String]) throws(Refusal) -> UserID { try UserID(checking: parts[0]) }
}

extension SanctionKind {
    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> Sanction? {
        try Sanction(JSONValue(payload: payload, limits: rules.appLimits))
    }

    package static func payload(of sanction: Sanction, at key: Key) -> Bytes { sanction.fields.encoded() }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "bans", key: "members")
    }

    package static func lifetime(of sanction: Sanction, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds?
    {
        sanction.until.map { $0.seconds - now.seconds }
    }

    /// Refuses an unretained lifting, because the broker would still have the ban for the next gateway that loads it.
    package static func check(
        _ sanction: Sanction?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    ) throws(Refusal) {
        if sanction == nil, !message.isRetained { throw Refusal("it is not retained, so it lifts nothing. Add -r") }
    }

    package static func warning(
        about sanction: Sanction?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    ) -> String? {
        if let until = sanction?.until, until <= now {
            return "its 'until', \(until), is over, so the user is neither banned nor muted"
        }
        guard !message.isRetained else { return nil }
        return
            "it holds for now, but is not retained, so a gateway that loads the room later will not know of it. Add -r"
    }
}

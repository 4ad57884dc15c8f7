import Formats
import JSON
import Signals
import Text
import Time

/// When a user was last seen, for as long as their room's `presence.remember`.
package enum SeenRecord: RecordKind {
    package typealias Key = RoomUser

    package static let filter = "+/seen/+"

    package static func place(of key: Key) -> Place? { .room(key.room) }

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> LastSeen? {
        try LastSeen(JSONValue(payload: payload, limits: rules.appLimits.withEnvelope), of: key.user)
    }

    package static func payload(of seen: LastSeen, at key: Key) -> Bytes { seen.fields(in: key.room).encoded() }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.seen, of: "remembered users", key: "seen")
    }

    package static func lifetime(of seen: LastSeen, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        rules.audience(of: key.room).timeLeft(toRemember: seen.time, at: now)
    }
}

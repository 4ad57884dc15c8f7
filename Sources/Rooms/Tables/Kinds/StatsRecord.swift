import JSON
import Signals
import Text
import Time

/// What happened in a room in its last second. If the last gateway crashes, the broker forgets it within a minute.
package enum StatsRecord: RecordKind {
    package typealias Key = RoomName

    package struct Value: Equatable {
        package let members: Int
        package let isQuiet: Bool
        fileprivate let payload: Bytes

        package init(members: Int, recent: Tally) {
            self.members = members
            isQuiet = recent.isEmpty
            payload = JSONObject(fields: [.init("members", members.json)] + recent.fields.fields).encoded()
        }

        fileprivate init?(_ payload: Bytes) {
            guard let members = (try? JSONValue(parsing: payload))?["members"]?.number?.integer else { return nil }
            self.members = members
            self.payload = payload
            isQuiet = payload == Value(members: members, recent: Tally()).payload
        }
    }

    package static let filter = "+/stats"
    package static let retention = Retention.leased(60)

    package static func place(of key: Key) -> Place? { .room(key) }

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> Value? { Value(payload) }
    package static func payload(of stats: Value, at key: Key) -> Bytes { stats.payload }
    package static func isRenewed(_ stats: Value) -> Bool { stats.members > 0 }

    package static func limit(for room: Key, under rules: RoomRules) -> TableLimit? {
        rules.isNamed(room) ? nil : TableLimit(2 * rules.limits.rooms, of: "rooms with stats", key: "rooms")
    }
}

import Formats
import MQTT
import Signals
import Text

/// A room's totals. They stay until somebody deletes them, since nothing could count them again.
package enum TotalsRecord: RecordKind {
    package typealias Key = RoomName

    package static let filter = "+/totals"
    package static let keepsOrderWithCursor = true

    package static func place(of key: Key) -> Place? { .room(key) }

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> Totals? {
        payload.isEmpty ? nil : try Totals(payload, limits: rules.appLimits)
    }

    package static func payload(of totals: Totals, at key: Key) -> Bytes { totals.fields.encoded() }

    package static func property(of totals: Totals) -> UserProperty? {
        totals.counted.map { UserProperty(name: "counted", value: $0.description) }
    }

    package static func readProperty(of message: Publication, into totals: inout Totals) {
        totals.counted = message[property: "counted"].flatMap(MessageNumber.init)
    }

    /// Made-up rooms cannot take the place of one that the file names.
    package static func limit(for room: Key, under rules: RoomRules) -> TableLimit? {
        rules.isNamed(room) ? nil : TableLimit(rules.limits.rooms, of: "rooms with totals", key: "rooms")
    }

    package static func replaces(_ totals: Totals, _ held: Totals) -> Bool { totals.isAhead(of: held) }

    /// Restored totals win if they are ahead, or if they have another start, which means that a leader found none and
    /// began again from zero.
    package static func givesWay(_ held: Totals, toRestored totals: Totals) -> Bool {
        totals.since != held.since || totals.isAhead(of: held)
    }
}

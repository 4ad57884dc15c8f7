import MQTT
import Signals
import Text
import Time
import Zones

/// A zone that a backend has made. The leader only deletes those whose `until` has come, and takes out erased users.
package enum ZoneRecord: RecordKind {
    package struct Key: Hashable {
        package let room: RoomName
        package let name: ExactText

        package init(_ name: String, in room: RoomName) {
            self.room = room
            self.name = ExactText(name)
        }
    }

    package static let filter = "+/zones/+"
    package static let deletesRefused = true

    package static func parts(of key: Key) -> [String] { [key.room.text, key.name.text] }
    package static func key(from parts: [String]) throws(Refusal) -> Key {
        Key(parts[1], in: try RoomName(checking: parts[0]))
    }
    package static func place(of key: Key) -> Place? { .room(key.room) }

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) throws(Refusal) -> RunTimeZone? {
        payload.isEmpty ? nil : try RunTimeZone(named: key.name.text, payload, limits: rules.appLimits)
    }

    package static func payload(of zone: RunTimeZone, at key: Key) -> Bytes { zone.fields.encoded() }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.zones, of: "zones made at run time", key: "zones")
    }

    package static func lifetime(of zone: RunTimeZone, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds?
    {
        zone.until.map { $0.seconds - now.seconds }
    }

    package static func check(
        _ zone: RunTimeZone?, at key: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    )
        throws(Refusal)
    {
        if !message.isRetained { throw .notRetained }
        if zone != nil { try check(zone, at: key, under: rules, now: now) }
    }

    /// Throws if to make it, or with nil to delete it, would have no effect.
    package static func check(_ zone: RunTimeZone?, at key: Key, under rules: RoomRules, now: Timestamp) throws(Refusal)
    {
        guard let fixed = rules.zones[key.room] else {
            throw Refusal("the room \(key.room) has no zones. Give its entry in bridge.yml 'zones: {}'")
        }
        if fixed.map[key.name] != nil {
            throw Refusal("'\(key.name.text.excerpt)' is a zone of bridge.yml, and is changed only there")
        }
        if let until = zone?.until, until <= now { throw Refusal("its 'until', \(until), is over") }
    }
}

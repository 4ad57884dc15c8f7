import MQTT
import Signals
import Text
import Time

/// A managed room's settings. Backends write these, and the leader only deletes those whose `until` has come.
package enum SettingsRecord: RecordKind {
    package typealias Key = RoomName

    package static let filter = "+/settings"
    package static let deletesRefused = true

    package static func place(of room: Key) -> Place? { .room(room) }

    /// Deleting them ends the room, so only a payload with no byte in it does that.
    package static func value(in payload: Bytes, at room: Key, under rules: RoomRules) throws(Refusal) -> RoomSettings?
    {
        payload.isEmpty ? nil : try RoomSettings(payload, under: rules)
    }

    package static func payload(of settings: RoomSettings, at room: Key) -> Bytes { settings.fields.encoded() }

    package static func limit(for room: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.rooms, of: "managed rooms", key: "rooms")
    }

    package static func lifetime(of settings: RoomSettings, at room: Key, under rules: RoomRules, now: Timestamp)
        -> Seconds?
    {
        rules.isManaged(room) ? settings.until.map { $0.seconds - now.seconds } : nil
    }

    package static func check(
        _ settings: RoomSettings?, at room: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    ) throws(Refusal) {
        if !message.isRetained { throw .notRetained }
        if rules.isManaged(room) { try settings?.checkFits(room, under: rules, now: now) }
    }

    /// Settings for a room that is not managed are kept with a warning, since a reload may be about to make it managed.
    package static func warning(
        about settings: RoomSettings?, at room: Key, in message: Publication, under rules: RoomRules, now: Timestamp
    ) -> String? {
        do { if settings != nil { try rules.checkIsManaged(room) } } catch { return error.description }
        return nil
    }
}

extension Refusal {
    static let notRetained = Refusal("it is not retained, so it changes nothing. Add -r")
}

import Signals
import Text

/// The id of the Pusher app that a root belongs to. Two apps on one root would share their private channels.
///
/// The payload is the bare id, since an operator changes it with `mosquitto_pub`.
package enum AppRecord: RecordKind {
    package enum Key { case root }

    package static let filter = Tables.privateFolder + "app_id"

    package static func id(in payload: Bytes) -> String? {
        payload.isEmpty ? nil : String(decoding: payload, as: UTF8.self)
    }

    package static func parts(of key: Key) -> [String] { [] }
    package static func key(from parts: [String]) -> Key { .root }
    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> String? { id(in: payload) }
    package static func payload(of id: String, at key: Key) -> Bytes { Bytes(id) }
    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? { nil }
}

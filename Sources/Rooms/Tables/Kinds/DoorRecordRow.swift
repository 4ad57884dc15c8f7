import Signals
import Text
import Time

/// A door's record of any `DoorRecordKind`. The hub checks it first, and its `DoorRecordIndex` keeps it within limits.
enum DoorRecordRow: RecordKind {
    typealias Key = RecordKey

    static let filter = "_doors/#"

    static func parts(of key: Key) -> [String] {
        [key.address.door.description, key.address.name] + key.path.map(\.text)
    }

    static func key(from parts: [String]) throws(Refusal) -> Key {
        guard parts.count > 2 else { throw Refusal("a door's record lies below one of its addresses") }
        return RecordKey(address: DoorAddress(DoorID(parts[0]), parts[1]), path: Array(parts[2...]))
    }

    static func place(of key: Key) -> Place? { .door(key.address) }

    static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> Bytes? {
        payload.isEmpty ? nil : payload
    }
    static func payload(of payload: Bytes, at key: Key) -> Bytes { payload }
    static func limit(for key: Key, under rules: RoomRules) -> TableLimit? { nil }

    static func lifetime(of payload: Bytes, at key: Key, under rules: RoomRules, now: Timestamp) -> Seconds? {
        rules[key.address.door]?.recordKinds.first { $0.folder == key.path.first?.text }?.limits?.lifetime
    }
}

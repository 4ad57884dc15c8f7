import Crypto
import JSON
import Signals
import Text
import Time

/// A request to erase a user, which stands until a leader has carried it out.
package enum ErasureRecord: RecordKind {
    package typealias Key = RoomUser

    package struct Request: Equatable {}

    package static let filter = "+/erase/+"
    /// Its deletion says that all the others are on the broker.
    package static let keepsOrderWithCursor = true

    package static func place(of key: Key) -> Place? { .room(key.room) }

    package static func value(in payload: Bytes, at key: Key, under rules: RoomRules) -> Request? {
        payload.isEmpty ? nil : Request()
    }

    package static func payload(of request: Request, at key: Key) -> Bytes { Bytes("{}") }

    package static func limit(for key: Key, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "erasures under way", key: "members")
    }
}

/// That someone has been erased, under a hash of their room and id.
package enum TombstoneRecord: RecordKind {
    package struct Value: Equatable {
        /// What was recorded before this is to be deleted.
        package let time: Timestamp
        /// A device of theirs may have retained a message that an input would read again.
        package var hidesReplays: Bool
    }

    package static let filter = Tables.privateFolder + "erased/+"
    /// Longer than a recorder can be away and still have anything to delete.
    private static let memory: Seconds = 400 * 86_400

    package static func hash(of key: RoomUser) -> String {
        Bytes(Digest.sha256(Bytes("\(key.room)/\(key.user)")).prefix(16)).hex
    }

    package static func parts(of hash: String) -> [String] { [hash] }
    package static func key(from parts: [String]) -> String { parts[0] }

    package static func value(in payload: Bytes, at hash: String, under rules: RoomRules) -> Value? {
        guard let fields = try? JSONValue(parsing: payload), let time = fields["time"].flatMap({ Timestamp($0) }) else {
            return nil
        }
        return Value(time: time, hidesReplays: fields["hides_replays"] == .bool(true))
    }

    package static func payload(of tombstone: Value, at hash: String) -> Bytes {
        (["time": tombstone.time, "hides_replays": tombstone.hidesReplays] as JSONObject).encoded()
    }

    package static func limit(for hash: String, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "erased users", key: "members")
    }

    package static func lifetime(of tombstone: Value, at hash: String, under rules: RoomRules, now: Timestamp)
        -> Seconds?
    {
        tombstone.hidesReplays ? nil : tombstone.time.seconds + memory - now.seconds
    }
}

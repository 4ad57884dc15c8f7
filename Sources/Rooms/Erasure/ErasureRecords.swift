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
    /// The deletion of a request means that the user's other records are gone from the broker, so it must not overtake
    /// their deletions.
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

/// That a user has been erased, under a hash of their room and id, or that a room with tracks has ended.
package enum TombstoneRecord: RecordKind {
    package struct Value: Equatable {
        /// What was recorded before this is to be deleted.
        package let time: Timestamp
        /// When the tombstone may go. By then the tracks are so old that a recorder which never heard of it deletes
        /// them anyway.
        package let until: Timestamp
        /// A device of theirs may have retained a message that an input would read again.
        package var hidesReplays: Bool
        /// Digests of the retained messages that were found on the user's devices' topics. They stay hidden even after
        /// the user has spoken again.
        var staleMessages: [String] = []
    }

    package static let filter = Tables.privateFolder + "erased/+"

    package static func hash(of key: RoomUser) -> String { hash(of: "\(key.room)/\(key.user)") }
    package static func hash(of room: RoomName) -> String { hash(of: room.text) }
    private static func hash(of text: String) -> String { Bytes(Digest.sha256(Bytes(text)).prefix(16)).hex }

    package static func parts(of hash: String) -> [String] { [hash] }
    package static func key(from parts: [String]) -> String { parts[0] }

    package static func value(in payload: Bytes, at hash: String, under rules: RoomRules) -> Value? {
        guard let fields = try? JSONValue(parsing: payload), let time = fields["time"].flatMap({ Timestamp($0) }) else {
            return nil
        }
        return Value(
            time: time, until: fields["until"].flatMap { Timestamp($0) } ?? time,
            hidesReplays: fields["hides_replays"] == .bool(true),
            staleMessages: fields["stale"]?.array?.compactMap(\.string) ?? [])
    }

    package static func payload(of tombstone: Value, at hash: String) -> Bytes {
        ([
            "time": tombstone.time, "until": tombstone.until, "hides_replays": tombstone.hidesReplays,
            "stale": tombstone.staleMessages,
        ] as JSONObject).encoded()
    }

    package static func limit(for hash: String, under rules: RoomRules) -> TableLimit? {
        TableLimit(rules.limits.members, of: "erased users", key: "members")
    }

    package static func lifetime(of tombstone: Value, at hash: String, under rules: RoomRules, now: Timestamp)
        -> Seconds?
    {
        tombstone.staleMessages.isEmpty ? tombstone.until.seconds - now.seconds : nil
    }
}
